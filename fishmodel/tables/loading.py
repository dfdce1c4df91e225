"""From a source and the spec's `data` section to a Table."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import cache
from itertools import chain

import numpy as np
import pandas as pd

from fishmodel.dsl.spec import DataSpec, Longer
from fishmodel.errors import InputError, Span, listing
from fishmodel.tables import limits
from fishmodel.tables.cells import Cells, Conventions, View
from fishmodel.tables.scope import Scope, find_column
from fishmodel.tables.sheet import Sheet, shown
from fishmodel.tables.sources import Source, read
from fishmodel.tables.spelling import decimal_marks, matches, text_of
from fishmodel.tables.table import Table

_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)
_SEPARATORS = {"tab": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def load(data: DataSpec, source: Source | None = None) -> Table:
    """The table to fit: `source` or else `data.file`, made longer, with its derived columns, and filtered."""
    source = data.file if source is None else source
    if source is None:
        raise InputError("the spec names no table", "set data.file, or pass one with --data", data.span)
    sheet = read(source, data)
    total = _total(sheet, data)
    conventions = _conventions(sheet, data)
    headers: dict[str, tuple[str, ...]] = {}
    if data.longer and not _is_long(sheet, data.longer):
        stacked = _stacked(sheet, data.longer)
        sheet, headers = _longer(sheet, data.longer, stacked), {data.longer.values: stacked}
    for name in data.text:
        find_column(name, sheet.names, sheet.origin, data.span)
    table = _table(sheet, data, conventions, headers)
    if data.rows is not None:
        table = table.take(np.flatnonzero(table.mask(data.rows)))
        if not len(table):
            fix = "compare its values with those in the table"
            raise InputError(f"no row of {table.source} passes the filter {data.rows}", fix, data.rows.span)
    if total and (last := table.scope.origin.lines == sheet.origin.lines[-1]).any():
        name, text = total
        fix = f"delete it or leave it out with data.rows; if it is data, list {name} under data.text"
        raise InputError(f"{table.where(last)}: the last row, {shown(text)}, looks like a sum of the others", fix)
    return table


def load_new(data: DataSpec, source: Source, separator: str | None = None, decimal: str | None = None) -> Table:
    """A table to predict on. It shares the fitted table's derived and text columns, but not its layout or filter."""
    if separator is not None and len(separator := _SEPARATORS.get(separator, separator)) != 1:
        raise InputError(f"{separator} is not a separator", f"give one character, or one of {listing(_SEPARATORS)}")
    if decimal not in (None, ".", ","):
        raise InputError(f"{decimal} is not a decimal mark", "give a point or a comma")
    notation = DataSpec(separator=separator, decimal=decimal)
    sheet = read(source, notation)
    return _table(sheet, data, replace(_conventions(sheet, notation), partial=True), {})


def _table(sheet: Sheet, data: DataSpec, conventions: Conventions, headers: dict[str, tuple[str, ...]]) -> Table:
    if not len(sheet.origin.lines):
        raise InputError(f"{sheet.origin.source} has no rows of data", f"add some{sheet.origin.hint}")
    text = _declared_text(sheet, data)
    rows = np.arange(len(sheet.origin.lines))
    columns = {
        name: View(
            Cells(raw, conventions, name in text or isinstance(raw, pd.Categorical), headers.get(name, ())), rows
        )
        for name, raw in zip(sheet.names, sheet.columns, strict=True)
    }
    return Table(Scope(sheet.origin, columns, data.derive, partial=conventions.partial)).with_row_numbers()


def _declared_text(sheet: Sheet, data: DataSpec) -> set[str]:
    return {match for name in data.text for match in matches(name, sheet.names)}


def _conventions(sheet: Sheet, data: DataSpec) -> Conventions:
    @cache
    def usual_decimal() -> str | None:
        written = (column for column in sheet.columns if pd.api.types.is_string_dtype(column.dtype))
        sure, _ = decimal_marks(text_of(cell) for cell in chain.from_iterable(written) if isinstance(cell, str))
        if sure:
            return min(sure) if len(sure) == 1 else None
        return None if sheet.separator == ";" else "."

    return Conventions(data.decimal, data.thousands, data.missing, usual_decimal)


def _total(sheet: Sheet, data: DataSpec) -> tuple[str, str] | None:
    """The column and cell that call the last row, and no other, a total."""
    declared = _declared_text(sheet, data)
    for name, column in zip(sheet.names, sheet.columns, strict=True):
        is_total = len(column) > 2 and name not in declared and _TOTAL.fullmatch(text := text_of(column[-1]))
        if is_total and text not in map(text_of, column[:-1]):
            return name, text
    return None


def _is_long(sheet: Sheet, longer: Longer) -> bool:
    """Whether it has the columns that stacking would make and none to stack, as a simulated table has."""
    ends = chain.from_iterable((item,) if isinstance(item, str) else item for item in longer.columns)
    return {longer.names, longer.values} <= set(sheet.names) and not any(matches(end, sheet.names) for end in ends)


def _stacked(sheet: Sheet, longer: Longer) -> tuple[str, ...]:
    def run(ends: tuple[str, ...], span: Span | None) -> list[str]:
        first, last = (find_column(end, sheet.names, sheet.origin, span) for end in (ends[0], ends[-1]))
        names = sheet.names
        if first.isdecimal() and last.isdecimal():  # years, wherever their columns stand
            names = sorted(filter(str.isdecimal, names), key=float)
        start, stop = names.index(first), names.index(last)
        return names[start : stop + 1] if start <= stop else names[stop : start + 1][::-1]

    runs = (run((item,) if isinstance(item, str) else item, longer.span) for item in longer.columns)
    return tuple(dict.fromkeys(chain.from_iterable(runs)))


def _longer(sheet: Sheet, longer: Longer, stacked: tuple[str, ...]) -> Sheet:
    """Each row becomes one row for each stacked column."""
    columns = dict(zip(sheet.names, sheet.columns, strict=True))
    kept = [name for name in sheet.names if name not in stacked]
    for name in longer.names, longer.values:
        if name in kept or longer.names == longer.values:
            cause = f"data.longer would give {sheet.origin.source} a second column named {name}"
            raise InputError(cause, "choose another name for it", longer.span)
    count = len(sheet.origin.lines)
    limits.check_shape(f"{sheet.origin.source}, made longer,", count * len(stacked), len(kept) + 2)
    rows = np.repeat(np.arange(count), len(stacked))
    names = np.tile(np.array(stacked, dtype=object), count)
    values = np.column_stack([np.asarray(columns[name], dtype=object) for name in stacked]).ravel()
    return Sheet(
        sheet.origin.take(rows),
        [*kept, longer.names, longer.values],
        [*(columns[name][rows] for name in kept), names, values],
    )
