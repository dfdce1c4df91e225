"""Refusing a model whose factorisation would not fit in memory, before any of that memory is asked for."""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp

from fishmodel.arrays import Ints
from fishmodel.dsl.syntax import dotted
from fishmodel.errors import InputError
from fishmodel.model import Model
from fishmodel.numerics.rows import filled_columns, without
from fishmodel.sparse import Symmetric

MAX_FACTOR_ENTRIES = 100_000_000  # each takes about 40 bytes, with its copies
MAX_PRODUCTS = 50_000_000  # of two entries in a row; each takes about 80 bytes while the precision is laid out


def _refusal(model: Model) -> InputError:
    largest = max(model.blocks, key=lambda block: block.size)
    cause = (
        f"factorising the model's {model.size:,} latent values would take more than the limit of 4 GB of memory "
        f"({dotted(largest.name)} has {largest.size:,} of them)"
    )
    fields = "use a coarser mesh (space: mesh: max_edge), fewer time steps, or process=iid"
    return InputError(cause, fields if largest.kind == "field" else "merge or drop levels of the crossed groups")


def _pairs(counts: Ints) -> float:
    return float(np.sum(counts.astype(float) ** 2))


def check_products(model: Model) -> None:
    total = sum(_pairs(np.bincount(b.outer.pattern[0])) * _pairs(np.bincount(b.inner.pattern[0])) for b in model.blocks)
    for response, matrix in model.matrices.items() if total <= MAX_PRODUCTS else ():
        if response.noise is None:
            total += _pairs(np.diff(without(matrix, filled_columns(matrix)).indptr))
        elif response.noise.serial:
            total += 3 * _pairs(np.diff(matrix.indptr) + 1)
    if total > MAX_PRODUCTS:
        raise _refusal(model)


def _elimination_ranks(rows: Ints, columns: Ints, size: int) -> Ints:
    """A minimum degree ordering of a graph. qdldl gives its own only with the factor, and SciPy only with an LU.

    That LU orders the columns of B to suit B'B, so B gets a row for each edge; being incomplete, it costs little.
    """
    from scipy.sparse.linalg import spilu

    edges = size + np.arange(len(rows))
    shape = (size + len(rows),) * 2
    incidence = sp.csc_array((np.full(2 * len(rows), 1e-9), (np.r_[edges, edges], np.r_[rows, columns])), shape)
    matrix = sp.csc_array(incidence + sp.eye_array(shape[0]))
    ranks = spilu(matrix, drop_tol=0.5, fill_factor=1, permc_spec="COLAMD", panel_size=1).perm_c[:size]
    return np.argsort(np.argsort(ranks))


def factor_entries(pattern: Symmetric, most: float = np.inf) -> int:
    """About how many entries the factor has below its diagonal, counted without storing it, up to `most`."""
    apart, size = pattern.rows != pattern.columns, pattern.size
    rows, columns = pattern.rows[apart], pattern.columns[apart]
    first, second = np.sort(_elimination_ranks(rows, columns, size)[[rows, columns]], axis=0)
    lower = sp.csr_array((np.ones(len(first), bool), (first, second)), (size, size))
    inherited: dict[int, set[int]] = {}
    total = 0
    for column in range(size):  # a column's entries are its own and its children's; its parent is its first entry
        entries = inherited.pop(column, set())
        entries.update(lower.indices[lower.indptr[column] : lower.indptr[column + 1]].tolist())
        entries.discard(column)
        total += len(entries)
        if (certain := total + len(entries) * (len(entries) - 1) // 2) > most:
            return certain
        if entries:
            parent = column + 1 if column + 1 in entries else min(entries)
            smaller, inherited[parent] = sorted([entries, inherited.get(parent, set())], key=len)
            inherited[parent] |= smaller
    return total


def check_factor(model: Model, pattern: Symmetric) -> None:
    if model.size**2 / 2 > MAX_FACTOR_ENTRIES and factor_entries(pattern, MAX_FACTOR_ENTRIES) > MAX_FACTOR_ENTRIES:
        raise _refusal(model)
