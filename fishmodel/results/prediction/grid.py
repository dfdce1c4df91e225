"""The grid of an index: its times and its areas."""

from __future__ import annotations

import numpy as np
import pandas as pd

from fishmodel.arrays import Floats, Ints
from fishmodel.dsl.spec import FieldTerm
from fishmodel.dsl.syntax import Column, Expr
from fishmodel.errors import InputError, suggest
from fishmodel.model import Model
from fishmodel.tables import Table
from fishmodel.tables.spelling import PLAIN, matches, text_of

YEARS = ("year", "yr")
MAX_CELLS = 5_000_000


def timed(grid: Table, sampled: Table, time: str) -> tuple[Table, Ints, Floats]:
    """The grid with times, each row's place among them, and those times in order."""
    column = Column(time)
    if grid.has(column):
        table, (codes, levels) = grid, grid.codes(column)
    elif sampled.has(column):
        levels = sampled.codes(column)[1]
        if len(grid) * len(levels) > MAX_CELLS:
            cause = f"{len(grid):,} cells at {len(levels):,} values of {time} are past the limit of {MAX_CELLS:,}"
            raise InputError(cause, "use a coarser time or grid")
        codes = np.repeat(np.arange(len(levels)), len(grid))
        table = grid.take(np.tile(np.arange(len(grid)), len(levels))).assign(time, np.array(levels, object)[codes])
    else:
        cause = f"neither {grid.source} nor the fitted table has a column {time}"
        raise InputError(cause, suggest(time, [*grid.columns, *sampled.columns]))
    times = np.array(levels, object)
    if all(map(PLAIN.fullmatch, levels)) and [text_of(float(each)) for each in levels] == list(levels):
        times = pd.to_numeric(times)
    return table, codes, times


def _pairs(table: Table, first: Expr, second: Expr) -> int:
    return len(np.unique(table.codes(first)[0] * len(table) + table.codes(second)[0]))


def check_times(model: Model, grid: Table, sampled: Table, time: str) -> None:
    """Refuses a grid that stacks several times under one value of `time`, which would add them together."""
    column = Column(time)
    terms = (term for response in model.spec.responses for term in response.formula.terms)
    clocks = [term.time for term in terms if isinstance(term, FieldTerm) and term.time]
    clocks += [Column(name) for name in grid.columns if name.casefold() in YEARS]
    if sampled.has(column) and 1 < (times := len(sampled.codes(column)[1])) <= len(sampled) / 2:
        for other in map(Column, grid.columns):  # the time under another name: paired one to one with it
            if sampled.has(other) and _levels(sampled, other) == times == _pairs(sampled, column, other):
                clocks.append(other)
    for clock in filter(grid.has, clocks):
        if _pairs(grid, column, clock) > _levels(grid, column) if grid.has(column) else _levels(grid, clock) > 1:
            cause = f"{grid.source} has several values of {clock} for one {time}, and the index would add them up"
            raise InputError(cause, f"use --time {clock}, or keep one value of {clock} for each {time}")


def _levels(table: Table, expr: Expr) -> int:
    """Zero for a column with gaps or faults, which is no clock."""
    try:
        return len(table.codes(expr)[1])
    except InputError:
        return 0


def areas(table: Table, area: str | float) -> Floats:
    text = text_of(area)
    is_number = PLAIN.fullmatch(text) and not matches(text, table.columns)
    values = np.full(len(table), float(text)) if is_number else table.numbers(Column(text))
    if (bad := ~(np.isfinite(values) & (values >= 0))).any() or not values.any():
        place = "" if is_number or not bad.any() else f" ({table.where(bad)})"
        raise InputError(f"the area {text} is not positive{place}", "give each cell's area, or 1 to weigh cells alike")
    return values
