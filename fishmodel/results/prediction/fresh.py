"""Latent values that a fit does not hold: those of a block's prior, and those at new groups and times."""

from __future__ import annotations

import hashlib
import math
from bisect import bisect_left
from collections import OrderedDict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fishmodel.arrays import Floats
from fishmodel.model.blocks import Block
from fishmodel.model.keys import Chain, Key
from fishmodel.model.parameters import Theta
from fishmodel.numerics.coordinates import count

REMEMBERED_VALUES = 20_000_000
UNEVEN_DIVISIONS = 64


def labelled(seed: int, *label: object) -> np.random.Generator:
    """Random numbers that belong to a label, whatever else is drawn."""
    return np.random.default_rng([seed, int.from_bytes(hashlib.sha256(repr(label).encode()).digest())])


def draw_block(block: Block, theta: Theta, rng: np.random.Generator) -> Floats:
    """(draws, block.size) from the block's prior."""
    outer = block.outer
    values = block.inner.colour(theta, rng.standard_normal((count(theta), outer.size, block.inner.size)))
    if isinstance(outer, Chain):
        phi, variance = outer.steps(theta)
        values *= np.sqrt(variance)[:, :, None]
        for state in np.flatnonzero(outer.previous >= 0):
            values[:, state] += phi[:, state, None] * values[:, state - 1]
    return np.asarray(values.reshape(len(values), -1) + block.mean)


def neighbour(chain: Chain, key: Key, place: int) -> Key | None:
    """The chain's key at that place, if it is of the same series."""
    return chain.keys[place] if 0 <= place < chain.size and chain.keys[place].group == key.group else None


@dataclass(frozen=True, eq=False)
class Extension:
    """A block's values at new keys. Each depends on its label alone, and together they have the right joint law.

    A new time is reached along a fixed path: out from the fitted times in doubling strides until it is passed, then
    by halving (Levy's construction). Any two times share the start of their paths, and so lie on one series.
    """

    block: Block
    theta: Theta
    fitted: Floats  # (draws, block.size)
    seed: int

    def at(self, key: Key) -> Floats:
        """(inner size, draws)"""
        chain = self.block.outer
        if not isinstance(chain, Chain):
            return self._bridged(key, {})
        place, width = bisect_left(chain.keys, key), self.block.inner.size
        ends = [neighbour(chain, key, place - 1), neighbour(chain, key, place)]
        known = {end: self.fitted[:, i * width : (i + 1) * width].T for i, end in enumerate(ends, place - 1) if end}
        (origin, unit), target, stride = self._lattice, self._position(key), 1
        while True:
            lower, upper = (self._position(end) if end else None for end in ends)
            if target in (lower, upper):
                return next(known[end] for end in ends if end and self._position(end) == target)
            if lower is not None and upper is not None:
                step = middle if lower < (middle := round((lower + upper) / 2)) < upper else target
            elif lower is not None:
                step = math.floor(lower) + stride
            elif upper is not None:
                step = math.ceil(upper) - stride if chain.start is None else 0
            else:  # a new series sets out from the last fitted time, near which most forecasts are
                step, stride = self._last, 1
            reached = key if step == target and step % 1 else Key(key.group, origin + unit * step)
            known[reached] = self._bridged(reached, {end: known[end] for end in ends if end})
            ends[step > target], stride = reached, 2 * stride
            known = {end: known[end] for end in ends if end}

    @cached_property
    def _lattice(self) -> tuple[float, float]:
        """The origin and spacing of the times that paths go through. Uneven times leave it on the last step."""
        chain = self.block.outer
        assert isinstance(chain, Chain)
        gaps = chain.gaps[chain.previous >= 0]
        typical = float(np.median(gaps)) if len(gaps) else 1.0
        unit = typical / UNEVEN_DIVISIONS if chain.process.uneven else chain.step
        return chain.keys[0].time if chain.start is None else chain.start, unit

    @cached_property
    def _last(self) -> int:
        return math.ceil(max(map(self._position, self.block.outer.keys)))

    def _position(self, key: Key) -> float:
        position = (key.time - self._lattice[0]) / self._lattice[1]
        return round(position) if abs(position - round(position)) < 1e-5 else position

    @cached_property
    def _recent(self) -> OrderedDict[Key, Floats]:
        return OrderedDict()

    def _bridged(self, key: Key, known: dict[Key, Floats]) -> Floats:
        recent, inner = self._recent, self.block.inner
        if key not in recent:
            rng = labelled(self.seed, self.block.labels[0], key.group, key.time + 0.0)
            bridge = self.block.outer.bridge(key, list(known), self.theta)
            values = inner.colour(self.theta, rng.standard_normal((count(self.theta), 1, inner.size)))[:, 0].T
            values = sum((weight * known[each] for each, weight in bridge.neighbours), values * bridge.sd)
            if len(recent) > max(2, REMEMBERED_VALUES // values.size):
                recent.popitem(last=False)
            recent[key] = np.ascontiguousarray(values, np.float32)
        recent.move_to_end(key)
        return recent[key]
