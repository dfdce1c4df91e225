"""How much work a fit is given. Work is counted, never timed, so that a seed fixes the result."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fishmodel.backends.settings import Settings
from fishmodel.dsl.spec import FitSpec
from fishmodel.numerics.marginal import Marginal

MIN_ESS = 100  # the points are quasi-random, so their means are closer than those of as many random draws
AIM = 1.05 * MIN_ESS
SECONDS = 0.4  # what is spent beyond need
CHEAP = 2e-4  # the seconds of an evaluation that is not worth a table
NEWTON_STEPS = 6
MOST_POINTS = 2**18


@dataclass(frozen=True)
class Effort:
    settings: Settings
    cost: float  # of one evaluation of the marginal density
    dimensions: int
    usual: int  # the default number of draws
    informed: bool = False  # whether the first proposal is better than a few points could make it

    @classmethod
    def of(cls, marginal: Marginal, asked: FitSpec, tabulable: bool) -> Effort:
        factorising, stepping = marginal.costs
        cost = 1.5 * factorising + NEWTON_STEPS * stepping if marginal.others else factorising + stepping
        usual = Settings(draws=1000 if tabulable or cost < 5 * CHEAP else 250)
        return cls(usual.given(asked), cost, len(marginal.coordinates.free), usual.chains * usual.draws)

    @property
    def draws(self) -> int:
        return self.settings.chains * self.settings.draws

    @property
    def scale(self) -> float:
        """Asking for more draws buys more work in proportion."""
        return max(self.draws / self.usual, 1)

    @property
    def affordable(self) -> int:
        """A number of evaluations."""
        return int(SECONDS / self.cost * self.scale)

    @property
    def wanted(self) -> float:
        """The effective size to aim for."""
        return max(min(self.draws / 3, self.affordable / 2), AIM * self.scale)

    @property
    def budget(self) -> tuple[int, float, int]:
        """The first round's points, the effective size wanted, and the most points."""
        first = 2 ** int(np.log2(np.clip(self.wanted / 2, max(64, 16 * self.dimensions), 1024)))
        most = max(8 * self.wanted, 200 * self.dimensions, min(25 * self.affordable, 50 * self.wanted))
        return int(2 * self.wanted) if self.informed else first, self.wanted, int(min(most, MOST_POINTS))
