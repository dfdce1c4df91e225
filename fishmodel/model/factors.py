"""The inner factors of a block: how the values under one key vary together."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from fishmodel.arrays import Floats, Ints, Sparse
from fishmodel.model.parameters import Parameter, Theta, columns
from fishmodel.sparse import Symmetric
from fishmodel.spatial import Mesh

# Every factor has a `size`, its `parameters`, the `pattern` (rows, columns) and values, (draws or 1, entries), of a
# `root` R with precision R'R, and the `log_det` of that precision. Its `colour` turns standard normal values,
# (draws, keys, size), into draws about its mean.


@dataclass(frozen=True, eq=False)
class Independent:
    """Coefficients with normal or flat priors."""

    coefficients: tuple[Parameter, ...]
    parameters: tuple[Parameter, ...] = ()

    @property
    def size(self) -> int:
        return len(self.coefficients)

    @property
    def pattern(self) -> tuple[Ints, Ints]:
        return np.arange(self.size), np.arange(self.size)

    @cached_property
    def mean(self) -> Floats:
        return np.array([0.0 if each.flat else each.prior.arguments[0] for each in self.coefficients])

    @cached_property
    def sd(self) -> Floats:
        return np.array([np.inf if each.flat else each.prior.arguments[1] for each in self.coefficients])

    def root(self, theta: Theta) -> Floats:
        return 1 / self.sd[None]

    def log_det(self, theta: Theta) -> Floats:
        # A flat prior has density 1: its term cancels the normal constant.
        return np.sum(np.where(np.isinf(self.sd), np.log(2 * np.pi), -2 * np.log(self.sd)), keepdims=True)

    def colour(self, theta: Theta, normal: Floats) -> Floats:
        return np.asarray(normal * self.sd)


@dataclass(frozen=True, eq=False)
class Ridge:
    """Independent values that share one sd."""

    size: int
    sd: Parameter

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return (self.sd,)

    @property
    def pattern(self) -> tuple[Ints, Ints]:
        return np.arange(self.size), np.arange(self.size)

    def root(self, theta: Theta) -> Floats:
        return np.repeat(1 / theta[self.sd.name][:, None], self.size, axis=1)

    def log_det(self, theta: Theta) -> Floats:
        return -2 * self.size * np.log(theta[self.sd.name])

    def colour(self, theta: Theta, normal: Floats) -> Floats:
        return np.asarray(normal * theta[self.sd.name][:, None, None])


@dataclass(frozen=True, eq=False)
class Covariance:
    """Effects with an sd each. `partials` are the partial correlations of the lower triangle, row by row.

    Entry (i, j) is the correlation of effects i and j given those before j. Any values in (-1, 1) make a valid matrix.
    """

    sds: tuple[Parameter, ...]
    partials: tuple[Parameter, ...] = ()

    @property
    def size(self) -> int:
        return len(self.sds)

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return self.sds + self.partials

    @cached_property
    def pattern(self) -> tuple[Ints, Ints]:
        rows, cols = np.tril_indices(self.size)
        return rows, cols

    def correlation_root(self, theta: Theta) -> Floats:
        """(draws, size, size): L with correlation matrix L L'."""
        partial = np.tile(np.eye(self.size), (len(theta[self.sds[0].name]), 1, 1))
        if self.partials:
            partial[:, np.tri(self.size, k=-1, dtype=bool)] = columns(theta, self.partials)
        left = np.cumprod(np.sqrt((1 - partial) * (1 + partial)), axis=2)
        partial[:, :, 1:] *= left[:, :, :-1]
        return partial

    def covariance_root(self, theta: Theta) -> Floats:
        return columns(theta, self.sds)[:, :, None] * self.correlation_root(theta)

    def root(self, theta: Theta) -> Floats:
        lower = self.covariance_root(theta)
        inverse = np.zeros_like(lower)
        for i in range(self.size):  # forward substitution, which unlike a library call gives inf where it is singular
            earlier = np.einsum("dj,djk->dk", lower[:, i, :i], inverse[:, :i])
            inverse[:, i] = (np.eye(self.size)[i] - earlier) / lower[:, i, i, None]
        return inverse[:, *self.pattern]

    def log_det(self, theta: Theta) -> Floats:
        return np.asarray(-2 * np.sum(np.log(np.diagonal(self.covariance_root(theta), axis1=1, axis2=2)), axis=1))

    def colour(self, theta: Theta, normal: Floats) -> Floats:
        return np.asarray(normal @ self.covariance_root(theta).mT)


@dataclass(frozen=True, eq=False)
class Spde:
    """A Matern field at the mesh's nodes: precision K C^-1 K / (4 pi kappa^2 sd^2), with K = kappa^2 C + G."""

    mesh: Mesh
    sd: Parameter
    range: Parameter

    @property
    def size(self) -> int:
        return len(self.mesh.nodes)

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return self.sd, self.range

    @cached_property
    def mass(self) -> Floats:
        return self.mesh.mass()

    @cached_property
    def stiffness(self) -> Sparse:
        return sp.coo_array(sp.csr_array(self.mesh.stiffness()))

    @property
    def pattern(self) -> tuple[Ints, Ints]:
        return self.stiffness.row, self.stiffness.col

    @cached_property
    def _upper(self) -> tuple[Symmetric, Ints]:
        """K's pattern, and where each of its entries is among G's."""
        rows, cols = self.pattern
        kept = np.flatnonzero(rows <= cols)
        upper = Symmetric(rows[kept], cols[kept], self.size)
        return upper, kept[np.argsort(upper.locate(rows[kept], cols[kept]))]

    def _operator(self, lengths: Floats) -> Floats:
        rows, cols = self.pattern
        return np.asarray(8 / lengths[:, None] ** 2 * (rows == cols) * self.mass[rows] + self.stiffness.data)

    def _scale(self, theta: Theta) -> Floats:
        return np.asarray(np.sqrt(32 * np.pi) * theta[self.sd.name] / theta[self.range.name])

    def root(self, theta: Theta) -> Floats:
        scale = self._scale(theta)[:, None] * np.sqrt(self.mass[self.pattern[0]])
        return np.asarray(self._operator(theta[self.range.name]) / scale)

    def log_det(self, theta: Theta) -> Floats:
        upper, entries = self._upper
        operator = upper.factorise(self._operator(theta[self.range.name])[:, entries]).log_det()
        return np.asarray(2 * operator - np.log(self.mass).sum() - 2 * self.size * np.log(self._scale(theta)))

    def colour(self, theta: Theta, normal: Floats) -> Floats:
        """Solves R x = z. C^(1/2) R is symmetric, and much sparser than the precision R'R."""
        (upper, entries), weight = self._upper, np.sqrt(self.mass)
        values = np.empty_like(normal)
        for first in range(0, len(normal), upper.batch):
            some = slice(first, first + upper.batch)
            root = self.root({each.name: theta[each.name][some] for each in self.parameters})
            factor = upper.factorise(root[:, entries] * weight[self.pattern[0][entries]])
            for key in range(normal.shape[1]):
                values[some, key] = factor.solve(normal[some, key] * weight)
        return values


Inner = Independent | Ridge | Covariance | Spde
