"""The posterior mode and the curvature there."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fishmodel.arrays import Floats
from fishmodel.errors import FishmodelError
from fishmodel.numerics.coordinates import LogDensity

WIDEST = 3.0  # the largest sd, in units, credited to a direction in which the density is nearly flat


@dataclass(frozen=True)
class Normal:
    mean: Floats
    covariance: Floats

    @property
    def sd(self) -> Floats:
        return np.asarray(np.sqrt(np.diag(self.covariance)))

    def scatter(self, rng: np.random.Generator, size: int) -> Floats:
        return self.mean + rng.standard_normal((size, len(self.mean))) @ np.linalg.cholesky(self.covariance).T


def _curvature(log_density: LogDensity, point: Floats, steps: Floats, full: bool) -> Floats:
    """Minus the Hessian by central differences, in units of `steps`; only its diagonal unless `full`."""
    size = len(point)
    axes = np.diag(steps)
    first, second = np.tril_indices(size if full else 0, -1)
    moves = np.vstack([axes, axes[first] + axes[second]])
    values = log_density(point + np.vstack([np.zeros(size), moves, -moves]))
    with np.errstate(invalid="ignore"):
        bends = np.nan_to_num(2 * values[0] - values[1:].reshape(2, -1).sum(axis=0), posinf=1.0, neginf=0.0)
    curvature = np.diag(bends[:size])
    curvature[first, second] = curvature[second, first] = (bends[size:] - bends[first] - bends[second]) / 2
    return curvature


def _scales(log_density: LogDensity, point: Floats, units: Floats) -> Floats:
    bends = np.abs(np.diag(_curvature(log_density, point, 0.02 * units, full=False))) / 0.02**2
    return np.asarray(units / np.sqrt(np.maximum(bends, 1.0)))


def _climb(log_density: LogDensity, point: Floats, scales: Floats, tolerance: float) -> Floats:
    from scipy.optimize import minimize

    probes = np.vstack([np.zeros(len(point)), 1e-3 * np.eye(len(point))])

    def cost(standard: Floats) -> tuple[float, Floats]:
        values = log_density(point + (standard + probes) * scales)
        if not np.isfinite(values).all():
            return 1e300, np.zeros(len(point))
        return -float(values[0]), (values[0] - values[1:]) / 1e-3

    # The box keeps the first, blind steps from leaping to where the density underflows.
    box = [(-8 * reach, 8 * reach) for reach in np.maximum(1 / scales, 1)]
    options = {"gtol": tolerance, "ftol": 0, "maxcor": 30, "maxfun": 300}
    found = minimize(cost, np.zeros(len(point)), jac=True, method="L-BFGS-B", bounds=box, options=options)
    return np.asarray(point + found.x * scales)


def find_mode(log_density: LogDensity, start: Floats, units: Floats, tolerance: float = 0.05) -> Normal:
    """`tolerance` is on the slope, per conditional sd."""
    if not len(start):
        return Normal(start, np.zeros((0, 0)))
    if not np.isfinite(log_density(start[None])[0]):
        raise FishmodelError("the model's density is not finite at its starting values; check the priors and the data")
    point, scales = start, _scales(log_density, start, units)
    for _ in range(6):
        point, before = (
            _climb(lambda z: log_density(z * units), point / units, scales / units, tolerance) * units,
            point,
        )
        curvature = _curvature(log_density, point, 0.3 * scales, full=True) / 0.3**2
        stretch = 1 / np.sqrt(np.maximum(np.diag(curvature), (scales / units) ** 2))
        settled = np.abs(np.log(stretch)).max() < 1.5 and np.abs((point - before) / units).max() < 7.9
        used, scales = scales, scales * stretch
        if settled:
            break
    bends, axes = np.linalg.eigh(curvature / np.outer(used / units, used / units))
    return Normal(point, (axes / np.maximum(bends, WIDEST**-2)) @ axes.T * np.outer(units, units))
