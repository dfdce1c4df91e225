"""Empirical variograms, and models fitted to them with gstat's default bins and weights."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations_with_replacement, product

import numpy as np

from fishmodel.arrays import Floats, Ints
from fishmodel.spatial.covariance import SHAPES

MAX_PAIRS = 2_500_000
BINS = 15
FEWEST_BINS = 5
DIRECTIONS = (0, 45, 90, 135)  # degrees clockwise from the y axis
LONGEST_RANGE = 4  # in longest lags; the data say nothing about a range beyond


@dataclass(frozen=True)
class Variogram:
    """One entry for each bin that holds pairs."""

    distance: Floats  # the mean over its pairs
    semivariance: Floats
    pairs: Ints


@dataclass(frozen=True)
class Pairs:
    distance: Floats
    bearing: Floats
    semivariance: Floats
    cutoff: float  # a third of the diagonal of the sites' bounding box
    available: int  # more than len(distance) when the pairs are a sample

    def variogram(self, direction: float | None = None) -> Variogram:
        """Over all bearings, or those within 22.5 degrees of `direction`."""
        keep = self.distance <= self.cutoff
        if direction is not None:
            keep &= (self.distance > 0) & ((self.bearing - direction + 22.5) % 180 < 45)
        bins = np.clip(np.ceil(self.distance[keep] / self.cutoff * BINS).astype(int) - 1, 0, BINS - 1)
        counts, distance, semivariance = (
            np.bincount(bins, weights) for weights in (None, self.distance[keep], self.semivariance[keep])
        )
        full = counts > 0
        return Variogram(distance[full] / counts[full], semivariance[full] / counts[full], counts[full])


def site_pairs(sites: Floats, values: Floats, rng: np.random.Generator) -> Pairs:
    """Every pair of rows, or MAX_PAIRS drawn at random where there are more."""
    n = len(sites)
    available = n * (n - 1) // 2
    if available <= MAX_PAIRS:
        first, second = np.triu_indices(n, 1)
    else:
        first = rng.integers(n, size=MAX_PAIRS)
        second = (first + rng.integers(1, n, size=MAX_PAIRS)) % n
    dx, dy = (sites[first] - sites[second]).T
    cutoff = float(np.linalg.norm(np.ptp(sites, axis=0))) / 3
    semivariance = (values[first] - values[second]) ** 2 / 2
    return Pairs(np.hypot(dx, dy), np.degrees(np.arctan2(dx, dy)), semivariance, cutoff, available)


@dataclass(frozen=True)
class VariogramModel:
    """nugget + sum of sill (1 - correlation(distance / range)), over one or two structures."""

    shapes: tuple[str, ...]
    nugget: float
    sills: tuple[float, ...]
    ranges: tuple[float, ...]
    misfit: float  # the weighted mean squared residual, relative to the mean semivariance squared
    aicc: float
    levels_off: bool  # False when a range ran to its upper limit

    @property
    def name(self) -> str:
        return " + ".join(self.shapes)

    def semivariance(self, distance: Floats) -> Floats:
        return np.asarray(_design(self.shapes, np.array(self.ranges), distance) @ (self.nugget, *self.sills))

    def practical_range(self) -> float:
        """The distance at which the structures' joint correlation falls to 0.05."""
        distance = np.linspace(0, 1.5 * max(self.ranges), 3001)
        return float(np.interp(self.nugget + 0.95 * sum(self.sills), self.semivariance(distance), distance))


def fit_variograms(empirical: Variogram) -> list[VariogramModel]:
    """Every shape and sum of two that the bins can support, best first by AICc."""
    bins = np.count_nonzero(empirical.distance)
    sizes = [size for size in (1, 2) if bins >= FEWEST_BINS + 2 * (size - 1) and empirical.semivariance.any()]
    choices = [shapes for size in sizes for shapes in combinations_with_replacement(SHAPES, size)]
    return sorted((fit_variogram(empirical, shapes) for shapes in choices), key=lambda model: model.aicc)


def fit_variogram(empirical: Variogram, shapes: tuple[str, ...]) -> VariogramModel:
    """Least squares with weights pairs / distance^2: a search over the ranges, given which the rest is linear."""
    from scipy.optimize import minimize, nnls

    apart = empirical.distance > 0
    distance, unit = empirical.distance[apart], float(empirical.semivariance.mean())
    # Repeated sites pull the first bin's mean distance towards 0, where its weight would swamp the rest.
    root = np.sqrt(empirical.pairs[apart]) / np.maximum(distance, distance.max() / (4 * BINS))
    root /= np.linalg.norm(root)
    target = root * empirical.semivariance[apart] / unit

    def solve(log_ranges: Floats) -> tuple[Floats, float]:
        variances, residual = nnls(root[:, None] * _design(shapes, np.exp(log_ranges), distance), target)
        return variances * unit, residual**2

    def misfit_at(log_ranges: Floats) -> float:
        return solve(log_ranges)[1]

    def descend(start: Floats) -> Floats:
        options = {"initial_simplex": start + 0.1 * np.eye(len(start) + 1, len(start), -1), "xatol": 1e-5}
        bounds = [(low, high)] * len(start)
        return np.asarray(minimize(misfit_at, start, method="Nelder-Mead", bounds=bounds, options=options).x)

    low, high = np.log([distance.min(), LONGEST_RANGE * distance.max()])
    grid = np.array(list(product(np.linspace(low, high, 18)[1:-1], repeat=len(shapes))))
    # Either structure of two may be the longer one, and each order has its own minimum.
    halves = [grid[grid[:, 0] <= grid[:, -1]], grid[grid[:, 0] > grid[:, -1]]]
    starts = [min(half, key=misfit_at) for half in halves if len(half)]
    best = min(map(descend, starts), key=misfit_at)
    (nugget, *sills), misfit = solve(best)
    n, k = len(distance), 1 + 2 * len(shapes)
    aicc = n * np.log(max(misfit, 1e-300)) + 2 * k * n / (n - k - 1)
    levels_off = not np.any((best > high - 0.01) & (np.array(sills) > 0))
    ranges = tuple(np.exp(best).tolist())
    return VariogramModel(shapes, float(nugget), tuple(map(float, sills)), ranges, misfit, float(aicc), levels_off)


def _design(shapes: tuple[str, ...], ranges: Floats, distance: Floats) -> Floats:
    rising = [1 - SHAPES[shape].correlation(distance / reach) for shape, reach in zip(shapes, ranges, strict=True)]
    return np.column_stack([np.ones_like(distance), *rising])
