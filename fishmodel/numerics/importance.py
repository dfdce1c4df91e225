"""Adaptive importance sampling: a mixture of Student t proposals, refitted to all the weighted points so far."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special as sf

from fishmodel.arrays import Floats, Ints
from fishmodel.numerics.coordinates import LogDensity
from fishmodel.numerics.mode import Normal

DEGREES = 8.0
MAX_COMPONENTS = 6


@dataclass(frozen=True)
class Mixture:
    shares: Floats
    centres: Floats  # (components, dimensions)
    roots: Floats  # (components, dimensions, dimensions)

    @classmethod
    def around(cls, normal: Normal) -> Mixture:
        return cls(np.ones(1), normal.mean[None], np.linalg.cholesky(normal.covariance)[None])

    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        """Scrambled Sobol points, whose averages settle faster than random ones'."""
        from scipy.stats import qmc

        sobol = qmc.Sobol(self.centres.shape[1] + 2, rng=rng).random_base2(int(np.ceil(np.log2(size))))[:size]
        uniform = sobol + 2.0**-31
        which = np.minimum(np.searchsorted(np.cumsum(self.shares), uniform[:, 0]), len(self.shares) - 1)
        points = sf.ndtri(uniform[:, 2:]) * np.sqrt(DEGREES / 2 / sf.gammaincinv(DEGREES / 2, uniform[:, 1:2]))
        for component, (centre, root) in enumerate(zip(self.centres, self.roots, strict=True)):
            points[which == component] = centre + points[which == component] @ root.T
        return np.asarray(points)

    def _parts(self, points: Floats) -> Floats:
        """(components, points): log of share times density."""
        size = points.shape[1]
        distance = np.sum(((points - self.centres[:, None]) @ np.linalg.inv(self.roots).mT) ** 2, axis=2)
        constant = sf.gammaln((DEGREES + size) / 2) - sf.gammaln(DEGREES / 2) - size / 2 * np.log(DEGREES * np.pi)
        constant += np.log(self.shares) - np.linalg.slogdet(self.roots)[1]
        return np.asarray(constant[:, None] - (DEGREES + size) / 2 * np.log1p(distance / DEGREES))

    def log_density(self, points: Floats) -> Floats:
        return np.asarray(np.logaddexp.reduce(self._parts(points), axis=0))

    @classmethod
    def fit(cls, points: Floats, weights: Floats, rng: np.random.Generator, fallback: Floats | None = None) -> Mixture:
        """Weighted EM, with as many components as the effective size can support, shrunk to the whole's shape."""
        size, effective = points.shape[1], 1 / np.sum(weights**2)
        centred = points - weights @ points
        whole = (centred.T * weights) @ centred
        if fallback is not None:
            whole = (effective * whole + size * fallback) / (effective + size)
        components = int(np.clip(effective // (30 * max(size, 1)), 1, MAX_COMPONENTS if size else 1))
        if components == 1:
            return cls.around(Normal(weights @ points, 0.9 * whole))
        seeds = points[rng.choice(len(points), components, replace=False, p=weights)]
        roots = np.repeat(np.linalg.cholesky(whole)[None], components, axis=0)
        mixture = cls(np.full(components, 1 / components), seeds, roots)
        for _ in range(12):
            owned = sf.softmax(mixture._parts(points), axis=0) * weights
            shares = owned.sum(axis=1) + 1e-12
            centres = owned @ points / shares[:, None]
            apart = points - centres[:, None]
            scatter = effective * (apart.mT * owned[:, None]) @ apart + size * whole
            covariances = scatter / (effective * shares + size)[:, None, None]
            mixture = cls(shares / shares.sum(), centres, np.linalg.cholesky(0.9 * covariances))
        return mixture


@dataclass(frozen=True)
class Weighted:
    points: Floats
    log_weights: Floats  # log density less log proposal

    @cached_property
    def weights(self) -> Floats:
        return np.asarray(sf.softmax(self.log_weights))

    @property
    def effective_size(self) -> float:
        return float(1 / np.sum(self.weights**2))

    @property
    def log_evidence(self) -> tuple[float, float]:
        """The log of the density's integral, and its standard error."""
        size = len(self.points)
        error = np.sqrt(max(1 / self.effective_size - 1 / size, 0))
        return float(sf.logsumexp(self.log_weights) - np.log(size)), float(error)

    @cached_property
    def tempered(self) -> Floats:
        """The weights with the largest few cut down, so that no handful of points decides a proposal's shape."""
        finite = np.sort(self.log_weights[np.isfinite(self.log_weights)])
        cap = finite[
            -min(len(finite), max(int(np.sqrt(len(finite)) / 2), 2 * self.points.shape[1]), 1 + len(finite) // 8)
        ]
        return np.asarray(sf.softmax(np.minimum(self.log_weights, cap)))

    @property
    def moments(self) -> Normal:
        centred = self.points - self.tempered @ self.points
        return Normal(self.tempered @ self.points, (centred.T * self.tempered) @ centred)

    def resample(self, rng: np.random.Generator, size: int) -> Ints:
        """Systematic resampling, in the order of the points."""
        ticks = (rng.uniform() + np.arange(size)) / size
        return np.minimum(np.searchsorted(np.cumsum(self.weights), ticks), len(self.points) - 1)


class Sampler:
    """Each round draws from a new proposal; every point is weighted against the blend of all the proposals."""

    def __init__(self, log_density: LogDensity, first: Mixture, rng: np.random.Generator) -> None:
        self._log_density, self._rng, self._next = log_density, rng, first
        self._rounds: list[tuple[Mixture, int]] = []
        self._points = np.zeros((0, first.centres.shape[1]))
        self._values, self._blend = np.zeros(0), np.zeros(0)

    @property
    def weighted(self) -> Weighted:
        return Weighted(self._points, self._values - self._blend + np.log(len(self._points)))

    def extend(self, size: int) -> Weighted:
        if self._rounds:
            root = self._next.roots[np.argmax(self._next.shares)]
            self._next = Mixture.fit(self._points, self.weighted.tempered, self._rng, root @ root.T)
        points = self._next.draw(self._rng, size)
        self._rounds.append((self._next, size))
        fresh = np.logaddexp.reduce([np.log(n) + each.log_density(points) for each, n in self._rounds], axis=0)
        self._blend = np.r_[np.logaddexp(self._blend, np.log(size) + self._next.log_density(self._points)), fresh]
        self._points, self._values = np.vstack([self._points, points]), np.r_[self._values, self._log_density(points)]
        return self.weighted

    def run(self, first: int, wanted: float, most: int) -> Weighted:
        """Doubles the sample until its effective size is `wanted`, or it has `most` points."""
        found = self.extend(first)
        while found.effective_size < wanted and (size := len(found.points)) < most:
            found = self.extend(min(size, most - size, 8192))
        return found
