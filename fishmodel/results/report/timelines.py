"""Where a response's rows lie in time: which series each belongs to, and when."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from fishmodel.arrays import Floats, Ints
from fishmodel.dsl.syntax import Column, Expr, columns_of, label
from fishmodel.errors import InputError
from fishmodel.model import Model, Response
from fishmodel.model.blocks import group_codes
from fishmodel.results.timeline import TIME_NAME, timeline_of


@dataclass(frozen=True)
class Series:
    time: Expr
    by: tuple[Expr, ...]
    times: Floats  # of each row
    codes: Ints  # each row's place among the `groups`
    groups: list[str]


def sources(model: Model, *expressions: Expr) -> set[str]:
    """The table's own columns that go into these expressions."""
    names = {name for each in expressions for name in columns_of(each)}
    for name, definition in reversed(model.spec.data.derive):
        if name in names:
            names = names - {name} | columns_of(definition)
    return names


def _as_recorded(model: Model, response: Response, time: Expr) -> Expr:
    """`year` for `t = year - 1985`: the one column that a time is an increasing function of."""
    table, names = response.observed.table, sources(model, time)
    if len(names) == 1 and not table.is_text(column := Column(names.pop())):
        ranks = [np.unique(table.numbers(each), return_inverse=True)[1] for each in (time, column)]
        return column if np.array_equal(ranks[0], ranks[1]) else time
    return time


def series_of(model: Model, response: Response) -> Series | None:
    observed = response.observed
    timeline = timeline_of(observed)
    if timeline is None:
        return None
    time = _as_recorded(model, response, timeline.time)
    codes, keys = group_codes(observed.table, timeline.by)
    return Series(time, timeline.by, observed.table.numbers(time), codes, [key.label() for key in keys])


def any_time(response: Response) -> tuple[str, Floats] | None:
    """A column named like a time, for residuals: a trend matters most where the model has left time out."""
    table = response.observed.table
    for name in sorted(filter(TIME_NAME.fullmatch, table.columns), key=lambda name: name.casefold() != "year"):
        with suppress(InputError):  # text, or cells that are empty
            if not table.is_text(column := Column(name)) and np.ptp(times := table.numbers(column)) > 0:
                return label(column), times
    return None
