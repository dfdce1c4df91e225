"""Posterior draws, whichever back end made them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from fishmodel.arrays import Floats, Ints
from fishmodel.model.parameters import Theta
from fishmodel.numerics.coordinates import count, select

MAX_STORED_VALUES = 25_000_000  # latent values over all the kept draws
FEWEST_KEPT = 200
CHUNK_CELLS = 2_000_000


@dataclass(frozen=True, eq=False)
class Draws:
    """Chain after chain. Every draw has its parameters and coefficients; the `kept` ones have all the latent values."""

    chains: int
    theta: Theta
    coefficients: Floats  # (draws, coefficients)
    kept: Ints  # the same places in every chain
    effects: Floats  # (kept, the latent values after the coefficients), float32
    stats: dict[str, Floats] = field(default_factory=dict)  # (chain, draw), under ArviZ's names

    def __len__(self) -> int:
        return count(self.theta)

    def joint(self, part: Ints | slice = slice(None)) -> tuple[Theta, Floats]:
        """The parameters and the whole latent vector of some of the kept draws."""
        places = self.kept[part]
        return select(self.theta, places), np.hstack([self.coefficients[places], self.effects[part]])

    def spaced(self, most: int | None = None) -> Ints:
        """At most that many of the kept draws, evenly spread."""
        size = min(len(self.kept), most or len(self.kept))
        return np.arange(size) * len(self.kept) // size

    def chunks(self, rows: int, most: int | None = None) -> Iterator[tuple[Theta, Floats]]:
        """Joint draws, in parts small enough to hold a value for each of `rows` rows."""
        chosen, step = self.spaced(most), max(1, CHUNK_CELLS // max(rows, self.effects.shape[1], 1))
        for first in range(0, len(chosen), step):
            yield self.joint(chosen[first : first + step])


def choose_kept(chains: int, draws: int, latent: int, most: int | None = None) -> Ints:
    """The draws whose latent values are stored: all of them, unless they would be too large or more than `most`."""
    total = min(max(MAX_STORED_VALUES // max(latent, 1), FEWEST_KEPT), most or chains * draws)
    each = min(max(total // chains, 1), draws)
    return (np.arange(chains)[:, None] * draws + np.arange(each) * draws // each).ravel()
