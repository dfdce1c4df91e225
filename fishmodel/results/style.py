"""The look that all figures share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7")
BLUE, ORANGE = COLOURS[:2]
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


def caption(figure: Figure, text: str) -> None:
    figure.supxlabel(text, fontsize=9, color=GREY)
