"""The CSV files that the product writes, in which text stays text when a spreadsheet opens them."""

from __future__ import annotations

import csv
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from fishmodel.arrays import Labels
from fishmodel.dsl.spec import DataSpec
from fishmodel.errors import InputError
from fishmodel.tables.cells import EXACT, Cells, Kind, View
from fishmodel.tables.delimited import decode, split
from fishmodel.tables.scope import Scope
from fishmodel.tables.sources import opening
from fishmodel.tables.spelling import GUARD, guarded, text_of
from fishmodel.tables.table import Table

_OTHER_SEPARATORS = re.compile(r"[;|\t\r]")


def write_csv(frame: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Writes the columns, without the index; `load` and `load_new` read the same labels back."""
    safe = frame.copy()
    for j, (_, column) in enumerate(frame.items()):
        if not pd.api.types.is_numeric_dtype(column):
            texts = [guarded(cell) if isinstance(cell, str) else cell for cell in column.astype(object)]
            safe.isetitem(j, np.array(texts, dtype=object))
    _write(safe, Path(path))


def store(table: Table, path: str | os.PathLike[str]) -> None:
    """Writes a table in plain notation, with any derived values that its rows alone could not give again."""
    views = {**table.scope.columns, **table.scope.fixed}
    _write(pd.DataFrame({name: _stored(view) for name, view in views.items()}, dtype=object), Path(path))


def restore(data: DataSpec, path: str | os.PathLike[str]) -> Table:
    """The table that `store` wrote. Nothing is inferred again, since fewer rows could suggest another reading."""
    path = Path(path)
    with opening(path):
        grid, origin, widths = split(decode(path), ",", path.name)
    if not grid.size or (widths != widths[0]).any():
        raise InputError(f"{path} is not as the fit wrote it", "fit the model again")
    rows = np.arange(len(grid) - 1)
    views = {text_of(column[0]): View(_restored(column[1:]), rows) for column in grid.T}
    fixed = {name: views.pop(name) for name in list(views) if name.startswith(".derive.")}
    return Table(Scope(origin.take(rows + 1), views, data.derive, fixed))


def _stored(view: View) -> Labels:
    """A text column that could pass for numbers has a guard on every cell."""
    reading, index = view.cells.reading, view.index
    kinds = set(np.unique(reading.kinds[index]))
    all_guarded = reading.is_text and kinds - {Kind.MISSING} != {Kind.WORD}
    texts = [GUARD + text if all_guarded or text[:1] == GUARD else guarded(text) for text in reading.labels]
    stored: Labels = np.array(texts, dtype=object)[index]
    return stored


def _restored(texts: Labels) -> Cells:
    index, distinct = pd.factorize(texts)
    labels = np.array([guarded(text.removeprefix(GUARD)) for text in distinct], dtype=object)
    all_guarded = all(text[:1] == GUARD for text in distinct)
    return Cells(labels[index], replace(EXACT, text_is_pure=True), declared_text=all_guarded)


def _write(frame: pd.DataFrame, path: Path) -> None:
    header = [guarded(str(name)) for name in frame.columns]
    texts = [header, *(column.tolist() for _, column in frame.items() if not pd.api.types.is_numeric_dtype(column))]
    # Where lists are separated by semicolons, a spreadsheet would start a new cell inside unquoted text.
    quote_all = any(_OTHER_SEPARATORS.search("".join(map(str, each))) for each in texts)
    quoting: Literal[0, 2] = csv.QUOTE_NONNUMERIC if quote_all else csv.QUOTE_MINIMAL
    try:
        frame.to_csv(path, header=header, index=False, quoting=quoting, lineterminator="\n", compression=None)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}", "choose another path") from None
