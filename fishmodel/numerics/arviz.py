"""All that is taken from ArviZ. Its import is slow, so it waits until first use."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

from fishmodel.arrays import Floats


def load() -> Any:
    from arviz_stats.base import array_stats

    return array_stats


def r_hat(draws: Floats) -> Floats:
    """Of (parameters, chains, draws). It comes from split halves, so one chain is enough."""
    half = draws.shape[2] // 2
    chains = draws if draws.shape[1] > 1 else draws[:, 0, : 2 * half].reshape(len(draws), 2, half)
    with np.errstate(all="ignore"):
        return np.asarray(load().rhat(chains))


def convergence(draws: Floats) -> dict[str, Floats]:
    """Of (parameters, chains, draws)."""
    if not len(draws):
        return dict.fromkeys(("ess_bulk", "ess_tail", "r_hat"), np.zeros(0))
    with np.errstate(all="ignore"):
        bulk, tail = load().ess(draws, method="bulk"), load().ess(draws, method="tail", prob=(0.05, 0.95))
    return {"ess_bulk": bulk, "ess_tail": tail, "r_hat": r_hat(draws)}


def smooth(log_weights: Floats) -> tuple[Floats, Floats]:
    """Pareto-smoothed, normalised log importance weights along the last axis, and their Pareto k."""
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        smoothed, k = load().psislw(-log_weights)  # it takes a log likelihood, and negates it
    return smoothed, k
