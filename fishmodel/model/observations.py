"""The rows that a response is fitted to, and their scale."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from fishmodel.arrays import Floats, Ints
from fishmodel.dsl.spec import ResponseSpec
from fishmodel.dsl.syntax import Expr, label
from fishmodel.errors import InputError
from fishmodel.model.design import freeze
from fishmodel.model.families import FAMILIES, spread
from fishmodel.model.links import LINKS
from fishmodel.tables import Table

Learned = TypeVar("Learned")

LARGEST_OFFSET = 50  # the log of any real effort is smaller
_ALTERNATIVES = defaultdict(
    lambda: "change the family (tweedie and delta_gamma allow zeros and fractions)",
    beta="if these are counts out of a total, use binomial(trials=n), which allows 0 and 1",
    bernoulli="write a condition such as (catch > 0) on the left, or use binomial(trials=n)",
    binomial="for a proportion, put the number of successes on the left, as in round(proportion * n)",
)


def own_rows(spec: ResponseSpec, table: Table) -> Ints:
    return np.flatnonzero(table.mask(spec.rows)) if spec.rows else np.arange(len(table))


def known_sizes(spec: ResponseSpec, table: Table, zero_error: bool = False) -> Floats:
    """Each row's known standard error or number of trials, or 1."""
    expr = spec.family.sizes
    if expr is None:
        return np.ones(len(table))
    values = table.numbers(expr)
    bad = (values < 0) | ((values == 0) & (not zero_error) if spec.family.se else values != np.round(values))
    if bad.any():
        need = "positive standard errors" if spec.family.se else "whole numbers of trials"
        raise InputError(f"{expr} must hold {need} ({table.where(bad)})", "correct or filter those rows", expr.span)
    return values


@dataclass(frozen=True, eq=False)
class Observations:
    spec: ResponseSpec
    rows: Ints  # in the model's table
    table: Table  # those rows
    y: Floats
    with_zeros: Table | None = None  # of a delta response's positive part: all that response's rows

    @classmethod
    def read(cls, spec: ResponseSpec, table: Table) -> Observations:
        """The rows with a value, ordered by it, so that the order of the file does not reach the arithmetic."""
        left = spec.formula.left
        rows = own_rows(spec, table)
        y = table.take(rows).numbers(left, missing_ok=True)
        if spec.whole and (negative := y < 0).any():
            cause = f"a delta family needs zero or positive numbers in {left} ({table.take(rows).where(negative)})"
            raise InputError(cause, "correct or filter those rows", left.span)
        with_zeros = None
        if spec.whole and FAMILIES[spec.family.name].binary:
            y = np.sign(y)
        elif spec.whole:
            y, with_zeros = np.where(y > 0, y, np.nan), table.take(rows[y >= 0])
        order = np.argsort(y, kind="stable")[: np.count_nonzero(~np.isnan(y))]
        if not len(order):
            cause = f"{spec.name} has no rows with a value" + (f" where {spec.rows}" if spec.rows else "")
            raise InputError(cause, f"check the filter and the values in {table.source}", (spec.rows or left).span)
        return cls(spec, rows[order], table.take(rows[order]), y[order], with_zeros)

    @classmethod
    def of(cls, spec: ResponseSpec, table: Table) -> Observations:
        """As `read`, and every value must be one that the family can give."""
        found, family, left = cls.read(spec, table), FAMILIES[spec.family.name], spec.formula.left
        if (bad := ~family.allows(found.y, found.sizes)).any():
            cause = f"the {family.name} family needs {family.values} in {left} ({found.table.where(bad)})"
            raise InputError(cause, f"correct or filter those rows; or, {_ALTERNATIVES[family.name]}", left.span)
        return found

    def learn(self, learner: Callable[[Table], Learned]) -> Learned:
        """A positive part learns from the zeros too, where they have its covariates, so that it can predict them."""
        if self.with_zeros is not None:
            with suppress(InputError):
                return learner(self.with_zeros)
        return learner(self.table)

    @property
    def label(self) -> str:
        """What the values are called."""
        left = label(self.spec.formula.left)
        return f"({left} > 0)" if self.spec.whole and FAMILIES[self.spec.family.name].binary else left

    @cached_property
    def sizes(self) -> Floats:
        return known_sizes(self.spec, self.table)

    @cached_property
    def offsets(self) -> tuple[Expr, ...]:
        return tuple(freeze(offset, self.table) for offset in self.spec.formula.offsets)

    def offset_on(self, table: Table) -> Floats:
        total = sum((table.numbers(offset) for offset in self.offsets), np.zeros(len(table)))
        if self.spec.family.link != "identity" and (vast := np.abs(total) > LARGEST_OFFSET).any():
            cause = f"an offset is on the {self.spec.family.link} scale, and {total[vast][0]:g} is too large for that"
            fix = f"take its log, as in offset(log({self.spec.formula.offsets[0]}))"
            raise InputError(f"{cause} ({table.where(vast)})", fix, self.spec.formula.offsets[0].span)
        return total

    @cached_property
    def offset(self) -> Floats:
        return self.offset_on(self.table)

    @cached_property
    def working(self) -> Floats:
        """A rough value of each row's linear predictor, without its offset."""
        link = LINKS[self.spec.family.link]
        if link.name == "identity":
            return self.y - self.offset
        if link.name == "log":
            rate = np.maximum(self.y, 0) / np.exp(self.offset)
            return np.log(rate + 0.1 * (rate.mean() or 1.0))
        return link.forward((self.y + 0.25) / (self.sizes + 0.5)) - self.offset

    @property
    def centre(self) -> float:
        return float(self.working.mean())

    @property
    def scale(self) -> float:
        """How far the linear predictor may plausibly vary: what default priors are scaled by."""
        if self.spec.family.link == "identity":
            return max(spread(self.working), float(np.median(self.sizes)) if self.spec.family.se else 0.0)
        return max(float(self.working.std()), 1.0 if self.spec.family.link == "log" else 2.0)
