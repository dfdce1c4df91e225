"""Marginal likelihoods by importance sampling: of a fit's observations, and of all but some of them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special as sf

from fishmodel.arrays import Floats, Ints
from fishmodel.model import Model, Response
from fishmodel.model.parameters import Theta
from fishmodel.numerics.coordinates import count, select
from fishmodel.numerics.importance import Mixture, Sampler, Weighted
from fishmodel.numerics.marginal import ROUGH_TOLERANCE, Marginal
from fishmodel.numerics.mode import find_mode
from fishmodel.results.criteria.reduced import without
from fishmodel.results.fit import Fit

WANTED_ERROR = 0.04
MAX_ERROR = 0.2  # past this, too few points are effective for the error itself to be believed
MOST_POINTS = 16_384
PROPOSAL_DRAWS = 2000
FAR = 0.02  # a proposal that leaves less than this share of its points effective is in the wrong place
MOST_ROUNDS = 8
ROUND, PAIRS = 128, 8  # a correction's points in each round, and pairs of latent vectors at each point


@dataclass(frozen=True)
class Estimate:
    value: float
    error: float

    @property
    def reliable(self) -> bool:
        return bool(np.isfinite(self.value) and self.error <= MAX_ERROR)

    def plus(self, other: Estimate, sign: int = 1) -> Estimate:
        return Estimate(self.value + sign * other.value, float(np.hypot(self.error, other.error)))


@dataclass(frozen=True, eq=False)
class Integral:
    """A weighted sample of a model's parameters, under its marginal density."""

    marginal: Marginal
    sample: Weighted
    rng: np.random.Generator

    @property
    def estimate(self) -> Estimate:
        """The log evidence, which is Laplace's approximation unless every response is Gaussian."""
        return Estimate(*self.sample.log_evidence)

    def draws(self, size: int) -> Theta:
        return self.marginal.coordinates.constrain(self.sample.points[self.sample.resample(self.rng, size)])[0]

    def _log_ratios(self, theta: Theta) -> Floats:
        """(draws, 2 * PAIRS): the joint density over Laplace's normal, at antithetic pairs drawn from that normal."""
        marginal, ratios = self.marginal, []
        conditional = marginal.conditional(theta)
        peak = marginal.objective(theta, conditional.form, conditional.mode)[0]
        for _ in range(PAIRS):
            normal = self.rng.standard_normal(conditional.mode.shape)
            move = conditional.cholesky.draw(normal)
            for latent in (conditional.mode + move, conditional.mode - move):
                ratios.append(marginal.objective(theta, conditional.form, latent)[0] - peak + np.sum(normal**2, 1) / 2)
        return np.asarray(np.fmax(np.column_stack(ratios), -np.inf))

    @cached_property
    def corrected(self) -> Estimate:
        """The log evidence, with the error of Laplace's approximation removed by sampling the latent values too."""
        if self.marginal.model.gaussian or not self.estimate.reliable:
            return self.estimate
        logs = np.zeros(0)  # each point's mean ratio is one unbiased estimate of the correction
        for done in range(1, MOST_ROUNDS + 1):
            ratios = np.vstack([self._log_ratios(some) for _, some in self.marginal.batches(self.draws(ROUND))])
            logs = np.r_[logs, sf.logsumexp(ratios, axis=1) - np.log(2 * PAIRS)]
            found = Estimate(*(sample := Weighted(np.zeros((len(logs), 0)), logs)).log_evidence)
            if found.error <= WANTED_ERROR or not found.error <= MAX_ERROR * MOST_ROUNDS**0.5:
                break
            if sample.heavy:  # which makes the error itself too small
                found = Estimate(found.value, np.inf)
            elif found.error <= MAX_ERROR / 2 and done >= self.marginal.batch // 4:  # a dear model settles for less
                break
        return self.estimate.plus(found)


def _integrate(model: Model, theta: Theta, rng: np.random.Generator) -> Integral:
    """The first proposal is fitted to the draws `theta`, or if the posterior is far from them, put at its mode."""
    coordinates = (marginal := Marginal(model)).coordinates
    points = coordinates.unconstrain(select(theta, slice(None, None, max(1, count(theta) // PROPOSAL_DRAWS))))
    if not coordinates.free:
        return Integral(marginal, Weighted(points[:1], marginal.log_posterior(points[:1])), rng)
    size = 2 ** int(np.ceil(np.log2(max(24 * points.shape[1], 8 * marginal.batch, 128))))
    marginal.tolerance = ROUGH_TOLERANCE
    sampler = Sampler(marginal.log_posterior, Mixture.fit(points, np.full(len(points), 1 / len(points)), rng), rng)
    if not (sample := sampler.extend(size)).effective_size >= FAR * size:
        mode = find_mode(Marginal(model).log_posterior, np.median(points, axis=0), coordinates.units)
        sampler = Sampler(marginal.log_posterior, Mixture.around(mode), rng)
        sample = sampler.extend(size)
    while sample.log_evidence[1] > WANTED_ERROR and len(sample.points) < MOST_POINTS:
        sample = sampler.extend(min(len(sample.points), 4096))
    return Integral(marginal, sample, rng)


@dataclass(frozen=True, eq=False)
class Evidence:
    fit: Fit
    seed: int

    def stream(self, *purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, *purpose])

    @cached_property
    def whole(self) -> Integral:
        return _integrate(self.fit.model, self.fit.draws.theta, self.stream(1))

    def without(self, dropped: Mapping[Response, Ints]) -> Integral | None:
        """None if the other observations leave the posterior improper."""
        reduced = without(self.fit.model, dropped)
        first = (int(rows[0]) + 1 if len(rows) else 0 for rows in dropped.values())
        return _integrate(reduced, self.fit.draws.theta, self.stream(2, *first)) if reduced else None
