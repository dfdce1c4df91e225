"""What a page is made of. Any text here is escaped by the template, unless it is Markup."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from matplotlib.figure import Figure


@dataclass(frozen=True)
class Plot:
    """`key` names its file. A `dense` plot goes into the page as pixels, and any other as vectors."""

    key: str
    title: str
    caption: str
    figure: Figure
    dense: bool = False


@dataclass(frozen=True)
class Listing:
    """A table. Columns after the first `labels` are numbers; `flagged` cells, as (row, column), stand out."""

    title: str
    caption: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1
    flagged: Collection[tuple[int, int]] = ()


@dataclass(frozen=True)
class Remark:
    text: str


Item = Plot | Listing | Remark


def left_out(shown: int, total: int, things: str, which: str = "the first") -> str:
    """The sentence that ends the caption of a figure that had too much to show."""
    return f" Of {total:,} {things}, {which} {shown:,} are shown." if shown < total else ""
