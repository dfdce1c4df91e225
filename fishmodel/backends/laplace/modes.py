"""The search for the posterior's modes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special as sf

from fishmodel.arrays import Floats
from fishmodel.backends.laplace.effort import Effort
from fishmodel.numerics.coordinates import Coordinates, LogDensity
from fishmodel.numerics.marginal import Marginal
from fishmodel.numerics.mode import Normal, find_mode

TOLERANCE = 0.3  # in sds; the importance sampler mends the rest
NEAR = 2.5  # a climb that comes within this many sds of a known mode is bound for it
PROMISING = 12.0  # a start this near the top in log density may be climbed whatever that costs
RANDOM_STARTS, MOST_CLIMBS = 4, 6
VALLEY = 1.0  # the dip in log density that sets two modes apart
NEGLIGIBLE = 1e-3


@dataclass(frozen=True)
class Mode:
    normal: Normal
    height: float

    @property
    def log_mass(self) -> float:
        return float(self.height + np.linalg.slogdet(self.normal.covariance)[1] / 2)

    def distance(self, points: Floats) -> Floats:
        return np.asarray(np.linalg.norm(self.normal.standard(points), axis=1))


def shares(modes: list[Mode]) -> Floats:
    return np.asarray(sf.softmax([mode.log_mass for mode in modes]))


def _prior_medians(coordinates: Coordinates) -> Floats:
    medians = [np.nan if each.flat else each.prior_quantile(np.array(0.5)) for each in coordinates.free]
    points = coordinates.unconstrain(coordinates.complete(np.array([medians])))[0]
    return np.where(np.isfinite(points), points, coordinates.start)


def _starts(coordinates: Coordinates, first: Normal, rng: np.random.Generator, scattered: int) -> Floats:
    """A second mode tends to lie where one parameter gives in to its prior, or two parameters change places."""
    size = len(first.mean)
    yielding = np.where(np.eye(size, dtype=bool), _prior_medians(coordinates), first.mean)
    offsets = 1.5 * coordinates.units * rng.standard_normal((scattered // 2, size))
    return np.vstack([yielding, first.mean + offsets, first.mean - offsets])


def _promising(density: LogDensity, mode: Mode, start: Floats, height: float) -> bool:
    """Whether a start is high, and not just on the mode's own slope."""
    if height < mode.height - PROMISING:
        return False
    return not (np.diff(density(np.linspace(start, mode.normal.mean, 4)[1:-1]), prepend=height) > 0).all()


def find_modes(marginal: Marginal, effort: Effort, rng: np.random.Generator) -> list[Mode]:
    """Those that hold some of the posterior, the weightiest first."""
    coordinates, density, modes = marginal.coordinates, marginal.log_posterior, list[Mode]()

    def known(point: Floats) -> bool:
        return any(mode.distance(point[None])[0] < NEAR for mode in modes)

    def climb(start: Floats) -> None:
        normal = find_mode(density, start, coordinates.units, TOLERANCE, known)
        if known(normal.mean):
            return
        found = Mode(normal, float(density(normal.mean[None])[0]))
        for place, mode in enumerate(modes):
            between = density(np.linspace(mode.normal.mean, normal.mean, 7)[1:-1])
            if between.min() > min(mode.height, found.height) - VALLEY:
                modes[place] = max(mode, found, key=lambda each: each.height)
                return
        modes.append(found)

    climb(coordinates.start)
    if not effort.dimensions:
        return modes
    climbs = min(effort.affordable // (40 * (effort.dimensions + 2)), MOST_CLIMBS)
    starts = _starts(coordinates, modes[0].normal, rng, RANDOM_STARTS if climbs else 0)
    starts = starts[modes[0].distance(starts) > 2 * NEAR]
    heights = density(starts) if len(starts) else np.zeros(0)
    for rank, place in enumerate(np.argsort(-heights)[: min(MOST_CLIMBS, np.isfinite(heights).sum())]):
        if rank < climbs or _promising(density, modes[0], starts[place], heights[place]):
            climb(starts[place])
    kept = (mode for mode, share in zip(modes, shares(modes), strict=True) if not share < NEGLIGIBLE)
    return sorted(kept, key=lambda mode: -mode.log_mass)
