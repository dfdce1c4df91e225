"""The largest tables that are read."""

from fishmodel.errors import InputError

MAX_BYTES = 200_000_000  # of a file, and of a workbook or .rds once unpacked
MAX_ROWS = 1_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 10_000_000
MAX_PARTS = 10_000  # that a table is split into, each to be fitted

_FIX = "save only the rows and columns that the model uses"


def check_bytes(source: str, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{source} holds more than the limit of {MAX_BYTES // 10**6} MB", _FIX)


def check_count(source: str, count: int, limit: int, unit: str) -> None:
    if count > limit:
        raise InputError(f"{source} has more than the limit of {limit:,} {unit}", _FIX)


def check_shape(source: str, rows: int, columns: int) -> None:
    check_count(source, rows, MAX_ROWS, "rows")
    check_count(source, columns, MAX_COLUMNS, "columns")
    check_count(source, rows * columns, MAX_CELLS, "cells")
