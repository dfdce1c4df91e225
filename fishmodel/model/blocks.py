"""The IR's records: blocks of latent values, the loadings that carry them to rows, and Gaussian noise."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from fishmodel.arrays import Floats, Ints, Sparse
from fishmodel.dsl.spec import Name
from fishmodel.dsl.syntax import Expr
from fishmodel.errors import InputError
from fishmodel.model.factors import Covariance, Independent, Inner
from fishmodel.model.keys import Chain, Key, Outer
from fishmodel.model.parameters import Parameter, Theta
from fishmodel.sparse import indicators, row_kron
from fishmodel.tables import Table

MAX_TIME_STEPS = 1_000_000
MAX_LATENT_VALUES = 2_000_000  # of one term


@dataclass(frozen=True, eq=False)
class Block:
    """Latent values, (outer.size, inner.size) row by row, with precision kron(outer, inner).

    `kind` is coef, group, process, smooth or field; `labels` name the inner values as (response, term, effect).
    """

    name: Name
    kind: str
    outer: Outer
    inner: Inner
    labels: tuple[tuple[str, str, str], ...]

    @property
    def size(self) -> int:
        return self.outer.size * self.inner.size

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return self.outer.parameters + self.inner.parameters

    @property
    def chained(self) -> bool:
        return isinstance(self.outer, Chain)

    @property
    def keyed(self) -> bool:
        """Whether a row picks its values by a key. Coefficients and smooths have one set, which a design multiplies."""
        return self.kind not in ("coef", "smooth")

    @property
    def correlated(self) -> bool:
        """Whether each group has several effects, with correlations."""
        return isinstance(self.inner, Covariance) and self.inner.size > 1

    @property
    def sums_to_zero(self) -> bool:
        return self.outer.size < len(self.outer.keys)

    @property
    def mean(self) -> Floats:
        return self.inner.mean if isinstance(self.inner, Independent) else np.zeros(self.size)

    @cached_property
    def pattern(self) -> tuple[Ints, Ints]:
        rows, columns = (
            (outer[:, None] * self.inner.size + inner).ravel()
            for outer, inner in zip(self.outer.pattern, self.inner.pattern, strict=True)
        )
        return rows, columns

    def root(self, theta: Theta) -> Floats:
        values = self.outer.root(theta)[:, :, None] * self.inner.root(theta)[:, None, :]
        return values.reshape(len(values), -1)

    def log_det(self, theta: Theta) -> Floats:
        return np.asarray(self.inner.size * self.outer.log_det(theta) + self.outer.size * self.inner.log_det(theta))

    def effects(self, values: Floats) -> Floats:
        """(draws, size) -> (draws, keys, inner.size)"""
        by_key = values.reshape(len(values), self.outer.size, self.inner.size)
        return np.asarray(self.outer.contrasts.toarray() @ by_key) if self.sums_to_zero else by_key


class Basis(Protocol):
    def matrix(self, table: Table) -> Sparse:
        """(rows, the block's inner size), by what was learned from the fitted rows."""


def group_codes(table: Table, by: tuple[Expr, ...], time: Expr | None = None) -> tuple[Ints, tuple[Key, ...]]:
    """Each row's place among the distinct keys of the rows."""
    coded = [table.codes(part) for part in by]
    times = table.numbers(time) if time else np.zeros(len(table))
    combined = np.zeros(len(table), np.int64)
    for codes in [codes for codes, _ in coded] + [np.unique(times, return_inverse=True)[1]]:
        _, first, combined = np.unique(combined * len(table) + codes, return_index=True, return_inverse=True)
    keys = (Key(tuple(levels[codes[row]] for codes, levels in coded), float(times[row])) for row in first)
    return combined, tuple(keys)


def check_times(chain: Chain, table: Table, time: Expr) -> None:
    times = table.numbers(time)
    if chain.start is not None and (early := times < chain.start).any():
        cause = f"{time} is before the start of its process, {chain.start:g} ({table.where(early)})"
        raise InputError(cause, "set start= to the first time or earlier", time.span)
    if chain.process.uneven:
        return
    steps = (times - (chain.keys[0].time if chain.start is None else chain.start)) / chain.step
    if (uneven := np.abs(steps - np.round(steps)) > 1e-6).any():
        cause = f"{time} does not move in whole steps of {chain.step:g} ({table.where(uneven)})"
        raise InputError(cause, "set step= to the spacing of the times, or use ou() for uneven times", time.span)
    if (far := np.abs(steps) > MAX_TIME_STEPS).any():
        cause = f"{time} spans more than the limit of {MAX_TIME_STEPS:,} steps ({table.where(far)})"
        raise InputError(cause, "correct those times, set a longer step=, or use ou()", time.span)


@dataclass(frozen=True, eq=False)
class Loading:
    """A row takes the block's values under its key (`by`, `time`), weighted by its row of `basis`."""

    response: str
    term: str
    block: Block
    basis: Basis
    by: tuple[Expr, ...] = ()
    time: Expr | None = None
    columns: tuple[int, ...] = (0,)  # of a group block: those that this loading fills

    def locate(self, table: Table) -> tuple[Ints, tuple[Key, ...]]:
        """Each row's place among the block's keys followed by the new ones, and those new keys."""
        outer = self.block.outer
        if isinstance(outer, Chain) and self.time:
            check_times(outer, table, self.time)
        codes, keys = group_codes(table, self.by, self.time)
        places = {key: place for place, key in enumerate(outer.keys)}
        new = tuple(sorted(key for key in keys if key not in places))
        places |= {key: len(outer.keys) + place for place, key in enumerate(new)}
        return np.array([places[key] for key in keys], int)[codes], new


@dataclass(frozen=True, eq=False)
class Placed:
    """A loading on the fitted rows."""

    loading: Loading
    key: Ints
    weights: Sparse  # (rows, inner size)

    @classmethod
    def on(cls, loading: Loading, table: Table) -> Placed:
        return cls(loading, loading.locate(table)[0], loading.basis.matrix(table))

    @property
    def block(self) -> Block:
        return self.loading.block

    @property
    def effects(self) -> list[tuple[int, str]]:
        """Of a group term or a process: the block's columns that it loads, each with its covariate's name, if any."""
        loaded = [(column, self.block.labels[column][2]) for column in self.loading.columns]
        return [(column, "" if effect in ("", "Intercept") else f"by {effect}") for column, effect in loaded]

    @cached_property
    def matrix(self) -> Sparse:
        """(rows, block size)"""
        outer = self.block.outer
        return row_kron(indicators(self.key, len(outer.keys)) @ outer.contrasts, self.weights)


@dataclass(frozen=True, eq=False)
class Noise:
    """A Gaussian response's errors: sigma * `se` times independent values, or a `serial` block, one state a row."""

    sigma: Parameter | None
    se: Floats
    serial: Placed | None = None

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return self.serial.block.parameters if self.serial else (self.sigma,) if self.sigma else ()

    def whiten(self, residuals: Floats, theta: Theta) -> tuple[Floats, Floats]:
        """The part of each residual that earlier ones do not predict, and its sd; both (draws, rows)."""
        sd = self.se * (theta[self.sigma.name][:, None] if self.sigma else 1.0)
        if self.serial is None or not isinstance(chain := self.serial.block.outer, Chain):
            return residuals, np.broadcast_to(sd, residuals.shape)
        state = self.serial.key
        phi, variance = (each[:, state] for each in chain.steps(theta))
        before = chain.previous[state]
        return residuals - phi * (before >= 0) * residuals[:, np.argsort(state)[before]], sd * np.sqrt(variance)
