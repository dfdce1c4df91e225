"""Each kind of source, read into a Sheet."""

from __future__ import annotations

import bz2
import gzip
import lzma
import os
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from fishmodel.dsl.spec import DataSpec
from fishmodel.errors import InputError, listing, suggest
from fishmodel.tables import limits
from fishmodel.tables.delimited import read_delimited
from fishmodel.tables.layout import find_table
from fishmodel.tables.sheet import Origin, Sheet
from fishmodel.tables.spelling import PLAIN, matches, text_of

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame

_R_COMPRESSIONS: dict[bytes, Callable[[Any], Any]] = {b"\x1f\x8b": gzip.open, b"BZ": bz2.open, b"\xfd7": lzma.open}


def read(source: Source, data: DataSpec) -> Sheet:
    if isinstance(source, pd.DataFrame):
        return _from_frame(source, "the data frame")
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"a {type(source).__name__} is not a table", "pass a path or a pandas DataFrame")
    path = Path(source)
    with opening(path):
        return _READERS.get(path.suffix.lower(), read_delimited)(path, data)


@contextmanager
def opening(path: Path) -> Iterator[None]:
    try:
        if not path.is_file():
            files = [file.name for file in path.parent.glob("*" + path.suffix) if file.is_file()]
            cause = f"{path} is not a file" if path.exists() else f"there is no file {path}"
            raise InputError(cause, suggest(path.name, files) if files else "check the path")
        limits.check_bytes(path.name, path.stat().st_size)
        yield
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}", "check the path and its permissions") from None


@contextmanager
def _parsing(path: Path, kind: str) -> Iterator[None]:
    """The libraries fail on a damaged file with errors of any class; a Rust panic is not even an Exception."""
    try:
        yield
    except (InputError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:
        fix = "save it again, as CSV if need be, under a name whose ending says what it is"
        raise InputError(f"{path.name} cannot be read as {kind} ({error})", fix) from None


def _from_frame(frame: pd.DataFrame, source: str) -> Sheet:
    if frame.columns.nlevels > 1:
        raise InputError(f"{source} has several levels of column names", "give each column one name")
    limits.check_shape(source, *frame.shape)
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame
    columns = [column.array.copy() for _, column in frame.items()]
    return Sheet(Origin(source, np.arange(len(frame)) + 1, "row"), [text_of(name) for name in frame.columns], columns)


def _holds_table(sheet: Any) -> bool:
    """A single column without a number is a page of notes."""
    cells = (row[0] for row in sheet.to_python()) if sheet.width == 1 else ()
    return bool(sheet.width > 1 or any(PLAIN.fullmatch(text_of(cell)) for cell in cells))


def _read_workbook(path: Path, data: DataSpec) -> Sheet:
    from python_calamine import CalamineWorkbook, CellError

    with _parsing(path, "a workbook"):
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                limits.check_bytes(path.name, sum(part.file_size for part in archive.infolist()))
        with CalamineWorkbook.from_path(path) as book:
            names = book.sheet_names
            if data.sheet is None:
                sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
                names = [each.name for each in sheets if _holds_table(each)] or names[:1]
            elif not (names := matches(data.sheet, names)):
                cause = f"{path.name} has no sheet {data.sheet}"
                raise InputError(cause, suggest(data.sheet, book.sheet_names), data.span)
            if len(names) > 1:
                fix = "name one with data.sheet, or save it in a file of its own"
                raise InputError(f"{path.name} has several sheets: {listing(names)}", fix, data.span)
            sheet = book.get_sheet_by_name(names[0], load_merged_cells=False)
            limits.check_shape(path.name, sheet.height - 1, sheet.width)
            rows = sheet.to_python(preserve_errors=True)  # or #DIV/0! would read as an empty cell
    cells = [cell.value if isinstance(cell, CellError) else cell for row in rows for cell in row]
    grid = np.array(cells, dtype=object).reshape(sheet.height, sheet.width)
    lines = np.arange(len(grid)) + 1 + (sheet.start or (0, 0))[0]
    return find_table(grid, Origin(f"{path.name}, sheet {names[0]}", lines, "row"), data.header)


def _read_parquet(path: Path, data: DataSpec) -> Sheet:
    from arro3.core import DataType
    from arro3.io import read_parquet

    with _parsing(path, "Parquet"):
        if not path.read_bytes().endswith(b"PAR1"):  # arro3 would print a panic
            raise ValueError("it is cut short, or of another kind")
        reader = read_parquet(path)
        schema = reader.schema
        cells: list[list[object]] = [[] for _ in schema.names]
        for batch in reader:
            limits.check_shape(path.name, len(cells[0]) + batch.num_rows, len(cells))
            for column, part in zip(cells, batch.columns, strict=True):
                column += part.to_pylist()
        columns = [
            pd.Series(column, name=name, dtype="category" if DataType.is_dictionary(kind) else None)
            for name, kind, column in zip(schema.names, schema.types, cells, strict=True)
            if not name.startswith("__index_level_")
        ]
        return _from_frame(pd.concat(columns, axis=1), path.name)


def _read_rds(path: Path, data: DataSpec) -> Sheet:
    from rdata import conversion, parser

    classes = {
        **conversion.DEFAULT_CLASS_MAP,
        "Date": lambda days, _: pd.to_datetime(np.ma.filled(days.astype(float), np.nan), unit="D"),
        "POSIXct": lambda seconds, _: pd.to_datetime(seconds, unit="s"),
    }
    with _parsing(path, "an .rds file"), warnings.catch_warnings(action="ignore"), path.open("rb") as file:
        # Unpacked here, since rdata would unpack without limit.
        unpack = _R_COMPRESSIONS.get(file.peek(2)[:2])
        content = (unpack(file) if unpack else file).read(limits.MAX_BYTES + 1)
        limits.check_bytes(path.name, len(content))
        frame = conversion.convert(parser.parse_data(content, extension=".rds"), classes)
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"{path.name} does not hold a data frame", "in R, use saveRDS(as.data.frame(x), file)")
    return _from_frame(frame, path.name)


def _refuse_workspace(path: Path, data: DataSpec) -> Sheet:
    raise InputError(f"{path.name} is an R workspace, not one table", 'in R, use saveRDS(x, "x.rds")')


_READERS = {
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], _read_workbook),
    **dict.fromkeys([".parquet", ".pq"], _read_parquet),
    **dict.fromkeys([".rdata", ".rda"], _refuse_workspace),
    ".rds": _read_rds,
}
