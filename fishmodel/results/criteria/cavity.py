"""Leaving an observation out with the latent values integrated out, given the parameters.

Its predictor has a normal posterior; dividing that by its own likelihood leaves the cavity, the predictor's
distribution given the other observations. This is exact in a Gaussian model, and otherwise Laplace's approximation.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from scipy import special as sf

from fishmodel.arrays import Bools, Floats, Ints
from fishmodel.model import Response, distributions
from fishmodel.model.parameters import Theta
from fishmodel.numerics.coordinates import count, select
from fishmodel.numerics.marginal import Marginal
from fishmodel.results.criteria.inverse import Factors, variances
from fishmodel.results.criteria.pointwise import Pointwise, is_serial

FACTOR_CELLS = 2_000_000
ROUNDING = 1e-13  # of a variance, relative to the terms that it sums, with a margin
NODES = 24  # of the Gauss-Hermite rule


@dataclass(frozen=True)
class Cavity:
    """(draws, rows). Where a row alone decides its predictor, nothing is left but rounding, and it is not `sound`."""

    view: Pointwise
    mean: Floats
    variance: Floats
    log_density: Floats  # of the observation, given the others
    sound: Bools


def _factorised(marginal: Marginal, theta: Theta) -> Iterator[tuple[Theta, Floats, Factors]]:
    """For runs of draws: the conditional modes, (latent values, draws), and the factors of the precisions there."""
    held, first = [], 0
    for draw in range(count(theta)):
        conditional = marginal.conditional(select(theta, slice(draw, draw + 1)), normalised=False)
        lower, pivots, order = conditional.cholesky._parts()
        held.append((conditional.mode[0], lower.data, pivots))
        widest = np.diff(lower.indptr).max()
        if len(held) * max(lower.nnz, 4 * widest**2) >= FACTOR_CELLS or draw + 1 == count(theta):
            modes, values, diagonals = (np.column_stack(each) for each in zip(*held, strict=True))
            yield select(theta, slice(first, draw + 1)), modes, Factors(lower, order, values, diagonals)
            held, first = [], draw + 1


def _combinations(view: Pointwise) -> list[tuple[Ints, Floats]]:
    loadings, found = view.loadings, []
    draws = max(len(weights) for _, weights in loadings)
    for row in range(len(view.rows)):
        parts = [(matrix, slice(*matrix.indptr[row : row + 2]), weights[:, row]) for matrix, weights in loadings]
        values = [np.outer(matrix.data[part], weight * np.ones(draws)) for matrix, part, weight in parts]
        found.append((np.concatenate([matrix.indices[part] for matrix, part, _ in parts]), np.vstack(values)))
    return found


def _derivatives(view: Pointwise, eta: Floats, sd: Floats) -> tuple[Floats, Floats]:
    """The log likelihood's slope and downward curvature."""
    if view.response.noise:
        return (view.y - eta) / view.given.sigma**2, view.given.sigma**-2.0
    step = 1e-2 * np.where(sd > 0, np.minimum(sd, 1) if view.response.link.name != "identity" else sd, 1)
    below, value, above = (view.response.family.kernel(view.y, eta + side * step, view.given) for side in (-1, 0, 1))
    return (above - below) / (2 * step), (2 * value - above - below) / step**2


def _cavity(view: Pointwise, mode: Floats, variance: Floats, magnitude: Floats) -> Cavity:
    slope, curvature = _derivatives(view, mode, np.sqrt(variance))
    remaining = 1 - variance * curvature  # one less the leverage
    sound = remaining > (ROUNDING if view.response.noise else 1e-4) * magnitude * curvature
    remaining = np.where(sound, remaining, 1.0)
    wider = variance / remaining
    mean = mode - slope * wider
    if view.response.noise:
        return Cavity(view, mean, wider, distributions.normal(view.y, mean, np.sqrt(wider + 1 / curvature)), sound)
    # The integral of likelihood * cavity, at nodes placed for their product, which is about N(mode, variance).
    total, sd = np.full(mode.shape, -np.inf), np.sqrt(variance)
    for node, weight in zip(*sf.roots_hermitenorm(NODES), strict=True):
        kernel = view.response.family.kernel(view.y, mode + sd * node, view.given)
        standard = node * np.sqrt(remaining) + slope * np.sqrt(wider)
        total = np.logaddexp(total, kernel + np.log(weight) + (node**2 - standard**2) / 2)
    total += np.log(remaining / (2 * np.pi)) / 2 + view.response.family.base(view.y, view.given)
    return Cavity(view, mean, wider, total, sound & np.isfinite(total))


def cavities(marginal: Marginal, theta: Theta, rows: Mapping[Response, Ints]) -> dict[Response, list[Cavity]]:
    """For each response, its rows given those before them, and last, if that differs, given all the others."""
    model = marginal.model
    asked = [(each, both) for each in rows if len(rows[each]) for both in [False, True][: 1 + is_serial(each)]]

    def views(some: Theta) -> list[Pointwise]:
        return [Pointwise(each, model.matrices[each], rows[each], some, both) for each, both in asked]

    if model.size:
        runs = []
        for some, modes, factors in _factorised(marginal, theta):
            combinations = [each for view in views(some) for each in _combinations(view)]
            runs.append([np.hstack([v.predictor(modes) for v in views(some)]), *variances(factors, combinations)])
        moments = np.concatenate(runs, axis=1)
    else:
        modes = np.hstack([view.predictor(np.zeros((0, count(theta)))) for view in views(theta)])
        moments = np.array([modes, 0 * modes, 0 * modes])
    ends, found = np.cumsum([len(rows[each]) for each, _ in asked]), {}  # type: ignore[var-annotated]
    for view, own in zip(views(theta), np.split(moments, ends[:-1], axis=2), strict=True):
        found.setdefault(view.response, []).append(_cavity(view, *own))
    return found
