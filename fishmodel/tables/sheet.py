"""Named columns and where their rows came from, before any cell is interpreted."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fishmodel.arrays import Bools, Ints
from fishmodel.errors import InputError, listing


@dataclass(frozen=True, eq=False)
class Origin:
    source: str
    lines: Ints  # of each row, counted from 1
    unit: str = "line"
    hint: str = ""  # how the header was found, for when a column is not

    def take(self, rows: Ints | Bools) -> Origin:
        return replace(self, lines=self.lines[rows])

    def where(self, rows: Ints | Bools) -> str:
        lines = np.unique(self.lines[rows] if len(rows) else [])
        if not len(lines):
            return self.source
        return f"{self.source}, {self.unit}{'s' * (len(lines) > 1)} {listing(lines.tolist(), 3)}"


@dataclass(frozen=True, eq=False)
class Sheet:
    origin: Origin
    names: list[str]
    columns: list[Any]  # NumPy or pandas arrays
    separator: str | None = None

    def __post_init__(self) -> None:
        if repeated := [name for name, count in Counter(self.names).items() if count > 1]:
            cause = f"{self.origin.source} has more than one column named {listing(repeated)}"
            raise InputError(cause, f"give each column its own name{self.origin.hint}")


def shown(text: str) -> str:
    """A cell as quoted in a message: on one line, and short."""
    return '"' + repr(text[:40])[1:-1] + "..." * (len(text) > 40) + '"'
