"""The rows of a response that is not Gaussian: its likelihood's derivatives, and what they add to the precision."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from fishmodel.arrays import Floats, Ints, Sparse
from fishmodel.model import Response
from fishmodel.model.parameters import Theta
from fishmodel.numerics.quadratic import Entries
from fishmodel.sparse import Symmetric, compact

MAX_LISTED_PAIRS = 3_000_000  # beyond this many products within rows, well-filled columns are multiplied as a block
FILLED = 0.2


def _kernels(response: Response, theta: Theta, eta: Floats, step: float, points: int) -> tuple[list[Floats], Floats]:
    """The kernel at evenly spaced points about eta, and their spacing, which is `step` times the kernel's width."""
    y, given = response.observed.y, response.given(theta)
    spacing = np.asarray(step)
    if response.family.additive:
        spacing = step * (given.sigma if response.link.name == "identity" else np.minimum(given.sigma / np.exp(eta), 1))
    places = np.arange(points) - (points - 1) / 2
    return [response.family.kernel(y, eta + k * spacing if k else eta, given) for k in places], spacing


def slopes(response: Response, theta: Theta, eta: Floats) -> tuple[Floats, Floats, Floats]:
    """Each row's log likelihood kernel, with its slope and its downward curvature in eta by central differences."""
    (below, value, above), step = _kernels(response, theta, eta, 1e-3, 3)
    return value, (above - below) * (0.5 / step), (2 * value - above - below) * step**-2


def higher_derivative(response: Response, theta: Theta, eta: Floats, order: int) -> Floats:
    kernels, step = _kernels(response, theta, eta, 0.05, order + 1)
    weights = np.diff(np.eye(order + 1), order)[:, 0]
    return np.asarray(np.tensordot(weights, kernels, 1) * step**-order)


def filled_columns(matrix: Sparse) -> Ints:
    """Those to hold as a dense block."""
    many = np.sum(np.diff(matrix.indptr).astype(float) ** 2) > MAX_LISTED_PAIRS
    return np.flatnonzero(many & (np.bincount(matrix.indices, minlength=matrix.shape[1]) > FILLED * matrix.shape[0]))


def without(matrix: Sparse, columns: Ints) -> Sparse:
    kept = matrix.copy()
    kept.data[np.isin(kept.indices, columns)] = 0
    kept.eliminate_zeros()
    return kept


class Rows:
    """`matrix` is A, which takes the latent values to the rows."""

    def __init__(self, response: Response, matrix: Sparse) -> None:
        self.response, self.matrix = response, compact(matrix)
        self._transposed = self.matrix.T
        self._filled = filled_columns(matrix)
        self._block, self._rest = matrix[:, self._filled].toarray(), without(matrix, self._filled)

    @cached_property
    def _distinct(self) -> tuple[Floats, Floats, Ints]:
        """The distinct pairs of a value and its known size, and how many rows have each."""
        pairs, counts = np.unique(self.response.observed.y + 1j * self.response.observed.sizes, return_counts=True)
        return pairs.real, pairs.imag, counts

    def base(self, theta: Theta) -> Floats:
        """The part of the log likelihood that is free of the linear predictor."""
        y, sizes, counts = self._distinct
        return np.asarray(self.response.family.base(y, self.response.given(theta, sizes)) @ counts)

    def spread(self, latent: Floats) -> Floats:
        """A x, along the last axis."""
        return _apply(self.matrix, latent)

    def gather(self, values: Floats) -> Floats:
        """A'v, along the last axis."""
        return _apply(self._transposed, values)

    def variances(self, deviations: Floats) -> Floats:
        """(repeats, draws, latent values) -> (draws, rows): the mean square of A x over the repeats."""
        repeats, draws, size = deviations.shape
        spread = self.matrix @ deviations.swapaxes(0, 1).reshape(draws * repeats, size).T
        squares = np.square(spread, out=spread).reshape(-1, repeats)
        return np.asarray((squares @ np.full(repeats, 1 / repeats)).reshape(-1, draws).T)

    @cached_property
    def _beside(self) -> tuple[Ints, Ints]:
        """Pairs of a column and a filled column (by its place among those) that may share a row, each pair once."""
        touched = np.flatnonzero(np.bincount(self._rest.indices))
        first, second = np.triu_indices(len(self._filled))
        places = np.tile(np.arange(len(self._filled)), len(touched))
        return np.r_[touched.repeat(len(self._filled)), self._filled[first]], np.r_[places, second]

    def entries(self) -> list[Entries]:
        """Of A'WA: those with a weight for each row, and those of the filled columns, with a weight each."""
        rows, (column, place) = np.arange(len(self.response)), self._beside
        first, second = np.sort([column, self._filled[place]], axis=0)
        own = Entries(first, second, np.arange(len(first)), np.ones(len(first)), len(first))
        return [Entries.sandwich(self._rest, rows, rows), own]

    def attach(self, entries: list[Entries], pattern: Symmetric) -> None:
        self._listed, self._placed = entries[0].onto(pattern), entries[1].onto(pattern)

    def precision(self, curvatures: Floats) -> Floats:
        """A'WA on the pattern, for (draws, rows) diagonals of W."""
        values = _apply(self._listed, curvatures)
        for own, weights in zip(values, curvatures, strict=True) if len(self._filled) else ():
            weighted = weights[:, None] * self._block
            products = self._rest.T @ weighted
            products[self._filled] = self._block.T @ weighted
            own += self._placed @ products[self._beside]
        return values


def _apply(matrix: Sparse, vectors: Floats) -> Floats:
    product = matrix @ vectors.reshape(int(np.prod(vectors.shape[:-1])), vectors.shape[-1]).T
    return np.ascontiguousarray(product.T).reshape(*vectors.shape[:-1], matrix.shape[0])
