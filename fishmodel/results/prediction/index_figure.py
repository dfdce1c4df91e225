"""The plot of an index."""

from __future__ import annotations

from pathlib import Path
from textwrap import fill

import pandas as pd
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from fishmodel.results.figures import save_figure
from fishmodel.results.style import BLUE, ORANGE, PALE, STYLE, caption


def plot_index(frame: pd.DataFrame, name: str, axes: tuple[str, str] | None, caveats: list[str], path: Path) -> None:
    """The index, above the centre of gravity where there is one. Times are not joined, since some may be missing."""
    time = frame.iloc[:, 0]
    with rc_context(STYLE):
        figure = Figure((7.5, 5.8 if axes else 4), layout="constrained")
        layout = [["index"] * 2, ["cog_x", "cog_y"]] if axes else [["index"]]
        panels = figure.subplot_mosaic(layout, height_ratios=[2, 1][: len(layout)])  # type: ignore[arg-type]
        top = panels["index"]
        top.vlines(time, frame["q2.5"], frame["q97.5"], color=PALE, linewidth=min(6, 150 / len(frame)))
        top.plot(time, frame["mean"], "o", color=BLUE, label="mean, with its 95% interval")
        if frame["share_outside"].max() >= 0.005:
            outside = frame["mean"] * frame["share_outside"]
            top.plot(time, outside, "x", color=ORANGE, label="from cells outside the sampled covariate range")
        top.set_ylim(bottom=0 if frame["q2.5"].min() >= 0 else None)
        top.set_ylabel(f"area \u00d7 {name}, summed")
        top.ticklabel_format(axis="y", scilimits=(-4, 9))
        top.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
        for column, label in zip(("cog_x", "cog_y"), axes or (), strict=False):
            panels[column].plot(time, frame[column], "o", color=BLUE, markersize=4)
            panels[column].set_title(f"Centre of gravity: {label}")
        for panel in panels.values():
            panel.set_xlabel(str(time.name))
            panel.xaxis.set_major_locator(MaxNLocator("auto", integer=time.dtype.kind != "f"))
        figure.suptitle(f"Index of {name}")
        if caveats:
            caption(figure, "\n".join(fill(each, 110) for each in caveats))
        save_figure(figure, path, dpi=130)
