"""A quick approximate fit in NumPy, which gives the engines their starting values, coordinates, metric and tables."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fishmodel.arrays import Floats
from fishmodel.model import Model
from fishmodel.model.model import independent_parts
from fishmodel.model.parameters import Theta
from fishmodel.numerics.bending import Bend
from fishmodel.numerics.importance import Mixture, Sampler, Weighted
from fishmodel.numerics.marginal import Marginal
from fishmodel.numerics.mode import Normal, find_mode
from fishmodel.plan import Collapsed, Plan
from fishmodel.plan.tabulated import Tabulated, tabulate

SLICE_WIDTH = 5.0  # in sds. JAGS steps by 1 until it adapts, after 50 iterations, to a width that mixes worse
FEWEST_EFFECTIVE = 25  # a poorer sample says less than the curvature at the mode


@dataclass(frozen=True)
class Pilot:
    """The coordinates are about bend(z), where z is normal with no mean and this `correlation`."""

    marginal: Marginal
    bend: Bend
    correlation: Floats
    tabulated: Tabulated | None = None

    @property
    def mixing(self) -> Floats:
        """z from the nodes that JAGS samples."""
        return SLICE_WIDTH * np.linalg.cholesky(self.correlation)

    def _theta(self, standard: Floats) -> Theta:
        return self.marginal.coordinates.constrain(self.bend(standard))[0]

    @property
    def centre(self) -> Theta:
        return self._theta(np.zeros((1, len(self.correlation))))

    def starts(self, rng: np.random.Generator, chains: int) -> Theta:
        """Spread somewhat wider than the posterior, so that R-hat can see chains that disagree."""
        scattered = Normal(np.zeros(len(self.correlation)), self.correlation).scatter(rng, chains)
        return self._theta(np.clip(1.5 * scattered, -2, 2))


def _from(marginal: Marginal, mode: Normal, sample: Weighted | None, tabulated: Tabulated | None = None) -> Pilot:
    bend, correlation = Bend.straight(mode), mode.covariance / np.outer(mode.sd, mode.sd)
    if sample and len(mode.mean) and sample.effective_size > FEWEST_EFFECTIVE:
        bend = Bend.fit(sample.points, sample.tempered)
        found = Weighted(bend.inverse(sample.points), sample.log_weights).moments
        trust = sample.effective_size / (sample.effective_size + 4 * len(mode.mean))
        correlation = trust * found.covariance / np.outer(found.sd, found.sd) + (1 - trust) * correlation
    return Pilot(marginal, bend, (correlation + correlation.T) / 2, tabulated)


def _mode(marginal: Marginal) -> Normal:
    return find_mode(marginal.log_posterior, marginal.coordinates.start, marginal.coordinates.units)


def _untabulated(model: Model, bent: bool) -> Pilot:
    mode = _mode(marginal := Marginal(model))
    if not (bent and (size := len(mode.mean))):  # only starting values are needed
        return _from(marginal, mode, None)
    sampler = Sampler(marginal.log_posterior, Mixture.around(mode), np.random.default_rng(0))
    return _from(marginal, mode, sampler.run(min(32 * size, 256), 60 + 25 * size, min(128 * size, 2048)))


def run_pilot(plan: Plan, strictness: float = 1.0) -> Pilot:
    """It has its own fixed seed: the same model always gives the same data."""
    model, parts = plan.model, independent_parts(plan.model)
    if isinstance(plan, Collapsed) and plan.tables:
        mode = _mode(marginal := Marginal(model))
        tabulated, sample = tabulate(plan, mode, strictness)
        return _from(marginal, mode, sample, tabulated)
    if len(parts) == 1:
        return _untabulated(model, plan.fast)
    terms, correlation = np.zeros((len(model.free), 4)), np.zeros((len(model.free),) * 2)
    for part in parts:
        own, places = _untabulated(part, plan.fast), np.array([model.free.index(each) for each in part.free], int)
        terms[places], correlation[np.ix_(places, places)] = own.bend.terms, own.correlation
    return Pilot(Marginal(model), Bend(terms), correlation)
