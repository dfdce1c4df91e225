"""Ranks of true values among posterior draws, and an exact test that they are uniform.

The test is that of Säilynoja, Bürkner and Vehtari (2022). The count of ranks below each cut is binomial; the statistic
is the smallest of those counts' tail probabilities, and its null distribution allows for their dependence.
"""

from __future__ import annotations

from bisect import bisect_right

import numpy as np
from scipy import special as sf

from fishmodel.arrays import Bools, Floats, Ints

RANKS = 60  # a rank counts the draws below the truth, among 59
CUTS = np.arange(1, RANKS) / RANKS
SMALLEST_P = 1e-10  # below this, rounding takes over


def rank(truth: float, draws: Floats, rng: np.random.Generator) -> int:
    """Among evenly spaced draws. Ties are broken at random."""
    thinned = draws[np.arange(RANKS - 1) * len(draws) // (RANKS - 1)]
    return int(np.sum(thinned < truth) + rng.integers(np.sum(thinned == truth) + 1))


def counts_below(ranks: Ints) -> Ints:
    return np.cumsum(np.bincount(ranks, minlength=RANKS))[:-1]


def _tails(size: int) -> Floats:
    """(cuts, size + 1): the smaller binomial tail of each possible count."""
    counts, cuts = np.arange(size + 1), CUTS[:, None]
    return np.asarray(np.minimum(sf.bdtr(counts, size, cuts), sf.bdtr(size - counts, size, 1 - cuts)))


def _chance_of_leaving(inside: Bools) -> float:
    """Uniform ranks are independent Poisson counts given their sum, so each cut is one convolution."""
    size = inside.shape[1] - 1
    counts = np.arange(size + 1)

    def poisson(mean: float) -> Floats:
        return np.asarray(np.exp(sf.xlogy(counts, mean) - mean - sf.gammaln(counts + 1)))

    step = np.trim_zeros(poisson(size / RANKS), "b")
    chances = (counts == 0).astype(float)
    for allowed in inside:
        chances = np.convolve(chances, step)[: size + 1] * allowed
    return float(1 - np.convolve(chances, step)[size] / poisson(size)[size])


def _p_value(tails: Floats, statistic: float) -> float:
    return max(_chance_of_leaving(tails > statistic * (1 + 1e-9)), SMALLEST_P)


def uniformity(ranks: Ints) -> float:
    """The chance that uniform ranks stray as far as these."""
    tails = _tails(len(ranks))
    return _p_value(tails, tails[np.arange(RANKS - 1), counts_below(ranks)].min())


def band(size: int, level: float) -> tuple[Ints, Ints]:
    """The least and greatest count below each cut, such that ranks leave the band just when `uniformity` <= level."""
    tails = _tails(size)
    statistics = np.unique(tails)
    rejected = bisect_right(statistics, level, key=lambda statistic: _p_value(tails, statistic))
    inside = tails > (statistics[rejected - 1] if rejected else -1)
    return inside.argmax(axis=1), size - inside[:, ::-1].argmax(axis=1)
