"""Writing values of the responses' left sides back into the columns that they come from."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fishmodel.arrays import Floats, Ints
from fishmodel.dsl.spec import ResponseSpec
from fishmodel.dsl.syntax import Column, Expr, written_out
from fishmodel.errors import InputError
from fishmodel.model.families import FAMILIES
from fishmodel.model.observations import known_sizes
from fishmodel.results.prediction.inverse import Inverse, peel, subject
from fishmodel.results.prediction.outcomes import OutOfRange
from fishmodel.tables import Table
from fishmodel.tables.spelling import matches

Filling = tuple[ResponseSpec, Ints, Floats]  # a response, some rows of a table, and its left side's values there


def is_recorded(spec: ResponseSpec, table: Table) -> bool:
    """Whether the table has the response's own column."""
    column = subject(spec, written_out(spec.formula.left, table.scope.derive))
    return column is None or bool(matches(column.name, table.columns))


def filled(table: Table, fillings: list[Filling]) -> Table:
    """The table whose left sides have these values. The other cells of the responses' columns are emptied."""
    bare, columns = Table(replace(table.scope, derive=())), dict[str, Floats]()
    for spec, rows, values in fillings:
        left, own = written_out(spec.formula.left, table.scope.derive), bare.take(rows)
        column, (raw, steps) = subject(spec, left), peel(spec, left, own)
        with np.errstate(all="ignore"):
            cells = Inverse.on(steps, own).apply(values[:, None], np.arange(len(rows)))[:, 0]
        if column is None or (raw != column and not _gives_itself(raw, column, own, cells)):
            fix = "put a column on the left, or a transformation of one that can be undone"
            raise InputError(f"{left} cannot be turned back into a column", fix, spec.formula.left.span)
        allowed = bool(spec.whole) or FAMILIES[spec.family.name].allows(values, known_sizes(spec, table.take(rows)))
        if (lost := ~(np.isfinite(cells) & allowed) | ((cells == 0) & (values < -700) & ("exp" in dict(steps)))).any():
            cause = f"the simulated {spec.formula.left} gives no usable {column} ({own.where(lost)})"
            raise OutOfRange(cause, "narrow the priors, or give the parameters values")
        name = next(iter(matches(column.name, table.columns)), column.name)
        if not np.isnan(columns.setdefault(name, np.full(len(table), np.nan))[rows]).all():
            cause = f"{spec.whole_name} and another response would both fill {name} in the same rows"
            raise InputError(
                cause, "add the columns that their rows filters use, or give each its own column", spec.span
            )
        columns[name][rows] = cells
    for name, cells in columns.items():
        is_whole = bool(np.all((cells == np.round(cells)) & (np.abs(cells) < 2**53)))
        table = _with_column(table, name, cells.astype(np.int64) if is_whole else cells)
    return table


def _with_column(table: Table, name: str, cells: Floats) -> Table:
    """Sets a column of the source, even one that a derived column hides."""
    scope = Table(replace(table.scope, derive=())).assign(name, cells).scope
    return Table(replace(scope, derive=table.scope.derive))


def _gives_itself(expr: Expr, column: Column, table: Table, cells: Floats) -> bool:
    """As round(y) of a count does, or y > 0 of a zero or one."""
    try:
        return bool(np.array_equal(table.assign(column.name, cells).numbers(expr), cells))
    except InputError:
        return False
