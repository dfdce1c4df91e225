"""Sparse algebra on one fixed pattern, for many draws at once. The draw is the first axis of every array."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import qdldl
import scipy.sparse as sp

from fishmodel.arrays import Floats, Ints, Sparse


def row_pairs(left: Sparse, right: Sparse) -> tuple[Ints, Ints, Ints]:
    """Every pair of stored entries of two CSR matrices that share a row: the row, and their places in `.data`."""
    width = np.diff(right.indptr)
    count = np.diff(left.indptr) * width
    row = np.repeat(np.arange(len(count)), count)
    across, along = np.divmod(np.arange(len(row)) - (np.cumsum(count) - count)[row], width[row])
    return row, left.indptr[row] + across, right.indptr[row] + along


def row_kron(left: Sparse, right: Sparse) -> Sparse:
    """The matrix whose row i is kron(left[i], right[i])."""
    row, a, b = row_pairs(left, right)
    column = left.indices[a].astype(np.int64) * right.shape[1] + right.indices[b]
    shape = (left.shape[0], left.shape[1] * right.shape[1])
    return sp.csr_array((left.data[a] * right.data[b], (row, column)), shape)


def compact(matrix: Sparse) -> Sparse:
    """A CSR matrix with 32-bit indices, which multiply faster; the limits on sizes make them enough."""
    return sp.csr_array((matrix.data, matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)), matrix.shape)


def indicators(codes: Ints, width: int) -> Sparse:
    """Row i has a one in column codes[i]."""
    return sp.csr_array((np.ones(len(codes)), codes, np.arange(len(codes) + 1)), (len(codes), width))


@dataclass(frozen=True)
class Products:
    """The terms of the upper triangle of R'R: entry (row, column) gains R's value `left` times its value `right`."""

    row: Ints
    column: Ints
    left: Ints
    right: Ints

    @classmethod
    def of(cls, rows: Ints, columns: Ints) -> Products:
        order = np.lexsort((columns, rows))
        starts = np.searchsorted(rows[order], np.arange(rows.max(initial=0) + 2))
        root = sp.csr_array((order, columns[order], starts), (len(starts) - 1, columns.max(initial=0) + 1))
        _, a, b = row_pairs(root, root)
        left, right = order[a[a <= b]], order[b[a <= b]]
        return cls(columns[left], columns[right], left, right)

    def values(self, root: Floats) -> Floats:
        return root[:, self.left] * root[:, self.right]


class Symmetric:
    """The pattern of a symmetric matrix: the diagonal and the given entries of the upper triangle."""

    def __init__(self, rows: Ints, columns: Ints, size: int) -> None:
        self.size = size
        keys = np.sort(np.r_[columns.astype(np.int64) * size + rows, np.arange(size) * (size + 1)])
        self._keys = keys[np.diff(keys, prepend=-1) > 0]  # many times quicker than np.unique's hashing
        self.columns, self.rows = np.divmod(self._keys, max(size, 1))
        self.diagonal = self.locate(np.arange(size), np.arange(size))
        self._identity = (self.rows == self.columns).astype(float)
        self._stacks: dict[int, Sparse] = {}
        self._solvers: dict[int, Any] = {}

    def __len__(self) -> int:
        return len(self._keys)

    def locate(self, rows: Ints, columns: Ints) -> Ints:
        return np.searchsorted(self._keys, columns.astype(np.int64) * self.size + rows)

    def gather(self, rows: Ints, columns: Ints) -> Sparse:
        """The matrix that sums terms at (rows, columns) into the pattern's entries."""
        return indicators(self.locate(rows, columns), len(self))

    @property
    def batch(self) -> int:
        """How many draws to factorise in one call: enough to hide its overhead, few enough to stay in cache."""
        return max(1, min(256, 100_000 // max(len(self), 1)))

    def _stack(self, values: Floats) -> Sparse:
        """The upper triangle of one block-diagonal matrix, with a block for each draw."""
        count = len(values)
        if count not in self._stacks:
            shift = np.arange(count)[:, None] * self.size
            starts = np.searchsorted((self.columns + shift).ravel(), np.arange(count * self.size + 1))
            entries = (np.zeros(values.size), (self.rows + shift).ravel(), starts)
            self._stacks[count] = sp.csc_matrix(entries, (count * self.size,) * 2)
        self._stacks[count].data = values.ravel()
        return self._stacks[count]

    def multiply(self, values: Floats, vectors: Floats) -> Floats:
        upper, flat = self._stack(values), vectors.ravel()
        product: Floats = (upper @ flat + upper.T @ flat).reshape(vectors.shape)
        return np.asarray(product - values[:, self.diagonal] * vectors)

    def _solver(self, count: int) -> Any:
        if count not in self._solvers:
            identity = np.tile(self._identity, (count, 1))
            self._solvers[count] = qdldl.Solver(self._stack(identity), upper=True)
        return self._solvers[count]

    @cached_property
    def factor_columns(self) -> Ints:
        """The number of entries in each column of a factor."""
        return np.diff(self._solver(1).factors()[0].indptr).astype(int) if self.size else np.zeros(0, int)

    def factorise(self, values: Floats) -> Cholesky:
        """The result holds until the next call with as many draws, which reuses its ordering and memory."""
        count = len(values)
        if not self.size:
            return Cholesky(None, sp.csc_array((0, 0)), np.zeros(0), np.zeros(0, int), count)
        solver, singular = self._solver(count), np.zeros(count, bool)
        while True:
            solver.update(self._stack(values), upper=True)
            lower, pivots, order = solver.factors()
            if pivots.all():
                break
            # qdldl stops silently at a zero pivot, which would leave the other draws unfinished.
            singular[order[np.argmin(pivots != 0)] // self.size] = True
            values = np.where(singular[:, None], -self._identity, values)
        return Cholesky(solver, lower, np.where(pivots > 0, pivots, np.nan), order, count)


class Cholesky:
    """P = (I + L) D (I + L)' up to a permutation. A draw whose P is not positive definite gets NaN.

    Vectors are (draws, size), or (repeats, draws, size).
    """

    def __init__(self, solver: Any, lower: Sparse, pivots: Floats, order: Ints, count: int) -> None:
        self._solver, self._lower, self._pivots, self._order, self._count = solver, lower, pivots, order, count

    def parts(self) -> tuple[Sparse, Floats, Ints]:
        """L, D's diagonal and the permutation, of the block-diagonal matrix of all the draws."""
        return self._lower, self._pivots, self._order

    def _unpermute(self, values: Floats) -> Floats:
        placed = np.empty(values.shape)
        placed[self._order] = values
        return placed

    def log_det(self) -> Floats:
        return np.asarray(self._unpermute(np.log(self._pivots)).reshape(self._count, -1).sum(axis=1))

    def solve(self, vectors: Floats) -> Floats:
        if self._solver is None:
            return vectors
        stacked = np.ascontiguousarray(vectors.reshape(-1, len(self._order)))
        return np.reshape([self._solver.solve(each) for each in stacked], vectors.shape)

    def draw(self, normal: Floats) -> Floats:
        """Turns values of mean 0 and covariance I into ones of covariance P^-1."""
        if self._solver is None:
            return normal
        scaled = np.sqrt(self._pivots)[:, None] * normal.reshape(-1, len(self._order)).T[self._order]
        return self.solve(self._unpermute(scaled + self._lower @ scaled).T).reshape(normal.shape)
