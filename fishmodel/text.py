"""Text for the terminal."""

from __future__ import annotations

import sys
from collections.abc import Sequence


def printable(text: str) -> str:
    """A user's label cannot move the cursor or recolour the terminal."""
    return "".join(each if each.isprintable() or each == "\n" else repr(each)[1:-1] for each in text)


def announce(message: str) -> None:
    """Progress and warnings go to standard error, apart from results."""
    print(printable(message), file=sys.stderr, flush=True)


def counted(count: int, noun: str) -> str:
    """`1 row`, or `1,200 rows`."""
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def columns(rows: Sequence[Sequence[str]], labels: int | None = None) -> list[str]:
    """The rows as aligned lines. Columns after the first `labels` are numbers, and are set to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    sides = [str.ljust if labels is None or place < labels else str.rjust for place in range(len(widths))]
    return [
        "  ".join(side(cell, width) for side, cell, width in zip(sides, row, widths, strict=True)).rstrip()
        for row in rows
    ]
