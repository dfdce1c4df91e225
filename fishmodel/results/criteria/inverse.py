"""Variances of sparse combinations of latent values, from the sparse factors of their precision.

Takahashi's recurrence gives the inverse on the pattern of the factor. It runs down the elimination tree, each column
holding the dense covariance of itself and its rows (its front), which is cut from its parent's.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from fishmodel.arrays import Floats, Ints, Sparse


@dataclass(frozen=True)
class Factors:
    """P[order][:, order] = (I + L) D (I + L)', for several draws that share the pattern of L."""

    pattern: Sparse  # CSC
    order: Ints
    lower: Floats  # (entries, draws)
    pivots: Floats  # (columns, draws)

    def rows(self, column: int) -> tuple[Ints, Floats]:
        part = slice(*self.pattern.indptr[column : column + 2])
        return self.pattern.indices[part], self.lower[part]


def _fronts(factors: Factors, supports: list[Ints]) -> dict[int, Ints]:
    """The columns that are needed, each with its front, widened so that each support lies in its first column's."""
    wanted: dict[int, list[Ints]] = defaultdict(list)
    for support in filter(len, supports):
        wanted[int(support.min())].append(support)
    fronts = {}
    for column in range(len(factors.order)):
        if column in wanted:
            fronts[column] = front = np.unique(np.concatenate([factors.rows(column)[0], *wanted.pop(column)]))
            if len(front) > 1:
                wanted[int(front[1])].append(front[1:])
    return fronts


def variances(factors: Factors, combinations: list[tuple[Ints, Floats]]) -> tuple[Floats, Floats]:
    """a'P^-1 a for each a, given as places and (places, draws) weights; and the size of the terms that it sums.

    Both are (draws, combinations).
    """
    position, draws = np.argsort(factors.order), factors.pivots.shape[1]
    supports = [position[places] for places, _ in combinations]
    fronts, asked, children = _fronts(factors, supports), defaultdict(list), defaultdict(list)
    for number, support in enumerate(supports):
        asked[int(support.min()) if len(support) else None].append(number)
    for column, front in fronts.items():
        children[int(front[1]) if len(front) > 1 else None].append(column)
    found = np.zeros((2, len(combinations), draws))
    waiting = [(root, np.zeros(0, int), np.zeros((0, 0, draws))) for root in children[None]]
    while waiting:
        column, parent_front, parent = waiting.pop()
        front, (rows, values) = fronts[column], factors.rows(column)
        inherited, own = np.r_[0, np.searchsorted(parent_front, front[1:])], np.zeros((len(front), draws))
        covariance = parent[inherited[:, None], inherited] if len(front) > 1 else np.zeros((1, 1, draws))
        own[np.searchsorted(front, rows)] = values
        covariance[0] = covariance[:, 0] = -np.einsum("ijd,jd->id", covariance, own)
        covariance[0, 0] = 1 / factors.pivots[column] - np.einsum("id,id->d", own, covariance[0])
        for number in asked[column]:
            inside, weights = np.searchsorted(front, supports[number]), combinations[number][1]
            terms = covariance[inside[:, None], inside] * weights * weights[:, None]
            found[:, number] = terms.sum(axis=(0, 1)), np.trace(terms)
        waiting += [(child, front, covariance) for child in children[column]]
    return found[0].T, found[1].T
