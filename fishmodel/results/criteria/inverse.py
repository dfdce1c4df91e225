"""Variances of sparse combinations of latent values, from the sparse factors of their precision.

Takahashi's recurrence gives the inverse on the pattern of the factor. It runs down the elimination tree, each column
holding the dense covariance of itself and its rows (its front), which is cut from its parent's. Runs of
columns with nested fronts are taken together, as matrix products.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from fishmodel.arrays import Floats, Ints, Sparse

LONGEST_RUN = 48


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


def _run_down(top: int, fronts: dict[int, Ints], children: dict[int | None, list[int]]) -> list[int]:
    """The columns that can be taken with `top`, lowest first: each one's front is itself and the next one's."""
    run = [top]
    while len(run) < LONGEST_RUN:
        heirs = (child for child in children[run[-1]] if len(fronts[child]) == len(fronts[run[-1]]) + 1)
        if (heir := next(heirs, None)) is None:
            break
        run.append(heir)
    return run[::-1]


def _covariance(factors: Factors, run: list[int], front: Ints, rest: Floats) -> Floats:
    """Of a run's front, (draws, front, front), from the covariance of the rest of that front."""
    size, draws = len(run), len(rest)
    lower = np.zeros((draws, len(front), size))
    for place, column in enumerate(run):
        rows, values = factors.rows(column)
        lower[:, np.searchsorted(front, rows), place] = values.T
    inverse = np.linalg.inv(np.eye(size) + lower[:, :size]) if size > 1 else np.ones((1, 1, 1))
    weights = lower[:, size:] @ inverse
    across, covariance = -rest @ weights, np.empty((draws, len(front), len(front)))
    covariance[:, :size, :size] = inverse.mT / factors.pivots[run].T[:, None] @ inverse - weights.mT @ across
    covariance[:, size:, :size], covariance[:, :size, size:], covariance[:, size:, size:] = across, across.mT, rest
    return covariance


def variances(factors: Factors, combinations: list[tuple[Ints, Floats]]) -> tuple[Floats, Floats]:
    """a'P^-1 a for each a, given as places and (places, draws) weights; and the size of the terms that it sums.

    Both are (draws, combinations).
    """
    position, draws = np.argsort(factors.order), factors.pivots.shape[1]
    supports = [position[places] for places, _ in combinations]
    fronts, asked = _fronts(factors, supports), defaultdict(list)
    children: dict[int | None, list[int]] = defaultdict(list)
    for number, support in enumerate(supports):
        asked[int(support.min()) if len(support) else None].append(number)
    for column, front in fronts.items():
        children[int(front[1]) if len(front) > 1 else None].append(column)
    found = np.zeros((2, len(combinations), draws))
    waiting = [(root, np.zeros(0, int), np.zeros((draws, 0, 0))) for root in children[None]]
    while waiting:
        top, parent_front, parent = waiting.pop()
        run, inherited = _run_down(top, fronts, children), np.searchsorted(parent_front, fronts[top][1:])
        front = fronts[run[0]]
        cut = parent.reshape(draws, -1).take(inherited[:, None] * len(parent_front) + inherited, axis=1)
        covariance = _covariance(factors, run, front, cut)
        for column in run:
            for number in asked[column]:
                inside, weights = np.searchsorted(front, supports[number]), combinations[number][1].T
                terms = covariance[:, inside[:, None], inside] * weights[:, None] * weights[:, :, None]
                found[:, number] = terms.sum(axis=(1, 2)), np.trace(terms, axis1=1, axis2=2)
            waiting += [(child, front, covariance) for child in children[column] if child not in run]
    return found[0].T, found[1].T
