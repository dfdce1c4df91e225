"""Longitudinal data: each group's series, and the gaps in it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from fishmodel.arrays import Floats, Ints
from fishmodel.dsl.syntax import label
from fishmodel.errors import listing
from fishmodel.model.observations import Observations
from fishmodel.results.explore.section import Section
from fishmodel.results.style import BLUE, ORANGE, caption
from fishmodel.results.timeline import Timeline, timeline_of
from fishmodel.text import columns, printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_LISTED = 25
MOST_PANELS = 30
MOST_LINES = 300
SPARSEST = 10  # steps for each distinct time, above which times are taken to be uneven


@dataclass(frozen=True)
class Series:
    group: str
    rows: int
    times: Floats  # distinct and increasing
    means: Floats
    gaps: Ints  # the positions of the times that a gap follows


def longitudinal(observed: Observations, rng: np.random.Generator) -> Section | None:
    timeline = timeline_of(observed)
    if timeline is None:
        return None
    times = observed.table.numbers(timeline.time)
    step = None if timeline.uneven else _step(times, timeline.step)
    series = _split(observed, timeline, times, step)
    time, by = label(timeline.time), ":".join(map(label, timeline.by))
    span = (float(times.min()), float(times.max()))
    records = [_record(each, step, span) for each in series]
    broken = sum(bool(record["gaps"]) for record in records)
    lines = [f"{len(series):,} series over {time}, from {_shown(times.min())} to {_shown(times.max())}"]
    lines[0] += f" in steps of {_shown(step)}; {broken:,} with gaps." if step else ", at uneven times."
    if len(records) > MOST_LISTED:
        lines.append(
            f"These {MOST_LISTED} {'miss most' if step else 'have the longest intervals'}; explore.json has all."
        )
    measure = "missing" if step else "longest_interval"
    worst = sorted(range(len(records)), key=lambda i: -records[i][measure])[:MOST_LISTED]
    lines += _table([records[i] for i in sorted(worst)], by, step)
    numbers = {"time": time, "by": by, "step": step, "groups": records}
    drawn = series if len(series) <= MOST_LINES else [series[i] for i in rng.choice(len(series), MOST_LINES, False)]
    figure = partial(_draw, drawn, len(series), observed, time, by)
    return Section("series", "series and gaps", lines, numbers, {"series": figure})


def _step(times: Floats, declared: float | None) -> float | None:
    """The declared step, or else the one that the times suggest, if every time is a whole number of them apart."""
    distinct = np.unique(times)
    if len(distinct) < 2:
        return declared
    intervals = np.diff(distinct)
    whole = (intervals % 1 == 0).all() and intervals.max() < 2**53
    step = declared or float(np.gcd.reduce(intervals.astype(np.int64)) if whole else intervals.min())
    steps = (distinct - distinct[0]) / step
    dense = declared or steps[-1] <= SPARSEST * len(distinct)
    return step if dense and np.abs(steps - steps.round()).max() < 1e-4 else None


def _split(observed: Observations, timeline: Timeline, times: Floats, step: float | None) -> list[Series]:
    factors = [observed.table.codes(expr) for expr in timeline.by]
    keys = np.column_stack([*(codes for codes, _ in factors), times])
    cells, cell, counts = np.unique(keys, axis=0, return_inverse=True, return_counts=True)
    means = np.bincount(cell.ravel(), observed.y) / counts
    starts = np.flatnonzero(np.diff(cells[:, :-1], axis=0).any(axis=1)) + 1
    series = []
    for part in np.split(np.arange(len(cells)), starts):
        name = ":".join(levels[int(cells[part[0], j])] for j, (_, levels) in enumerate(factors)) or "all rows"
        gaps = np.flatnonzero(np.diff(cells[part, -1]) > 1.5 * (step or np.inf))
        series.append(Series(name, int(counts[part].sum()), cells[part, -1], means[part], gaps))
    return series


def _record(series: Series, step: float | None, span: tuple[float, float]) -> dict[str, Any]:
    """A late start and an early end, within the `span` of all the series, count as gaps."""
    times = series.times.tolist()
    gaps, missing = [], None
    if step:
        around = pairwise([span[0] - step, *times, span[1] + step])
        gaps = [[before + step, after - step] for before, after in around if after - before > 1.5 * step]
        missing = round((span[1] - span[0]) / step) + 1 - len(times)
    return {
        "group": series.group,
        "rows": series.rows,
        "first": times[0],
        "last": times[-1],
        "longest_interval": float(np.diff(series.times).max(initial=0)),
        "missing": missing,
        "gaps": gaps,
    }


def _table(records: list[dict[str, Any]], by: str, step: float | None) -> list[str]:
    rows = [[by or "series", "rows", "first", "last", *(["missing", "gaps"] if step else ["longest interval"])]]
    for record in records:
        gaps = listing((" to ".join(dict.fromkeys(map(_shown, gap))) for gap in record["gaps"]), 5)
        ending = [str(record["missing"]), gaps] if step else [_shown(record["longest_interval"])]
        span = [_shown(record["first"]), _shown(record["last"])]
        rows.append([_short(record["group"]), str(record["rows"]), *span, *ending])
    return columns(rows)


def _shown(time: float) -> str:
    return f"{time:.10g}"


def _short(group: str) -> str:
    return printable(group if len(group) <= 26 else group[:24] + "...")


def _draw(series: list[Series], total: int, observed: Observations, time: str, by: str, figure: Figure) -> None:
    """A panel for each group, over the others in grey; one panel for all when they are many."""
    from matplotlib.collections import LineCollection
    from matplotlib.ticker import MaxNLocator

    points = [np.column_stack([each.times, each.means]) for each in series]
    runs = [np.split(each, one.gaps + 1) for each, one in zip(points, series, strict=True)]
    everything = [run for each in runs for run in each]
    count = len(series) if len(series) <= MOST_PANELS else 1
    across = int(np.ceil(np.sqrt(count)))
    down = -(-count // across)
    figure.set_size_inches(max(8, 2.5 * across), max(5, 1.9 * down + 1))
    grid = figure.subplots(down, across, squeeze=False).ravel()
    extremes = np.vstack([np.min(np.vstack(points), axis=0), np.max(np.vstack(points), axis=0)])
    for index, axes in enumerate(grid[:count]):
        axes.update_datalim(extremes)  # as shared axes would be, which take time in the square of their number
        axes.tick_params(labelbottom=False, labelleft=index % across == 0)
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
        if index + across >= count:
            axes.set_xlabel(time)
            axes.tick_params(labelbottom=True)
        if len(series) > MOST_PANELS:
            axes.add_collection(LineCollection(everything, color=BLUE, linewidth=0.7, alpha=0.35))
            axes.plot(*np.vstack(points).T, ".", color=BLUE, markersize=2, alpha=0.35, rasterized=True)
            continue
        axes.add_collection(LineCollection(everything, color="#DDDDDD", linewidth=0.7), autolim=False)
        bridges = [points[index][gap : gap + 2] for gap in series[index].gaps]
        axes.add_collection(LineCollection(bridges, color=ORANGE, linewidth=1.2, linestyle=":"), autolim=False)
        axes.add_collection(LineCollection(runs[index], color=BLUE, linewidth=1.3), autolim=False)
        axes.plot(*points[index].T, ".", color=BLUE, markersize=4)
        axes.set_title(_short(series[index].group))
    for axes in grid[count:]:
        axes.remove()
    figure.supylabel(observed.label, fontsize=10)
    figure.suptitle(observed.spec.name + (f", by {by}" if by else ""))
    notes = {
        "Dotted lines cross gaps.": len(series) <= MOST_PANELS and len(everything) > len(series),
        "Rows that share a time are averaged.": any(each.rows > len(each.times) for each in series),
        f"{len(series)} of {total:,} groups, drawn at random.": len(series) < total,
    }
    caption(figure, " ".join(note for note, applies in notes.items() if applies))
