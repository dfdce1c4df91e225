"""Text files of separated cells."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from pathlib import Path

import numpy as np

from fishmodel.arrays import Ints, Labels
from fishmodel.dsl.spec import DataSpec
from fishmodel.errors import InputError
from fishmodel.tables import limits
from fishmodel.tables.layout import SAMPLE_ROWS, find_table
from fishmodel.tables.sheet import Origin, Sheet

_SEPARATORS = "\t;|,"  # a tie goes to the first, since commas are also found inside cells
_SAMPLE_CHARACTERS = 200_000
_ENCODING_FIX = "save it as CSV UTF-8, or set data.encoding (Windows programs often write cp1252 or utf-16)"


def read_delimited(path: Path, data: DataSpec) -> Sheet:
    text = decode(path, data.encoding)
    separator = data.separator or _separator(text)
    grid, origin, widths = split(text, separator, path.name)
    return find_table(grid, origin, data.header, widths, separator)


def decode(path: Path, encoding: str | None = None) -> str:
    try:
        text = path.read_bytes().decode(encoding or "utf-8-sig")
    except LookupError:
        raise InputError(f"data.encoding names an unknown encoding, {encoding}", _ENCODING_FIX) from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path.name}, line {line}: this is not {encoding or 'UTF-8'} text", _ENCODING_FIX) from None
    if "\0" in text:
        raise InputError(f"{path.name} is not {encoding or 'UTF-8'} text: it holds zero bytes", _ENCODING_FIX)
    return text


def split(text: str, separator: str, source: str) -> tuple[Labels, Origin, Ints]:
    """The cells padded to a rectangle, the line on which each row starts, and how many cells it had."""
    limits.check_count(source, max(text.count("\n"), text.count("\r")) - 1, limits.MAX_ROWS, "rows")
    limits.check_count(source, text.count(separator), limits.MAX_CELLS, "cells")
    if separator != " " and '" ' in text:  # the csv module refuses padding after a closing quote
        text = re.sub(rf'((?:^|{re.escape(separator)}) *"(?:[^"]|"")*+") *', r"\1", text, flags=re.MULTILINE)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True)
    cells: list[str] = []
    counts, ends = [], [0]
    try:
        for row in reader:
            cells += row
            counts.append(len(row))
            ends.append(reader.line_num)
    except csv.Error as error:
        fix = 'close each quoted cell just before its separator, and write a quote inside one as ""'
        raise InputError(f"{source}, line {ends[-1] + 1}: cannot split this into cells ({error})", fix) from None
    widths = np.array(counts, dtype=int)
    width = int(widths.max(initial=0))
    limits.check_shape(source, len(widths) - 1, width)
    grid = np.full((len(widths), width), "", dtype=object)
    grid[np.arange(width) < widths[:, None]] = np.fromiter(cells, dtype=object, count=len(cells))
    return grid, Origin(source, np.array(ends[:-1], dtype=int) + 1), widths


def _separator(text: str) -> str:
    """The one that, outside quotes, occurs equally often on most lines."""
    lines = re.sub(r'"[^"]*"', "", text[:_SAMPLE_CHARACTERS]).splitlines()[:SAMPLE_ROWS]

    def agreement(separator: str) -> int:
        return max(Counter(line.count(separator) for line in lines if separator in line).values(), default=0)

    best = max(_SEPARATORS, key=agreement)
    return best if agreement(best) else ","
