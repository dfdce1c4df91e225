"""Leaving an observation out with the latent values integrated out, given the parameters.

Its predictor has a normal posterior; dividing that by its own likelihood leaves the cavity, the predictor's
distribution given the other observations. This is exact in a Gaussian model, and otherwise Laplace's approximation.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import special as sf

from fishmodel.arrays import Bools, Floats, Ints, Sparse
from fishmodel.model import Response, distributions
from fishmodel.model.parameters import Theta
from fishmodel.numerics.coordinates import count, select
from fishmodel.numerics.marginal import Marginal
from fishmodel.results.criteria.inverse import Factors, variances
from fishmodel.results.criteria.pointwise import Pointwise

FACTOR_CELLS = 4_000_000
ROUNDING = 1e-13  # of a variance, relative to the terms that it sums, with a margin
DIFFERENCING = 1e-4  # the error of a leverage whose curvature is a central difference
NODES = 24  # of the Gauss-Hermite rule


@dataclass(frozen=True)
class Cavity:
    """(draws, rows). Where a row alone decides its predictor, nothing is left but rounding, and it is not `sound`."""

    view: Pointwise
    mean: Floats  # of the view's predictor, without that row
    variance: Floats
    log_density: Floats  # of the observation, given the others
    sound: Bools


class Posterior(NamedTuple):
    """Of a row's predictor given all the other rows' errors; and `onward`, given only the earlier ones."""

    mode: Floats
    variance: Floats
    magnitude: Floats  # of the terms that the variance sums
    onward_mode: Floats
    onward_variance: Floats
    covariance: Floats


def _factorised(marginal: Marginal, theta: Theta) -> Iterator[tuple[Theta, Floats, Factors]]:
    """For runs of draws: the conditional modes, (latent values, draws), and the factors of the precisions there."""
    held, first = [], 0
    for draw in range(count(theta)):
        conditional = marginal.conditional(select(theta, slice(draw, draw + 1)), normalised=False)
        lower, pivots, order = conditional.cholesky.parts()
        held.append((conditional.mode[0], lower.data, pivots))
        widest = np.diff(lower.indptr).max()
        if len(held) * max(lower.nnz, 4 * widest**2) >= FACTOR_CELLS or draw + 1 == count(theta):
            modes, values, diagonals = (np.column_stack(each) for each in zip(*held, strict=True))
            yield select(theta, slice(first, draw + 1)), modes, Factors(lower, order, values, diagonals)
            held, first = [], draw + 1


def _combinations(loadings: list[tuple[Sparse, Floats]]) -> list[tuple[Ints, Floats]]:
    draws, found = max(len(weights) for _, weights in loadings), []
    for row in range(loadings[0][0].shape[0]):
        parts = [(matrix, slice(*matrix.indptr[row : row + 2]), weights[:, row]) for matrix, weights in loadings]
        values = [np.outer(matrix.data[part], weight * np.ones(draws)) for matrix, part, weight in parts]
        found.append((np.concatenate([matrix.indices[part] for matrix, part, _ in parts]), np.vstack(values)))
    return found


def _moments(view: Pointwise, modes: Floats, factors: Factors | None) -> Floats:
    """The fields of a `Posterior`, each (draws, rows)."""
    both = replace(view, both_ways=True)
    asked = [both.loadings, view.loadings, both.loadings + view.loadings][: 3 if view.response.serial else 1]
    if factors:
        found = np.array(variances(factors, [each for loadings in asked for each in _combinations(loadings)]))
    else:
        found = np.zeros((2, modes.shape[1], len(asked) * len(view.rows)))
    own, magnitudes = (np.split(each, len(asked), axis=1) for each in found)
    variance, onward, of_sum = own if len(own) == 3 else (own[0], own[0], 4 * own[0])
    covariance = (of_sum - variance - onward) / 2
    return np.array([both.predictor(modes), variance, magnitudes[0], view.predictor(modes), onward, covariance])


def _derivatives(view: Pointwise, eta: Floats, sd: Floats) -> tuple[Floats, Floats]:
    """The log likelihood's slope and downward curvature."""
    if view.response.noise:
        return (view.y - eta) / view.given.sigma**2, view.given.sigma**-2.0
    step = 1e-2 * np.where(sd > 0, np.minimum(sd, 1) if view.response.link.name != "identity" else sd, 1)
    below, value, above = (view.response.family.kernel(view.y, eta + side * step, view.given) for side in (-1, 0, 1))
    return (above - below) / (2 * step), (2 * value - above - below) / step**2


def _integral(view: Pointwise, posterior: Posterior, slope: Floats, remaining: Floats) -> Floats:
    """log of likelihood * cavity, integrated at nodes placed for their product, which is about the posterior."""
    family, total, sd = view.response.family, np.full(slope.shape, -np.inf), np.sqrt(posterior.variance)
    for node, weight in zip(*sf.roots_hermitenorm(NODES), strict=True):
        standard = (node * remaining + slope * sd) / np.sqrt(remaining)
        kernel = family.kernel(view.y, posterior.mode + sd * node, view.given)
        total = np.logaddexp(total, kernel + np.log(weight) + (node**2 - standard**2) / 2)
    return np.asarray(total + np.log(remaining / (2 * np.pi)) / 2 + family.base(view.y, view.given))


def _cavity(view: Pointwise, posterior: Posterior) -> Cavity:
    both, exact = replace(view, both_ways=True), view.response.noise is not None
    slope, curvature = _derivatives(both, posterior.mode, np.sqrt(posterior.variance))
    remaining = 1 - posterior.variance * curvature  # one less the leverage
    sound = remaining > (ROUNDING * posterior.magnitude * curvature if exact else DIFFERENCING)
    remaining = np.where(sound, remaining, 1.0)
    if exact:
        log_density = distributions.normal(slope / curvature / remaining, 0 * slope, (curvature * remaining) ** -0.5)
    else:
        log_density = _integral(both, posterior, slope, remaining)
    mean = posterior.onward_mode - posterior.covariance * slope / remaining
    variance = posterior.onward_variance + posterior.covariance**2 * curvature / remaining
    return Cavity(view, mean, variance, log_density, sound & np.isfinite(log_density))


def cavities(marginal: Marginal, theta: Theta, rows: Mapping[Response, Ints]) -> list[Cavity]:
    """Of each response that has some rows."""
    model = marginal.model
    views = [Pointwise(each, model.matrices[each], own, theta) for each, own in rows.items() if len(own)]
    runs = _factorised(marginal, theta) if model.size else [(theta, np.zeros((0, count(theta))), None)]
    found = [[_moments(replace(view, theta=some), modes, factors) for view in views] for some, modes, factors in runs]
    by_view = (np.concatenate(each, axis=1) for each in zip(*found, strict=True))
    return [_cavity(view, Posterior(*moments)) for view, moments in zip(views, by_view, strict=True)]
