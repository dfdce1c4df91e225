"""The outer factors of a block: its keys (groups, or series and times), and how values link from key to key."""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from fishmodel.arrays import Floats, Ints, Sparse
from fishmodel.dsl.syntax import number_text
from fishmodel.model.parameters import Parameter, Theta
from fishmodel.model.processes import Process, Transition


@dataclass(frozen=True, order=True)
class Key:
    group: tuple[str, ...] = ()
    time: float = 0.0

    def label(self, timed: bool = False) -> str:
        return ":".join([*self.group, number_text(self.time)] if timed else self.group)


@dataclass(frozen=True)
class Bridge:
    """A new key's value is the sum of weight * value over `neighbours`, plus sd * a draw of the inner factor."""

    neighbours: tuple[tuple[Key, Floats], ...]
    sd: Floats


@dataclass(frozen=True, eq=False)
class Levels:
    """Independent groups. Under `sum_to_zero`, K effects are orthonormal contrasts of K - 1 independent values."""

    keys: tuple[Key, ...] = (Key(),)
    sum_to_zero: bool = False
    parameters: tuple[Parameter, ...] = ()

    @property
    def size(self) -> int:
        return len(self.keys) - self.sum_to_zero

    @property
    def pattern(self) -> tuple[Ints, Ints]:
        return np.arange(self.size), np.arange(self.size)

    def root(self, theta: Theta) -> Floats:
        return np.ones((1, self.size))

    def log_det(self, theta: Theta) -> Floats:
        return np.zeros(1)

    @cached_property
    def contrasts(self) -> Sparse:
        """(keys, size). Each Helmert contrast sets one half of a run of keys against the other, so rows are sparse."""
        if not self.sum_to_zero:
            return sp.eye_array(self.size, format="csr")
        contrasts = sp.lil_array((self.size, len(self.keys)))
        runs = [(0, len(self.keys))]
        for row in range(self.size):
            first, last = runs.pop()
            middle = (first + last) // 2
            left, right = middle - first, last - middle
            length = np.sqrt(left * right * (left + right))
            contrasts[row, first:last] = np.repeat([right, -left], [left, right]) / length
            runs += [run for run in ((first, middle), (middle, last)) if run[1] - run[0] > 1]
        return sp.csr_array(contrasts.T)

    def bridge(self, key: Key, known: list[Key], theta: Theta) -> Bridge:
        return Bridge((), np.ones(1))


@dataclass(frozen=True, eq=False)
class Chain:
    """A Markov chain for each group, at the times that the data have: x[t] = phi x[t - gap] + N(0, variance).

    A chain is stationary, or else it is zero one step before `start`. Keys are sorted.
    """

    keys: tuple[Key, ...]
    process: Process
    memory: Parameter | None
    step: float = 1.0
    start: float | None = None

    @property
    def size(self) -> int:
        return len(self.keys)

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return (self.memory,) if self.memory else ()

    @property
    def contrasts(self) -> Sparse:
        return sp.eye_array(self.size, format="csr")

    def gap(self, earlier: Key | None, key: Key) -> float:
        if earlier is None and self.start is None:
            return np.inf
        elapsed = key.time - (earlier.time if earlier else (self.start or 0) - self.step)
        return elapsed if self.process.uneven else round(elapsed / self.step)

    @cached_property
    def previous(self) -> Ints:
        """The state before each state, or -1 for the first of a series."""
        follows = [False] + [a.group == b.group for a, b in zip(self.keys, self.keys[1:], strict=False)]
        return np.where(follows, np.arange(self.size) - 1, -1)

    @cached_property
    def gaps(self) -> Floats:
        pairs = zip(self.previous, self.keys, strict=True)
        return np.array([self.gap(self.keys[i] if i >= 0 else None, key) for i, key in pairs], float)

    def transition(self, gaps: Floats, theta: Theta) -> Transition:
        return self.process.transition(gaps, *(theta[each.name][:, None] for each in self.parameters))

    @cached_property
    def _distinct_gaps(self) -> tuple[Floats, Ints]:
        return np.unique(self.gaps, return_inverse=True)

    def steps(self, theta: Theta) -> Transition:
        """phi and variance, (draws or 1, states)."""
        gaps, which = self._distinct_gaps
        phi, variance = self.transition(gaps, theta)
        return phi[:, which], variance[:, which]

    @cached_property
    def pattern(self) -> tuple[Ints, Ints]:
        states, later = np.arange(self.size), np.flatnonzero(self.previous >= 0)
        return np.r_[states, later], np.r_[states, later - 1]

    def root(self, theta: Theta) -> Floats:
        phi, variance = self.steps(theta)
        scale = 1 / np.sqrt(variance)
        return np.hstack([scale, (-phi * scale)[:, self.previous >= 0]])

    def log_det(self, theta: Theta) -> Floats:
        gaps, which = self._distinct_gaps
        return np.asarray(-np.log(self.transition(gaps, theta)[1]) @ np.bincount(which))

    def bridge(self, key: Key, known: list[Key], theta: Theta) -> Bridge:
        """The distribution of a new state given its neighbours among the sorted `known` keys."""
        place = bisect_left(known, key)
        before, after = (
            known[i] if 0 <= i < len(known) and known[i].group == key.group else None for i in (place - 1, place)
        )
        gaps = np.array([self.gap(before, key), self.gap(key, after) if after else 1.0])
        (phi, onward), (variance, onward_variance) = (each.T for each in self.transition(gaps, theta))
        given_both = 1 / (1 / variance + (onward**2 / onward_variance if after else 0))
        weights = ((before, given_both * phi / variance), (after, given_both * onward / onward_variance))
        return Bridge(tuple((each, weight) for each, weight in weights if each), np.sqrt(given_both))


Outer = Levels | Chain
