"""Sparse algebra on one fixed pattern, for many draws at once. The draw is the first axis of every array."""

from __future__ import annotations

from dataclasses import dataclass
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
        self._keys = np.union1d(columns.astype(np.int64) * size + rows, np.arange(size) * (size + 1))
        self.columns, self.rows = np.divmod(self._keys, max(size, 1))
        self.diagonal = self.locate(np.arange(size), np.arange(size))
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
        return max(1, min(256, 60_000 // max(len(self), 1)))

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

    def factorise(self, values: Floats) -> Cholesky:
        """The result holds until the next call with as many draws, which reuses its ordering and memory."""
        count = len(values)
        if not self.size:
            return Cholesky(None, count, 0)
        if count not in self._solvers:
            identity = np.tile((self.rows == self.columns).astype(float), (count, 1))
            self._solvers[count] = qdldl.Solver(self._stack(identity), upper=True)
        self._solvers[count].update(self._stack(values), upper=True)
        return Cholesky(self._solvers[count], count, self.size)


class Cholesky:
    """P = (I + L) D (I + L)' up to a permutation. A draw whose P is not positive definite gets NaN."""

    def __init__(self, solver: Any, count: int, size: int) -> None:
        self._solver, self._shape = solver, (count, size)
        self._factors: tuple[Sparse, Floats, Ints] | None = None

    def _parts(self) -> tuple[Sparse, Floats, Ints]:
        if self._factors is None:
            lower, pivots, order = self._solver.factors()
            self._factors = lower, np.where(pivots > 0, pivots, np.nan), order
        return self._factors

    def _unpermute(self, values: Floats) -> Floats:
        placed = np.empty(len(values))
        placed[self._parts()[2]] = values
        return placed.reshape(self._shape)

    def log_det(self) -> Floats:
        if self._solver is None:
            return np.zeros(self._shape[0])
        return np.asarray(np.sum(self._unpermute(np.log(self._parts()[1])), axis=1))

    def solve(self, vectors: Floats) -> Floats:
        if self._solver is None:
            return vectors
        return np.reshape(self._solver.solve(vectors.ravel()), self._shape)

    def draw(self, normal: Floats) -> Floats:
        """Turns standard normal values into draws of N(0, P^-1)."""
        if self._solver is None:
            return normal
        lower, pivots, order = self._parts()
        scaled = np.sqrt(pivots) * normal.ravel()[order]
        return self.solve(self._unpermute(scaled + lower @ scaled))
