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
from fishmodel.tables.spelling import guarded, text_of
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


def store(table: Table, path: str | os.PathLike[str]) -> DataSpec:
    """Writes a table in plain notation, with any derived values that its rows alone could not give again.

    Returns the `data` section that reads it back. The table is already long and filtered, so that does neither.
    """
    views = {**table.scope.columns, **table.scope.fixed}
    _write(pd.DataFrame({name: _stored(view) for name, view in views.items()}, dtype=object), Path(path))
    text = tuple(name for name, view in views.items() if _must_be_declared(view))
    return DataSpec(Path(path), separator=",", decimal=".", header=1, missing=(), text=text, derive=table.scope.derive)


def restore(data: DataSpec) -> Table:
    """The table that `store` wrote. Nothing is inferred again, since fewer rows could suggest another reading."""
    assert data.file is not None
    with opening(data.file):
        grid, origin, widths = split(decode(data.file), ",", data.file.name)
    if not grid.size or (widths != widths[0]).any():
        raise InputError(f"{data.file} is not as the fit wrote it", "fit the model again")
    rows, exact = np.arange(len(grid) - 1), replace(EXACT, text_is_pure=True)
    names = map(text_of, grid[0])
    views = {
        name: View(Cells(cells, exact, name in data.text), rows) for name, cells in zip(names, grid[1:].T, strict=True)
    }
    fixed = {name: views.pop(name) for name in list(views) if name.startswith(".derive.")}
    return Table(Scope(origin.take(rows + 1), views, data.derive, fixed))


def _stored(view: View) -> Labels:
    stored: Labels = np.array([guarded(text) for text in view.cells.reading.labels], dtype=object)[view.index]
    return stored


def _must_be_declared(view: View) -> bool:
    """Whether it is text that could pass for numbers."""
    reading = view.cells.reading
    all_words = set(np.unique(reading.kinds[view.index])) - {Kind.MISSING} == {Kind.WORD}
    return view.cells.declared_text or (reading.is_text and not all_words)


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
