"""Writing predictions and simulated tables."""

from __future__ import annotations

import csv
import io
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from fishmodel.arrays import Floats
from fishmodel.dsl.spec import DataSpec
from fishmodel.errors import InputError
from fishmodel.results.fit import Fit
from fishmodel.results.folder import FILES
from fishmodel.results.output import PathLike, check_file, new_file
from fishmodel.tables import write_csv
from fishmodel.tables.spelling import PLAIN

DIGITS = 7


def rounded(values: Floats, spread: Floats) -> Floats:
    """To the digits that float32 holds, or further where the spread is smaller than they would show."""
    with np.errstate(all="ignore"):
        size = np.where(spread > 0, np.minimum(np.abs(values), 100 * spread), np.abs(values))
        digits = DIGITS - 1 - np.floor(np.log10(size))
        up, down = 10.0 ** np.maximum(digits, 0), 10.0 ** np.maximum(-digits, 0)
        short = np.round(values * up / down) * down / up
    return np.where(np.isfinite(short), short, values)


def inputs_of(fit: Fit | None, *sources: object) -> list[object]:
    """The files that an output may not replace."""
    own = [fit.model.spec.path, fit.model.spec.data.file] if fit else []
    own += [fit.folder / name for name in FILES] if fit and fit.folder else []
    return [each for each in (*sources, *own) if isinstance(each, str | os.PathLike) and Path(each).exists()]


def check_table(output: PathLike, kind: str, last_columns: Sequence[str]) -> None:
    """A table replaces only an earlier one of its kind, known by how its header ends."""
    ending = ",".join(last_columns).encode()
    check_file(output, kind, lambda content: content.partition(b"\n")[0].strip().replace(b'"', b"").endswith(ending))


def save(
    frame: pd.DataFrame, output: PathLike, kind: str, last_columns: Sequence[str], fit: Fit | None, *sources: object
) -> None:
    with new_file(output, inputs_of(fit, *sources)) as path:
        check_table(output, kind, last_columns)
        write_csv(frame, path)


def csv_text(frame: pd.DataFrame) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        write_csv(frame, path := Path(scratch, "table.csv"))
        return path.read_bytes().decode()


def in_dialect(frame: pd.DataFrame, data: DataSpec, labels: list[str]) -> bytes:
    """The table as a spec with these `data` settings reads it. `labels` are the columns that hold no numbers."""
    if data.decimal == "," or data.thousands == ".":
        numbers = frame.drop(columns=labels).map(lambda cell: "" if pd.isna(cell) else str(cell))
        commas = numbers.map(lambda cell: cell.replace(".", ",") if PLAIN.fullmatch(cell) else cell)
        frame = pd.concat([frame[labels], commas], axis=1)[frame.columns]
    text = csv_text(frame)
    if data.separator not in (None, ","):
        rows, buffer = csv.reader(io.StringIO(text, newline="")), io.StringIO()
        csv.writer(buffer, delimiter=data.separator or ",", quoting=csv.QUOTE_ALL, lineterminator="\n").writerows(rows)
        text = buffer.getvalue()
    try:
        return ("\n" * ((data.header or 1) - 1) + text).encode(data.encoding or "utf-8")
    except UnicodeEncodeError as error:
        raise InputError(f"the table cannot be written as {data.encoding}: {error}", "remove data.encoding") from None
