"""One topic of an exploration, and the look that its text and figures share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, PINK = COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7")
PALE, GREY = "#B9D3E6", "#555555"
STYLE: dict[Any, Any] = {
    "axes.formatter.use_mathtext": False,
    "axes.formatter.useoffset": False,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 11,
    "figure.titleweight": "bold",
    "legend.fontsize": 9,
    "legend.frameon": False,
    "text.parse_math": False,  # a $ in a user's label is a dollar
    "text.usetex": False,
}


@dataclass(frozen=True)
class Section:
    key: str
    title: str
    lines: list[str]
    numbers: dict[str, Any]
    figures: dict[str, Callable[[Figure], None]] = field(default_factory=dict)


def skipped(key: str, title: str, reason: str) -> Section:
    return Section(key, title, [f"Skipped: {reason}."], {"skipped": reason})


def printable(text: str) -> str:
    """A user's label cannot move the cursor or recolour the terminal."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


def columns(rows: Sequence[Sequence[str]]) -> list[str]:
    """The rows as aligned lines."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in rows]


def caption(figure: Figure, text: str) -> None:
    figure.supxlabel(text, fontsize=9, color=GREY)
