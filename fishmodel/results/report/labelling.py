"""Names beside the points of a scatter, placed so that none covers another or seems to belong to a neighbour."""

from __future__ import annotations

from itertools import product

import numpy as np
from matplotlib.axes import Axes

from fishmodel.arrays import Floats, Ints
from fishmodel.results.report.canvas import short
from fishmodel.results.style import GREY

# Lengths are in points, and a box is (left, bottom, right, top).
SIDES = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)])
GAPS = (4, 12, 22)  # beyond the first, a line leads from the point to its name
CLEARANCE = 5
LETTER, LINE = 4.2, 8.0


def _write(axes: Axes, text: str, point: Floats, gap: int, side: Ints) -> None:
    leader = {"arrowstyle": "-", "color": GREY, "linewidth": 0.5, "shrinkA": 0, "relpos": tuple((1 - side) / 2)}
    axes.annotate(
        text,
        (point[0], point[1]),
        (gap * side[0], gap * side[1]),
        textcoords="offset points",
        arrowprops=leader if gap > GAPS[0] else None,
        fontsize=7.5,
        ha=("right", "center", "left")[side[0] + 1],
        va=("top", "center", "bottom")[side[1] + 1],
    )


def name_points(axes: Axes, points: Floats, names: list[str], order: Ints) -> int:
    """Names the points in `order`, each on the first side of it that is free; returns how many found room."""
    scale = 72 / axes.figure.dpi
    at, frame = axes.transData.transform(points) * scale, np.array(axes.bbox.extents) * scale
    taken = np.hstack([at - CLEARANCE, at + CLEARANCE])
    for place in order:
        text = short(names[place], 24)
        size, others = np.array([LETTER * len(text), LINE]), np.delete(taken, place, axis=0)
        for gap, side in product(GAPS, SIDES):
            corner = at[place] + gap * side + (side - 1) * size / 2
            inside = (corner >= frame[:2]).all() and (corner + size <= frame[2:] + LINE).all()
            if inside and not ((corner < others[:, 2:]) & (corner + size > others[:, :2])).all(axis=1).any():
                _write(axes, text, points[place], gap, side)
                taken = np.vstack([taken, np.r_[corner, corner + size]])
                break
    return len(taken) - len(points)
