"""Finding the table in a grid of cells: below any title, above any notes, without empty rows and columns."""

from __future__ import annotations

from collections import Counter
from itertools import islice

import numpy as np

from fishmodel.arrays import Ints, Labels
from fishmodel.errors import InputError
from fishmodel.tables.sheet import Origin, Sheet, shown
from fishmodel.tables.spelling import DRESSED, text_of
from fishmodel.text import counted

SAMPLE_ROWS = 100


def find_table(
    grid: Labels, origin: Origin, header: int | None, widths: Ints | None = None, separator: str | None = None
) -> Sheet:
    """`widths` counts the cells on each line of a text file, before short lines were padded."""
    rows = _filled_rows(grid)
    if not len(rows):
        raise InputError(f"{origin.source} is empty", "give it a header and rows of data")
    if header is None:
        top = rows[_header([_filled(grid[row]) for row in rows[:SAMPLE_ROWS]])]
    elif header in origin.lines[rows]:
        top = np.searchsorted(origin.lines, header)
    else:
        cause = f"{origin.source} has no column names on {origin.unit} {header}"
        raise InputError(cause, f"set data.header to the number of the {origin.unit} that holds them")
    names = [text_of(cell) for cell in grid[top]]
    named = np.flatnonzero(names)
    body = _without_notes(grid, rows[rows > top], len(named))
    hint = f" (the names were read from {origin.unit} {origin.lines[top]}; data.header sets another)"
    if widths is not None:
        _check_widths(grid, body, widths, int(widths[top]), int(named[-1]) + 1, origin, hint)
        if len(named) == 1:
            hint = f"; the only column is {shown(names[named[0]])}, so set data.separator if there should be more"
    kept = [j for j, name in enumerate(names) if name or any(map(text_of, grid[body, j]))]
    return Sheet(
        Origin(origin.source, origin.lines[body], origin.unit, hint),
        [names[j] or f"column_{j + 1}" for j in kept],
        [grid[body, j] for j in kept],
        separator,
    )


def _filled(row: Labels) -> list[str]:
    return [text for text in map(text_of, row) if text]


def _filled_rows(grid: Labels) -> Ints:
    empty = np.arange(len(grid))
    for column in grid.T:
        empty = empty[[not text_of(cell) for cell in column[empty]]]
    return np.delete(np.arange(len(grid)), empty)


def _header(rows: list[list[str]]) -> int:
    """The first row that is as full as most; or the row above, if that has names where this has numbers."""
    counts = Counter(len(row) for row in rows)
    usual = max(counts, key=lambda size: (size > 1, counts[size], size))
    first = next(i for i, row in enumerate(rows) if len(row) == usual or (len(row) > usual and row[0][0] != "#"))
    if first and len(above := rows[first - 1]) >= max(2, usual - 1) and above[0][0] != "#":
        numbers_above, numbers = (sum(bool(DRESSED.fullmatch(text)) for text in row) for row in (above, rows[first]))
        return first - (numbers > numbers_above)
    return first


def _without_notes(grid: Labels, body: Ints, columns: int) -> Ints:
    """Notes are single cells at the foot of a wider table that follow an empty row or start with #."""
    end = len(body)
    for i in islice(reversed(range(1, len(body))), SAMPLE_ROWS if columns > 1 else 0):
        texts = _filled(grid[body[i]])
        if len(texts) > 1 or DRESSED.fullmatch(texts[0]):
            break
        if body[i] > body[i - 1] + 1 or texts[0][0] == "#":
            end = i
    return body[:end]


def _check_widths(grid: Labels, body: Ints, widths: Ints, width: int, named: int, origin: Origin, hint: str) -> None:
    """A lost or stray separator would move cells under the wrong names."""
    short = body[widths[body] < named]
    long = body[widths[body] > width]
    long = long[_filled_rows(grid[long, named:])]
    for rows, fix in (
        (short, "give each row a cell, even an empty one, for every column, and remove lines that are not data"),
        (long, "name every column and quote cells that contain the separator, or set data.separator"),
    ):
        if len(rows):
            count = widths[rows[0]]
            cause = f"{origin.where(rows)}: {counted(count, 'cell')} where the header has {named}"
            cause += f", starting with {shown(_filled(grid[rows[0]])[0])}"
            raise InputError(cause, fix + hint)
