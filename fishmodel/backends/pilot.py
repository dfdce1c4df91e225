"""A quick approximate fit in NumPy, which gives the engines their starting values, metric, scales and tables."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fishmodel.model.parameters import Theta
from fishmodel.numerics.importance import Mixture, Sampler
from fishmodel.numerics.marginal import Marginal
from fishmodel.numerics.mode import Normal, find_mode
from fishmodel.plan import Collapsed, Plan
from fishmodel.plan.tabulated import Tabulated, tabulate


@dataclass(frozen=True)
class Pilot:
    marginal: Marginal
    normal: Normal  # of the coordinates
    tabulated: Tabulated | None

    @property
    def centre(self) -> Theta:
        return self.marginal.coordinates.constrain(self.normal.mean[None])[0]

    def starts(self, rng: np.random.Generator, chains: int) -> Theta:
        """Spread somewhat wider than the posterior, so that R-hat can see chains that disagree."""
        offsets = np.clip(
            1.5 * (self.normal.scatter(rng, chains) - self.normal.mean), -2 * self.normal.sd, 2 * self.normal.sd
        )
        return self.marginal.coordinates.constrain(self.normal.mean + offsets)[0]


def run_pilot(plan: Plan, strictness: float = 1.0) -> Pilot:
    """It has its own fixed seed: the same model always gives the same data."""
    marginal = Marginal(plan.model)
    coordinates = marginal.coordinates
    mode = find_mode(marginal.log_posterior, coordinates.start, coordinates.units)
    if isinstance(plan, Collapsed) and plan.tables:
        tabulated, sample = tabulate(plan, mode, strictness)
        return Pilot(marginal, sample.moments, tabulated)
    if isinstance(plan, Collapsed) and len(mode.mean):
        # The curvature at the mode understates a skewed posterior's spread.
        sample = Sampler(marginal.log_posterior, Mixture.around(mode), np.random.default_rng(0)).run(256, 400, 1024)
        trust = sample.effective_size / (sample.effective_size + 2 * len(mode.mean))
        mode = Normal(mode.mean, trust * sample.moments.covariance + (1 - trust) * mode.covariance)
    return Pilot(marginal, mode, None)
