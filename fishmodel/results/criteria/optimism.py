"""The penalty of Plummer's PED: how much the mean deviance flatters a model, because it uses the data twice.

An observation's optimism is the symmetric Kullback-Leibler divergence between its distributions under two independent
draws from the posterior that leaves it out.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fishmodel.arrays import Floats
from fishmodel.model import Response
from fishmodel.model.parameters import Theta
from fishmodel.numerics.coordinates import select
from fishmodel.numerics.rows import slopes
from fishmodel.results.criteria.pointwise import Pointwise
from fishmodel.results.criteria.weights import Weights

MAX_SPREAD = 16.0  # past this variance on a link scale, the mean divergence is decided by draws too rare to simulate
MAX_OPTIMISM = 200.0  # that of a leverage of 0.99, past which it measures only how vague a prior is
REPEATS = 8
PROBED_DRAWS = 1000


def _simulated(view: Pointwise, eta: Floats, weights: Weights, rng: np.random.Generator) -> Floats:
    """A replicate drawn under each draw is scored under that draw, and under one half the sample away."""
    family, partner = view.response.family, np.roll(np.arange(len(eta)), len(eta) // 2)
    replicate, other = family.draw(rng, eta, view.given), replace(view, theta=select(view.theta, partner))
    gain = family.log_density(replicate, eta, view.given) - family.log_density(replicate, eta[partner], other.given)
    paired = weights.values * weights.values[partner]
    paired, gain = paired / paired.sum(axis=0), np.where(paired > 0, 2 * gain, 0)
    mean = np.sum(paired * gain, axis=0)
    return np.array([mean, np.sum((paired * (gain - mean)) ** 2, axis=0)])


def optimism(
    view: Pointwise, eta: Floats, weights: Weights, rng: np.random.Generator, spread: Floats | None = None
) -> Floats:
    """(2, rows): the optimism, and the variance that simulation adds. `spread` is each predictor's own variance."""
    if view.response.noise:  # E[(s^2 + d^2) / 2t^2 + (t^2 + d^2) / 2s^2] - 1, over all pairs of draws
        variance, apart = view.given.sigma**2, (eta - weights.mean(eta)) ** 2 + (0 if spread is None else spread)
        exact = weights.mean(variance + apart) * weights.mean(1 / variance) + weights.mean(apart / variance) - 1
        return np.array([np.where(exact <= MAX_OPTIMISM, exact, np.nan), np.zeros(len(exact))])
    if spread is None:
        return _simulated(view, eta, weights, rng)
    if view.response.link.name != "identity" and not weights.mean(spread).max() <= MAX_SPREAD:
        return np.full((2, len(view.rows)), np.nan)
    drawn = (eta + np.sqrt(spread) * rng.standard_normal(eta.shape) for _ in range(REPEATS))
    return np.asarray(np.mean([_simulated(view, each, weights, rng) for each in drawn], axis=0) / [[1], [REPEATS]])


def has_infinite_mean(response: Response, theta: Theta, eta: Floats) -> bool:
    """The divergence grows with the information in one observation, such as 1 / sigma^2; is that heavy-tailed?"""
    if not response.extras:
        return False
    if response.noise:
        information = theta[response.extras[0].name] ** -2.0
    else:
        draws = len(theta[response.extras[0].name])
        some = select(theta, slice(None, None, max(1, draws // PROBED_DRAWS, draws * len(response) // 4_000_000)))
        information = np.abs(slopes(response, some, eta)[2]).mean(axis=1)
    return bool(Weights.of(np.log(information)[:, None]).doubtful[0])
