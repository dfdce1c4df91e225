"""Figures of empirical and fitted variograms."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from fishmodel.results.style import COLOURS, GREY, caption
from fishmodel.spatial.covariance import SHAPES
from fishmodel.spatial.sizing import plain
from fishmodel.spatial.variogram import Variogram, VariogramModel

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

COMPASS = {0: "north-south", 45: "northeast-southwest", 90: "east-west", 135: "southeast-northwest"}
FEW_PAIRS = 30


def draw_models(empirical: Variogram, models: list[VariogramModel], name: str, unit: str, figure: Figure) -> None:
    """Each single shape, and the best sum of two."""
    axes = _axes(figure, unit)
    distance = np.linspace(0, empirical.distance.max(), 200)
    best_sum = next((model for model in models if len(model.shapes) == 2), None)
    colours: dict[tuple[str, ...], str] = {(shape,): colour for shape, colour in zip(SHAPES, COLOURS, strict=True)}
    for rank, model in enumerate(models, 1):
        if model.shapes in colours or model is best_sum:
            reach = f"range {' + '.join(map(plain, model.ranges))} {unit}" if model.levels_off else "no sill in reach"
            axes.plot(
                distance,
                model.semivariance(distance),
                "--" if model is best_sum else "-",
                color=colours.get(model.shapes, GREY),
                linewidth=2.4 if model.shapes == ("matern",) else 1.3,
                label=f"{rank}. {model.name}, {reach}",
            )
    areas = 12 + 60 * empirical.pairs / empirical.pairs.max()
    axes.scatter(
        empirical.distance, empirical.semivariance, areas, "black", zorder=3, label="empirical, sized by pairs"
    )
    _finish(axes)
    figure.suptitle(f"Variogram of {name}")
    caption(figure, "\n".join(f"{key} range: {shape.range_definition}" for key, shape in SHAPES.items()))


def draw_directions(
    empirical: Variogram, directional: dict[int, Variogram], name: str, unit: str, figure: Figure
) -> None:
    axes = _axes(figure, unit)
    axes.plot(empirical.distance, empirical.semivariance, color="#CCCCCC", linewidth=5, label="all directions")
    for (direction, each), colour, marker in zip(directional.items(), COLOURS, "os^D", strict=True):
        firm = each.pairs >= FEW_PAIRS
        text = f"{direction}°, {COMPASS[direction]}"
        axes.plot(each.distance[firm], each.semivariance[firm], color=colour, marker=marker, ms=4, lw=1.2, label=text)
    _finish(axes)
    figure.suptitle(f"Directional variograms of {name}")
    caption(
        figure,
        f"Pairs within 22.5° of each bearing; bins with under {FEW_PAIRS} pairs are left out.\n"
        "No range is fitted here. Under isotropy the curves differ only by chance.",
    )


def _axes(figure: Figure, unit: str) -> Axes:
    figure.set_size_inches(8, 5.6)
    return figure.add_subplot(xlabel=f"distance ({unit})", ylabel="semivariance")


def _finish(axes: Axes) -> None:
    axes.set(xlim=(0, None), ylim=(0, 1.08 * axes.get_ylim()[1]))
    axes.legend(loc="lower right")
