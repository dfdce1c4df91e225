"""Parts of a table that stand alone, to be sent to other processes and compared between runs."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from fishmodel.dsl.syntax import Column
from fishmodel.errors import InputError, listing
from fishmodel.tables.cells import Cells, Reading, View
from fishmodel.tables.limits import MAX_PARTS
from fishmodel.tables.table import Table


def split(table: Table, by: Sequence[str]) -> dict[tuple[str, ...], Table]:
    """The rows under each combination of labels, in the order of the labels."""
    if not by:
        return {(): detached(table)}
    codes, levels = zip(*(table.codes(Column(name)) for name in by), strict=True)
    found, part, sizes = np.unique(np.column_stack(codes), axis=0, return_inverse=True, return_counts=True)
    if len(found) > MAX_PARTS:
        cause = f"{listing(by)} would split {table.source} into {len(found):,} parts, and the limit is {MAX_PARTS:,}"
        raise InputError(cause, "split by a column of labels, such as the stock")
    rows = np.split(np.argsort(part.ravel(), kind="stable"), np.cumsum(sizes)[:-1])
    labels = (tuple(own[code] for own, code in zip(levels, each, strict=True)) for each in found)
    return {label: detached(table.take(own)) for label, own in zip(labels, rows, strict=True)}


def detached(table: Table) -> Table:
    """The same table, holding nothing of other rows. Its cells keep the reading that the whole file gave them."""
    scope = table.scope
    columns, fixed = ({name: _detached(view) for name, view in each.items()} for each in (scope.columns, scope.fixed))
    return Table(replace(scope, columns=columns, fixed=fixed))


def _detached(view: View) -> View:
    cells, whole = view.cells, view.cells.reading
    index, used = pd.factorize(view.index)
    known = Reading(index, whole.typed[used], whole.labels[used], whole.numbers[used], whole.kinds[used], whole.is_text)
    headers = cells.headers and tuple(cells.headers[place] for place in view.rows % len(cells.headers))
    return View.of(Cells(cells.raw[view.rows], declared_text=cells.declared_text, headers=headers, known=known))


def contents(table: Table) -> str:
    """Text that is the same for two detached tables only if they read alike, wherever their rows stood in a file."""
    readings = {name: view.cells.reading for name, view in {**table.scope.columns, **table.scope.fixed}.items()}
    return json.dumps({name: vars(reading) for name, reading in readings.items()}, default=lambda array: array.tolist())
