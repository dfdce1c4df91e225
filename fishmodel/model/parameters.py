"""Scalar parameters and their priors."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fishmodel.arrays import Floats
from fishmodel.dsl.spec import Name
from fishmodel.dsl.syntax import dotted
from fishmodel.model.distributions import DISTRIBUTIONS

Theta = Mapping[Name, Floats]  # each parameter's draws
Interval = tuple[float, float]

REAL: Interval = (-np.inf, np.inf)
POSITIVE: Interval = (0.0, np.inf)
CORRELATION: Interval = (-1.0, 1.0)

# A prior on a scale is a prior on sd ** power.
POWERS = {"sd": 1, "variance": 2, "precision": -2}


@dataclass(frozen=True)
class Prior:
    distribution: str  # one of DISTRIBUTIONS, "flat" or "fixed"
    arguments: tuple[float, ...] = ()
    scale: str = "sd"
    default: bool = False
    written: str = ""  # how the user wrote it, where that is another name for the same distribution

    def __str__(self) -> str:
        text = self.distribution
        if self.arguments:
            text += "(" + ", ".join(f"{value:.5g}" for value in self.arguments) + ")"
        return self.written or (text if self.scale == "sd" else f"{self.scale}({text})")


@dataclass(frozen=True)
class Parameter:
    """`kind` is coef, sd, sigma, cor, rho, range, or a family's own name. `guess` is where searches start."""

    name: Name
    kind: str
    support: Interval
    prior: Prior
    guess: float
    unit: float = 1.0  # a typical change, for a parameter without bounds

    def __str__(self) -> str:
        return dotted(self.name)

    @property
    def fixed(self) -> bool:
        return self.prior.distribution == "fixed"

    @property
    def flat(self) -> bool:
        return self.prior.distribution == "flat"

    def _power(self, values: Floats | Interval, inverse: bool = False) -> Floats:
        power = POWERS[self.prior.scale]
        with np.errstate(divide="ignore"):
            return np.asarray(np.asarray(values, float) ** (1 / power if inverse else power))

    @cached_property
    def prior_bounds(self) -> Interval:
        """Where the prior has mass, on the scale that it is stated on."""
        prior = self.prior
        lower, upper = np.sort(self._power(self.support))
        if prior.distribution in DISTRIBUTIONS:
            own = prior.arguments if prior.distribution == "uniform" else DISTRIBUTIONS[prior.distribution].support
            lower, upper = max(lower, own[0]), min(upper, own[1])
        return float(lower), float(upper)

    @cached_property
    def bounds(self) -> Interval:
        lower, upper = np.sort(self._power(self.prior_bounds, inverse=True))
        return float(lower), float(upper)

    @cached_property
    def _probabilities(self) -> Floats:
        with np.errstate(divide="ignore"):
            return DISTRIBUTIONS[self.prior.distribution].cdf(np.array(self.prior_bounds), *self.prior.arguments)

    @property
    def mass(self) -> float:
        """The share of the prior's distribution that truncation keeps."""
        return 1.0 if self.flat or self.fixed else float(np.diff(self._probabilities)[0])

    def log_prior(self, values: Floats) -> Floats:
        if self.fixed:
            return np.zeros(np.shape(values))
        power = POWERS[self.prior.scale]
        density = np.zeros(np.shape(values)) if power == 1 else np.log(abs(power)) + (power - 1) * np.log(values)
        if not self.flat:
            distribution = DISTRIBUTIONS[self.prior.distribution]
            density = density + distribution.log_density(self._power(values), *self.prior.arguments) - np.log(self.mass)
        return np.where((values >= self.bounds[0]) & (values <= self.bounds[1]), density, -np.inf)

    def prior_quantile(self, probabilities: Floats) -> Floats:
        if self.fixed:
            return np.full(np.shape(probabilities), self.prior.arguments[0])
        upward = probabilities if POWERS[self.prior.scale] > 0 else 1 - probabilities
        kept = self._probabilities[0] + upward * self.mass
        return self._power(DISTRIBUTIONS[self.prior.distribution].quantile(kept, *self.prior.arguments), inverse=True)


def columns(theta: Theta, parameters: tuple[Parameter, ...]) -> Floats:
    """(draws, parameters)"""
    return np.stack([theta[parameter.name] for parameter in parameters], axis=1)
