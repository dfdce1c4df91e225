"""Markov processes in time. Each is a record here, and a macro of its name in each engine's `processes.j2`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fishmodel.arrays import Floats

Transition = tuple[Floats, Floats]  # phi and variance, (draws or 1, gaps)


@dataclass(frozen=True)
class Process:
    """x[t] = phi x[t - gap] + N(0, variance), at unit sd. `transition` takes the gaps, and any memory: (draws, 1)."""

    name: str
    title: str
    transition: Callable[..., Transition]
    memory: str | None = None  # the kind of its parameter, rho or range; without one it cannot be stationary
    uneven: bool = False  # whether a gap is any length of time, not a whole number of steps
    marginal: bool = False  # whether its sd is that of a state, not of one step's innovation


def _autoregression(gaps: Floats, rho: Floats) -> Transition:
    log_square = 2 * np.log(np.maximum(np.abs(rho), 1e-300))
    return rho**gaps, -np.expm1(gaps * log_square)


def _with_unit_innovations(gaps: Floats, rho: Floats) -> Transition:
    phi, variance = _autoregression(gaps, rho)
    return phi, variance / _autoregression(np.ones(1), rho)[1]


def _random_walk(gaps: Floats) -> Transition:
    return np.ones((1, len(gaps))), gaps[None]


def _ornstein_uhlenbeck(gaps: Floats, reach: Floats) -> Transition:
    return np.exp(-gaps / reach), -np.expm1(-2 * gaps / reach)


PROCESSES = {
    process.name: process
    for process in (
        Process("ar1", "AR(1)", _with_unit_innovations, "rho"),
        Process("unit_ar1", "AR(1)", _autoregression, "rho", marginal=True),  # links a field's times
        Process("rw1", "a random walk", _random_walk),
        Process("ou", "an Ornstein-Uhlenbeck process", _ornstein_uhlenbeck, "range", uneven=True, marginal=True),
    )
}
