"""A field integrated out through a table.

With independent Gaussian errors, the rows' covariance is sigma^2 V, and V depends only on the field's range and on
sd / sigma. So log det V and the Gram matrix D'V^-1 D are smooth in two numbers, and are held as Chebyshev series.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from numpy.polynomial import chebyshev

from fishmodel.arrays import Floats, Sparse
from fishmodel.model.factors import Spde
from fishmodel.model.parameters import Theta
from fishmodel.numerics.quadratic import Entries
from fishmodel.plan.planner import Stage
from fishmodel.sparse import Products, Symmetric

WALL = 50.0  # outside its box a table is frozen, and the log density falls by WALL * excess^2, in half-widths


def position(stage: Stage, theta: Theta) -> Floats:
    """(draws, 2): log range and log(sd / sigma)."""
    sd, length = (theta[each.name] for each in stage.block.inner.parameters)
    return np.asarray(np.log(np.column_stack([length, sd / sigma(stage, theta)])))


def sigma(stage: Stage, theta: Theta) -> Floats:
    noise = stage.response.noise
    return theta[noise.sigma.name] if noise and noise.sigma else np.ones(1)


@dataclass(frozen=True)
class FieldTable:
    """D = U @ `mixing` with U orthonormal, and U'V^-1 U = R'R.

    The series are of log det V, the logs of R's diagonal, and its upper triangle (row by row) over that diagonal.
    """

    box: Floats  # (2, 2): the lower and the upper corner
    series: Floats  # (degree + 1, degree + 1, entries)
    mixing: Floats

    def standard(self, where: Floats) -> Floats:
        return np.asarray((2 * where - self.box.sum(axis=0)) / np.diff(self.box, axis=0))

    def at(self, where: Floats) -> tuple[Floats, Floats]:
        """log det V, which includes the wall, and D'V^-1 D."""
        standard = self.standard(where)
        inside = np.clip(standard, -1, 1)
        first, second = (chebyshev.chebvander(inside[:, axis], self.series.shape[axis] - 1) for axis in (0, 1))
        values = np.einsum("dj,djk->dk", second, np.tensordot(first, self.series, 1))
        rank = len(self.mixing)
        root = np.tile(np.eye(rank), (len(values), 1, 1))
        root[:, *np.triu_indices(rank, 1)] = values[:, 1 + rank :]
        root = np.exp(values[:, 1 : 1 + rank, None]) * root @ self.mixing
        return values[:, 0] + 2 * WALL * np.sum((standard - inside) ** 2, axis=1), root.mT @ root


class Tabulator:
    def __init__(self, stage: Stage, matrix: Sparse) -> None:
        assert stage.term and stage.response.noise and isinstance(stage.term.block.inner, Spde)
        self._block, self._field = stage.term.block, stage.term.block.inner
        weights = sp.diags_array(1 / stage.response.noise.se)
        dense = (weights @ matrix).toarray()
        norms = np.maximum(np.linalg.norm(dense, axis=0), 1e-300)
        left, values, right = np.linalg.svd(dense / norms, full_matrices=False)
        rank = max(1, int(np.sum(values > 1e-10 * values[0])))
        self.mixing = values[:rank, None] * right[:rank] * norms
        loading = sp.csr_array(weights @ stage.term.matrix)
        self._scores = np.ascontiguousarray((loading.T @ left[:, :rank]).T)
        self._products, data = Products.of(*self._block.pattern), Entries.gram(loading)
        rows, columns = np.r_[self._products.row, data.row], np.r_[self._products.column, data.column]
        self._pattern = Symmetric(rows, columns, self._block.size)
        self._prior = self._pattern.gather(self._products.row, self._products.column).T.tocsr()
        self._data = data.onto(self._pattern) @ np.ones(1)
        self._by_range: dict[float, tuple[Floats, float]] = {}
        self._known: dict[tuple[float, float], Floats] = {}

    def _exact(self, log_range: float, log_ratio: float) -> Floats:
        if log_range not in self._by_range:  # the prior at sd 1
            theta = {self._field.range.name: np.exp([log_range]), self._field.sd.name: np.ones(1)}
            precision = self._prior @ self._products.values(self._block.root(theta))[0]
            self._by_range[log_range] = precision, float(self._block.log_det(theta)[0])
        precision, prior_log_det = self._by_range[log_range]
        cholesky = self._pattern.factorise((precision * np.exp(-2 * log_ratio) + self._data)[None])
        explained = np.vstack([cholesky.solve(score[None]) for score in self._scores]) @ self._scores.T
        root = np.linalg.cholesky(np.eye(len(explained)) - explained).T
        log_det = cholesky.log_det()[0] - prior_log_det + 2 * self._block.size * log_ratio
        return np.asarray(
            np.r_[log_det, np.log(np.diag(root)), (root / np.diag(root)[:, None])[np.triu_indices(len(root), 1)]]
        )

    def _interpolate(self, box: Floats, degrees: Floats) -> FieldTable:
        """At Chebyshev's extreme points, which are nested when the degree doubles."""
        nodes = [np.round(np.cos(np.pi * np.arange(degree + 1) / degree), 14) for degree in degrees]
        ranges, ratios = (box[:, axis].mean() + nodes[axis] * np.ptp(box[:, axis]) / 2 for axis in (0, 1))
        for point in ((a, b) for a in ranges for b in ratios):
            if point not in self._known:
                self._known[point] = self._exact(*point)
        values = np.array([[self._known[a, b] for b in ratios] for a in ranges])
        first, second = (np.linalg.inv(chebyshev.chebvander(each, len(each) - 1)) for each in nodes)
        return FieldTable(box, np.einsum("ai,bj,ijk->abk", first, second, values, optimize=True), self.mixing)

    def tabulate(self, box: Floats, rows: int, tolerance: float, highest: int) -> FieldTable:
        """Doubles each degree until its last terms would move the log density by less than `tolerance`."""
        degrees = np.array([8, 8])
        while True:
            table = self._interpolate(box, degrees)
            # An error in R moves the sum of squares, which is about the number of rows, in proportion.
            effect = np.abs(table.series[..., 0]) / 2 + rows * np.abs(table.series[..., 1:]).max(axis=2)
            rough = np.array([effect[-1].sum(), effect[:, -1].sum()]) > tolerance
            if not (rough & (degrees < highest)).any():
                return table
            degrees = np.minimum(degrees * (1 + rough), highest)
