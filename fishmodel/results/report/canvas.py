"""Grids of panels. They are laid out by arithmetic, since measuring every label would treble the cost of a page."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator

from fishmodel.arrays import Floats
from fishmodel.numerics import arviz
from fishmodel.results.style import BLUE, GREY, STYLE
from fishmodel.text import printable

WIDTH = 9.6  # inches, which the page shows at 96 pixels each
LETTER = 0.066  # the width in inches of a letter of a label
LOOK: dict[Any, Any] = STYLE | {
    "font.size": 8.5,
    "axes.titlesize": 8.5,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.edgecolor": "#888888",
    "axes.linewidth": 0.7,
    "legend.fontsize": 8.5,
    "lines.linewidth": 1.4,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "svg.fonttype": "none",
    "svg.hashsalt": "fishmodel",
    "pdf.fonttype": 42,
}


def short(text: object, most: int = 26) -> str:
    """A label on one line, with its middle left out if it is long."""
    whole = printable(str(text)).replace("\n", " ")
    return whole if len(whole) <= most else f"{whole[: most // 2 - 1]}\u2026{whole[-(most // 2) :]}"


def tick(value: float, _: object = None) -> str:
    if value and not 1e-4 <= abs(value) < 1e6 and float(f"{value:.3g}") == float(f"{value:.9g}"):
        mantissa, _, power = f"{value:.2e}".partition("e")
        return f"{float(mantissa):g}e{int(power)}".replace("-", "\u2212")
    return f"{value:z.9g}".replace("-", "\u2212")


def grid(
    count: int,
    across: int,
    height: float,
    *,
    left: float = 0.75,
    above: float = 0.35,
    below: float = 0.5,
    widest: float = WIDTH,
    legend: bool = False,
) -> tuple[Figure, list[Axes]]:
    """Each panel is `height` inches tall, and has the margins `left`, `above` and `below` for its labels."""
    across = min(across, count)
    pitch, down = min(widest, (WIDTH - 0.1) / across), -(-count // across)
    size = np.array([pitch * across + 0.1, down * (above + height + below) + 0.3 * legend])
    figure, panels = Figure(figsize=(size[0], size[1])), []
    for place in range(count):
        corner = (place % across * pitch + left, (down - 1 - place // across) * (above + height + below) + below)
        axes = figure.add_axes((*(corner / size), *((pitch - left - 0.15, height) / size)))
        for axis, inches in ((axes.xaxis, (pitch - left) / 0.55), (axes.yaxis, height / 0.33)):
            axis.set_major_locator(MaxNLocator(int(np.clip(inches, 3, 8)), steps=[1, 2, 5, 10]))
            axis.set_major_formatter(FuncFormatter(tick))
        panels.append(axes)
    return figure, panels


def letters(axes: Axes) -> int:
    """How long a label fits along a panel."""
    return int(axes.bbox.width / axes.figure.dpi / LETTER)


def heading(axes: Axes, name: object, detail: str = "") -> None:
    axes.set_title(short(name, letters(axes)), pad=16 if detail else 6)
    if detail:
        text = short(detail, letters(axes) + 2)
        axes.annotate(text, (0, 1), (0, 5), "axes fraction", "offset points", color=GREY, fontsize=7.5)


def add_legend(figure: Figure, entries: dict[str, dict[str, Any]]) -> None:
    """Along the top, in the room that `grid` left for it."""
    handles = [Line2D([], [], **style) for style in entries.values()]
    figure.legend(handles, [short(name, 40) for name in entries], loc="upper center", ncols=len(entries))


def zero_line(axes: Axes, upright: bool = False) -> None:
    (axes.axvline if upright else axes.axhline)(0, color="#AAAAAA", linewidth=0.7, zorder=0.5)


def whole_ticks(axes: Axes, times: Floats) -> None:
    locator = axes.xaxis.get_major_locator()
    if isinstance(locator, MaxNLocator):
        locator.set_params(integer=bool((times % 1 == 0).all()))


def band(axes: Axes, x: Floats, low: Floats, middle: Floats, high: Floats, colour: str = BLUE) -> None:
    if len(x) == 1:
        axes.vlines(x, low, high, color=colour, alpha=0.25, linewidth=6)
    axes.fill_between(x, low, high, color=colour, alpha=0.22, linewidth=0)
    axes.plot(x, middle, color=colour)


def density(axes: Axes, draws: Floats) -> tuple[Floats, Floats]:
    """Plots a kernel estimate, less any far tails, on a panel with no scale of height; returns the curve."""
    low, high = np.quantile(draws, [0.05, 0.95])
    kept = draws[(draws >= 2.5 * low - 1.5 * high) & (draws <= 2.5 * high - 1.5 * low)]
    if np.ptp(kept) > 0:
        repeats = len(kept) / len(np.unique(kept))  # resampled draws repeat, and need a wider kernel
        x, height, _ = arviz.load().kde(kept, grid_len=128, bw="scott", bw_fct=min(repeats**0.2, 2))
    else:  # a chain that never moved
        x, height = kept[0] + np.array([-1e-3, 0, 1e-3]) * (abs(kept[0]) or 1), np.array([0.0, 1.0, 0.0])
    height = height / np.trapezoid(height, x) * len(kept) / len(draws)
    axes.plot(x, height, color=BLUE)
    axes.set(yticks=[], ylim=(0, 1.08 * height.max()))
    axes.spines["left"].set_visible(False)
    return x, height


def name_rows(axes: Axes, names: Sequence[str], most: int = 26) -> None:
    """The first is at the top."""
    axes.set_yticks(range(len(names)), [short(name, most) for name in names])
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0, labelcolor="black")


def room_for(names: Sequence[str], most: int = 26) -> float:
    """The margin in inches that `name_rows` needs."""
    return 0.3 + 1.05 * LETTER * max(len(short(name, most)) for name in names)
