"""The posterior mode and the curvature there, from as few values of the density as will do."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fishmodel.arrays import Floats
from fishmodel.errors import FishmodelError
from fishmodel.numerics.coordinates import LogDensity

WIDEST = 3.0  # the largest sd, in units, credited to a direction in which the density is nearly flat
SLOPE_STEP, BEND_STEP = 0.02, 0.2  # of the differences, in sds
LONGEST_STRIDE = 1.0  # in units, at first: a blind leap may land where the density underflows or is flat
MAX_STRIDES = 100


@dataclass(frozen=True)
class Normal:
    mean: Floats
    covariance: Floats

    @property
    def sd(self) -> Floats:
        return np.asarray(np.sqrt(np.diag(self.covariance)))

    def scatter(self, rng: np.random.Generator, size: int) -> Floats:
        return self.mean + rng.standard_normal((size, len(self.mean))) @ np.linalg.cholesky(self.covariance).T

    def standard(self, points: Floats) -> Floats:
        """Coordinates in which it is N(0, I)."""
        return np.asarray(np.linalg.solve(np.linalg.cholesky(self.covariance), (points - self.mean).T).T)


def _finite(differences: Floats) -> Floats:
    return np.where(np.isfinite(differences), differences, 0.0)


class _Climb:
    """BFGS, with differences taken along the `axes` in which the density looks like N(0, I) so far."""

    def __init__(self, log_density: LogDensity, point: Floats) -> None:
        self._log_density, self.point, self._value = log_density, point, log_density(point[None])[0]
        if not np.isfinite(self._value):
            cause = "the model's density is not finite at its starting values"
            raise FishmodelError(f"{cause}\n  fix: check the priors and the data; flat priors need full-rank columns")
        self.axes, self._reach = 0.1 * np.eye(len(point)), LONGEST_STRIDE
        self.measure(full=False)

    def _bend(self, curvature: Floats) -> None:
        """Adopts minus the Hessian. An upward bend counts as a downward one, so that every step climbs."""
        bends, directions = np.linalg.eigh(curvature)
        self._curvature = (directions * (bends := np.maximum(np.abs(bends), WIDEST**-2))) @ directions.T
        self.axes = directions / np.sqrt(bends)

    def measure(self, full: bool) -> float:
        """Takes the slope and the curvature afresh, and returns the log of the largest change in an axis's length."""
        size, moves, inverse = len(self.point), BEND_STEP * self.axes.T, np.linalg.inv(self.axes)
        first, second = np.tril_indices(size if full else 0, -1)
        gains = self._log_density(self.point + np.vstack([moves, -moves, moves[first] + moves[second]])) - self._value
        up, down, across = np.split(gains, [size, 2 * size])
        bends = np.diag(np.nan_to_num(-up - down, posinf=1.0))
        bends[first, second] = bends[second, first] = _finite(up[first] + up[second] - across)
        self._slope = _finite(up - down) @ inverse / (2 * BEND_STEP)
        self._bend(inverse.T @ bends @ inverse / BEND_STEP**2)
        return float(np.abs(np.log(np.linalg.svd(inverse @ self.axes, compute_uv=False))).max())

    @property
    def step(self) -> Floats:
        return np.asarray(self.axes @ (self._slope @ self.axes))

    @property
    def distance(self) -> float:
        """To the mode, in sds."""
        return float(np.linalg.norm(self._slope @ self.axes))

    def _search(self) -> tuple[Floats, float]:
        """A step that gains, or none, and its gain. The gains along a line are taken for a parabola."""
        step = self.step * min(1, self._reach / np.abs(self.step).max())
        for _ in range(12):
            gain, promised = self._log_density((self.point + step)[None])[0] - self._value, self._slope @ step
            if gain > 0.1 * promised:
                break
            step = step * np.clip(promised / (2 * (promised - gain)), 0.1, 0.6)
        else:
            return 0 * step, 0.0
        while gain > 0.7 * promised and 2 * np.abs(step).max() < self._reach:
            further = self._log_density((self.point + 2 * step)[None])[0] - self._value
            if not further > gain:
                break
            step, gain, promised = 2 * step, further, 2 * promised
        return step, gain

    def stride(self) -> bool:
        step, gain = self._search()
        if not gain:
            return False
        self._reach *= 1.5 if np.abs(step).max() > 0.99 * self._reach else 1
        self.point, self._value, before = self.point + step, self._value + gain, self._slope
        gains = self._log_density(self.point + SLOPE_STEP * self.axes.T) - self._value
        self._slope = _finite(gains / SLOPE_STEP + SLOPE_STEP / 2) @ np.linalg.inv(self.axes)
        change, expected = before - self._slope, self._curvature @ step
        if (shortfall := 0.2 * step @ expected - step @ change) > 0:  # Powell's damping
            change += (expected - change) * shortfall / (step @ (expected - change))
        update = np.outer(change, change) / (step @ change) - np.outer(expected, expected) / (step @ expected)
        self._bend(self._curvature + update)
        return True


@np.errstate(all="ignore")
def find_mode(
    log_density: LogDensity,
    start: Floats,
    units: Floats,
    tolerance: float = 0.05,
    known: Callable[[Floats], bool] = lambda _: False,
) -> Normal:
    """`tolerance` is on the distance to the mode, in sds. The search is given up at a point that is `known`."""
    if not len(start):
        return Normal(start, np.zeros((0, 0)))
    climb = _Climb(lambda points: log_density(points * units), start / units)
    for _ in range(6):
        strides = 0
        while climb.distance > tolerance and strides < MAX_STRIDES and climb.stride():
            strides += 1
            if known(climb.point * units):
                return Normal(climb.point * units, np.diag(units**2))
        if climb.measure(full=True) < 1.2 and (climb.distance < 3 * tolerance or not strides):
            break
    mode = climb.point + climb.step * (climb.distance < 1)
    return Normal(mode * units, climb.axes @ climb.axes.T * np.outer(units, units))
