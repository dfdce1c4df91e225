"""A monotone map of each coordinate that turns normal tails into exponential ones.

The log of an sd that may be zero, or the logit of a correlation that may be one, has an exponential tail. A
multivariate t covers that badly, since it goes far in one coordinate only when it goes far in all.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special as sf

from fishmodel.arrays import Floats

MIDDLE, FAR = 0.7, 2.5  # the normal scores whose quantiles set the slope, and the bends
LEAST_BEND = 0.08


@dataclass(frozen=True)
class Warp:
    """x = centre + slope (z + bend z |z|), with one bend below the centre and another above it."""

    centre: Floats
    slope: Floats
    bends: Floats  # (2, dimensions)

    @classmethod
    def straight(cls, size: int) -> Warp:
        return cls(np.zeros(size), np.ones(size), np.zeros((2, size)))

    @classmethod
    def fit(cls, points: Floats, weights: Floats) -> Warp:
        levels = sf.ndtr([-FAR, -MIDDLE, 0, MIDDLE, FAR])
        low, left, centre, right, high = np.quantile(points, levels, axis=0, weights=weights, method="inverted_cdf")
        slope = np.where(right > left, (right - left) / (2 * MIDDLE), points.std(axis=0))
        bends = (np.array([centre - low, high - centre]) / slope - FAR) / FAR**2
        return cls(centre, slope, np.clip(bends, 0, 1) + LEAST_BEND)

    def _bent(self, values: Floats) -> Floats:
        return np.asarray(np.where(values < 0, -self.bends[0], self.bends[1]) * values)

    def apply(self, scores: Floats) -> Floats:
        return np.asarray(self.centre + self.slope * scores * (1 + self._bent(scores)))

    def invert(self, points: Floats) -> tuple[Floats, Floats]:
        """The scores, and the log of the determinant of their derivative."""
        scaled = (points - self.centre) / self.slope
        stretch = np.sqrt(1 + 4 * self._bent(scaled))
        return 2 * scaled / (1 + stretch), -np.log(stretch).sum(axis=1) - np.log(self.slope).sum()
