"""Adaptive importance sampling: a warped mixture of Student t proposals, refitted to all the weighted points so far."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special as sf

from fishmodel.arrays import Floats, Ints
from fishmodel.errors import FishmodelError
from fishmodel.numerics import arviz
from fishmodel.numerics.coordinates import LogDensity
from fishmodel.numerics.mode import Normal
from fishmodel.numerics.warp import Warp

DEGREES = 10.0
WIDE, WIDE_SHARE = 1.3, 0.15  # one wide component covers what the others have not seen
MAX_K, FEWEST_FOR_K = 0.7, 30
LIGHT = 4.0  # weights within this factor of their mean do no harm, whatever the shape of their tail
MAX_COMPONENTS = 6
FEWEST_FOR_RAW = 500  # points


@dataclass(frozen=True)
class Mixture:
    shares: Floats
    centres: Floats  # (components, dimensions)
    roots: Floats  # (components, dimensions, dimensions)
    warp: Warp  # from the components' coordinates to the density's

    @classmethod
    def around(cls, *normals: Normal) -> Mixture:
        centres, roots = np.array([n.mean for n in normals]), np.linalg.cholesky([n.covariance for n in normals])
        return cls(np.full(len(normals), 1 / len(normals)), centres, roots, Warp.straight(centres.shape[1]))

    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        """Scrambled Sobol points, whose averages settle faster than random ones'."""
        from scipy.stats import qmc

        sobol = qmc.Sobol(self.centres.shape[1] + 2, rng=rng).random_base2(int(np.ceil(np.log2(size))))[:size]
        uniform = sobol + 2.0**-31
        which = np.minimum(np.searchsorted(np.cumsum(self.shares), uniform[:, 0]), len(self.shares) - 1)
        points = sf.ndtri(uniform[:, 2:]) * np.sqrt(DEGREES / 2 / sf.gammaincinv(DEGREES / 2, uniform[:, 1:2]))
        for component, (centre, root) in enumerate(zip(self.centres, self.roots, strict=True)):
            points[which == component] = centre + points[which == component] @ root.T
        return self.warp.apply(points)

    def _parts(self, points: Floats) -> Floats:
        """(components, points): log of share times density."""
        size = points.shape[1]
        standard = (points - self.centres[:, None]) @ np.linalg.inv(self.roots).mT
        distance = np.einsum("cpd,cpd->cp", standard, standard)
        constant = sf.gammaln((DEGREES + size) / 2) - sf.gammaln(DEGREES / 2) - size / 2 * np.log(DEGREES * np.pi)
        constant += np.log(self.shares) - np.linalg.slogdet(self.roots)[1]
        return np.asarray(constant[:, None] - (DEGREES + size) / 2 * np.log1p(distance / DEGREES))

    def log_density(self, points: Floats) -> Floats:
        scores, jacobian = self.warp.invert(points)
        parts = self._parts(scores)
        top = parts.max(axis=0)
        return np.asarray(top + np.log(np.exp(parts - top).sum(axis=0)) + jacobian)

    @classmethod
    def fit(cls, points: Floats, weights: Floats, rng: np.random.Generator, warp: Warp | None = None) -> Mixture:
        """Weighted EM, with as many components as the effective size can support, shrunk to the whole's shape."""
        size, effective, warp = points.shape[1], 1 / np.sum(weights**2), warp or Warp.fit(points, weights)
        scores = warp.invert(points)[0]
        centred = scores - weights @ scores
        whole = (effective * (centred.T * weights) @ centred + np.eye(size)) / (effective + 1)
        components = int(np.clip(effective // (30 * size), 1, MAX_COMPONENTS))
        seeds = scores[rng.choice(len(scores), components, replace=False, p=weights)]
        roots = np.repeat(np.linalg.cholesky(whole)[None], components, axis=0)
        mixture = cls(np.full(components, 1 / components), seeds, roots, warp)
        for _ in range(1 if components == 1 else 10):
            owned = sf.softmax(mixture._parts(scores), axis=0) * weights
            shares = owned.sum(axis=1) + 1e-12
            centres = owned @ scores / shares[:, None]
            apart = scores - centres[:, None]
            scatter = effective * (apart.mT * owned[:, None]) @ apart + size * whole
            covariances = scatter / (effective * shares + size)[:, None, None]
            mixture = cls(shares / shares.sum(), centres, np.linalg.cholesky(0.9 * covariances), warp)
        if components == 1:
            return mixture
        shares, centres = np.r_[(1 - WIDE_SHARE) * mixture.shares, WIDE_SHARE], np.vstack([centres, weights @ scores])
        return cls(shares, centres, np.concatenate([mixture.roots, [WIDE * np.linalg.cholesky(whole)]]), warp)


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

    @cached_property
    def _pareto(self) -> tuple[Floats, float]:
        finite, smoothed = np.isfinite(self.log_weights), self.log_weights.copy()
        if finite.sum() < FEWEST_FOR_K or np.ptp(smoothed[finite]) < 1e-6:
            return smoothed, 0.0 if finite.all() else np.inf
        smoothed[finite], k = arviz.smooth(smoothed[finite])
        return smoothed, float(k)

    @property
    def pareto_k(self) -> float:
        """The shape of the weights' upper tail; above 0.7 a weighted mean settles too slowly to be trusted."""
        return self._pareto[1]

    @property
    def smoothed(self) -> Weighted:
        """With the largest weights replaced by the quantiles of that tail. Its `log_evidence` means nothing."""
        return Weighted(self.points, self._pareto[0])

    @property
    def heavy(self) -> bool:
        return bool(self.weights.max() * len(self.weights) > LIGHT and not self.pareto_k <= MAX_K)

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

    def _warp(self, tempered: Floats) -> Warp:
        """Tempering cuts down just the points that show a long tail, so the bends heed the raw weights too."""
        warp = Warp.fit(self._points, tempered)
        if len(self._points) < FEWEST_FOR_RAW:
            return warp
        raw = Warp.fit(self._points, (tempered + self.weighted.weights) / 2)
        return replace(warp, bends=np.maximum(warp.bends, raw.bends))

    def extend(self, size: int) -> Weighted:
        dimensions = self._points.shape[1]
        if self._rounds and dimensions and 1 / np.sum((weights := self.weighted.tempered) ** 2) > 1.5 * dimensions:
            self._next = Mixture.fit(self._points, weights, self._rng, self._warp(weights))
        points = self._next.draw(self._rng, size)
        self._rounds.append((self._next, size))
        fresh = np.logaddexp.reduce([np.log(n) + each.log_density(points) for each, n in self._rounds], axis=0)
        self._blend = np.r_[np.logaddexp(self._blend, np.log(size) + self._next.log_density(self._points)), fresh]
        self._points, self._values = np.vstack([self._points, points]), np.r_[self._values, self._log_density(points)]
        if not np.isfinite(self._values).any():
            raise FishmodelError("the model's density is not finite near its mode; check the priors and the data")
        return self.weighted

    def run(self, first: int, wanted: float, most: int, smoothed: bool = False) -> Weighted:
        """Grows the sample until its effective size is `wanted`, or it has `most` points.

        If its weights are going to be `smoothed`, their size counts, and their tail must not be heavy.
        """
        found = self.extend(first)
        while (size := len(found.points)) < most:
            lacking = 1.1 * size * (wanted / (found.smoothed if smoothed else found).effective_size - 1)
            if lacking <= 0 and not (smoothed and found.heavy):
                break
            more = 16 * int(np.ceil((max(lacking, size / 8) if lacking > 0 else size / 2) / 16))
            found = self.extend(min(more, size, most - size, max(8192, size // 4)))
        return found
