"""Importance weights that turn posterior draws into leave-one-out draws, and whether they can be trusted."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special as sf

from fishmodel.arrays import Bools, Floats, Ints
from fishmodel.numerics import arviz
from fishmodel.numerics.importance import MAX_K

EVEN = 0.5  # weights that keep this share of the draws effective have no tail worth fitting
SCANT = 0.03


@dataclass(frozen=True)
class Weights:
    """(draws, observations), each column summing to one."""

    values: Floats
    uneven: Bools
    doubtful: Bools

    @classmethod
    def of(cls, logs: Floats) -> Weights:
        """Pareto-smoothed, where they are uneven. A log of -inf leaves that draw out."""
        draws, values = len(logs), sf.softmax(logs, axis=0)
        share = 1 / (draws * np.einsum("di,di->i", values, values))
        doubtful = ~(share >= SCANT)
        if (uneven := (share < EVEN) & ~doubtful).any():
            smoothed, k = arviz.smooth(np.log(np.maximum(values[:, uneven].T, 1e-300)))
            values[:, uneven], doubtful[uneven] = np.exp(smoothed.T), ~(k <= MAX_K)
        return cls(values, uneven | doubtful, doubtful)

    def take(self, places: Ints) -> Weights:
        return Weights(self.values[:, places], self.uneven[places], self.doubtful[places])

    def mean(self, values: Floats) -> Floats:
        return np.asarray(np.einsum("di,di->i", self.values, np.broadcast_to(values, self.values.shape)))

    def log_mean(self, logs: Floats) -> Floats:
        top = logs.max(axis=0)
        return np.asarray(top + np.log(self.mean(np.exp(logs - top))))
