"""Each group's fitted trajectory, with its band and its observations."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import cycle

import numpy as np

from fishmodel.arrays import Floats
from fishmodel.dsl.spec import FieldTerm, GroupTerm, ProcessTerm
from fishmodel.dsl.syntax import Call, Column, Expr, label, walk
from fishmodel.errors import InputError
from fishmodel.model import Response
from fishmodel.results.fit import Fit
from fishmodel.results.prediction import predict
from fishmodel.results.report.canvas import add_legend, band, grid, heading, letters, short, whole_ticks
from fishmodel.results.report.items import Item, Plot, left_out
from fishmodel.results.report.timelines import Series, series_of, sources
from fishmodel.results.style import COLOURS
from fishmodel.results.summaries import describe
from fishmodel.sparse import indicators

MOST_DRAWS = 1000
MOST_TIMES = 400  # in one panel; more are averaged in runs
QUANTILES = ["q2.5", "q50", "q97.5"]

Band = tuple[Floats, Floats]  # times, and (3, times) quantiles


@dataclass(frozen=True)
class Track:
    times: Floats
    quantiles: Floats  # (3, times)
    observed: tuple[Floats, Floats]  # times and values
    averaged: bool


def measure(response: Response) -> str:
    """What a response's mean is a mean of."""
    spec = response.observed.spec
    left = label(spec.formula.left)
    if spec.whole:
        return f"share with {left} > 0" if response.family.discrete else f"{left}, where positive"
    return f"{left} / {label(spec.family.trials)}" if spec.family.trials else left


def _variables(response: Response) -> Iterator[Expr]:
    formula = response.observed.spec.formula
    yield from (*formula.offsets, *(each for product in formula.fixed for each in product.variables))
    for term in formula.terms:
        if isinstance(term, GroupTerm):
            yield from (*term.by, *(each for product in term.effects for each in product.variables))
        elif isinstance(term, ProcessTerm):
            yield from (*term.by, term.time)
        elif isinstance(term, FieldTerm):
            yield from filter(None, (term.x, term.y, term.time))
        else:
            yield term.x


def _can_fill_gaps(fit: Fit, response: Response, series: Series) -> bool:
    """Whether a group and a time are all that a prediction needs."""
    model, spec, derived = fit.model, response.observed.spec, dict(fit.model.spec.data.derive)
    filtered = sources(model, spec.rows) if spec.rows else set()
    if not isinstance(series.time, Column) or series.time.name in {*derived, *filtered}:
        return False
    nodes = (node for each in (*_variables(response), *derived.values()) for node in walk(each))
    if any(isinstance(node, Call) and node.function == "row_number" for node in nodes):
        return False
    if model.space or len(np.unique(series.times)) > MOST_TIMES:
        return False
    others = (
        response.observed.table.codes(Column(name))[0]
        for name in sources(model, *_variables(response)) - {series.time.name}
    )
    return all(len(np.unique(np.c_[series.codes, codes], axis=0)) == len(series.groups) for codes in others)


def _predicted(fit: Fit, response: Response, series: Series, rows: list[int]) -> list[Band] | None:
    """The groups of these rows, at every time that any group has."""
    with suppress(InputError):  # a covariate may be undefined at times that its group lacks
        if _can_fill_gaps(fit, response, series):
            every = np.unique(series.times)
            table = response.observed.table.take(np.repeat(rows, len(every)))
            table = table.assign(label(series.time), np.tile(every, len(rows)))
            noise = [errors.name] if (errors := response.observed.spec.errors) else []
            found = predict(fit, table, scale="link", response=response.name, exclude=noise, draws=MOST_DRAWS)
            linear = found[QUANTILES]
            return [(every, each) for each in np.split(response.link.inverse(linear.to_numpy().T), len(rows), axis=1)]
    return None


def tracks(fit: Fit, response: Response, series: Series, wanted: list[str]) -> dict[str, Track]:
    """Rows that share a group and a time are averaged, and so are their fitted values."""
    members = {name: np.flatnonzero(series.codes == code) for code, name in enumerate(series.groups) if name in wanted}
    if not members:
        return {}
    times: list[Floats] = []
    observed, rows, cells = response.observed, np.concatenate(list(members.values())), []
    for own in members.values():
        distinct, cell = np.unique(series.times[own], return_inverse=True)
        cell = cell * min(len(distinct), MOST_TIMES) // len(distinct)
        cells.append(cell + sum(map(len, times)))
        times.append(np.bincount(cell, series.times[own]) / np.bincount(cell))
    ends = np.cumsum([len(each) for each in times])
    summing = indicators(np.concatenate(cells), ends[-1]).T
    trials = observed.sizes[rows] if observed.spec.family.trials else np.ones(len(rows))
    totals = np.where((counted := summing @ trials) > 0, counted, np.nan)
    values = np.split(summing @ observed.y[rows] / totals, ends[:-1])
    bands = _predicted(fit, response, series, [int(own[0]) for own in members.values()])
    as_observed = bands is None
    if bands is None:
        means = [
            summing @ (response.link.inverse(fit.model.predictor(response, *some)[:, rows]) * trials).T
            for some in fit.draws.chunks(len(response), MOST_DRAWS)
        ]
        summary = describe(np.hstack(means).T / totals)
        bands = list(
            zip(times, np.split(np.array([summary[name] for name in QUANTILES]), ends[:-1], axis=1), strict=True)
        )
    return {
        name: Track(*bands[place], (times[place], values[place]), as_observed or len(own) > len(times[place]))
        for place, (name, own) in enumerate(members.items())
    }


def _plot(fit: Fit, alike: list[tuple[Response, Series]], most: int) -> Plot:
    first, series = alike[0]
    counts = Counter(own.groups[code] for _, own in alike for code in own.codes.tolist())
    busiest = set(sorted(counts, key=lambda name: (-counts[name], name))[:most])
    names = sorted(busiest, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))  # 2 before 10
    drawn = [tracks(fit, response, own, names) for response, own in alike]
    across = 1 if len(names) == 1 else 2 if len(names) in (2, 4) else 3 if len(names) <= 12 else 4
    height, several = {1: 2.4, 2: 1.9, 3: 1.45, 4: 1.15}[across], len(alike) > 1
    page, panels = grid(len(names), across, height, left=0.65, above=0.25, below=0.45, widest=7, legend=several)
    times = np.concatenate([own.times for _, own in alike])
    for place, (axes, name) in enumerate(zip(panels, names, strict=True)):
        for own, colour in zip(drawn, cycle(COLOURS)):
            if track := own.get(name):
                low, middle, high = track.quantiles
                band(axes, track.times, low, middle, high, colour)
                axes.plot(*track.observed, "o", color=colour, markersize=5 if across < 3 else 3, mec="white", mew=0.3)
        heading(axes, name or first.name)
        whole_ticks(axes, times)
        axes.update_datalim([(times.min(), 0), (times.max(), 0)], updatey=False)
        axes.set_xlabel(short(label(series.time), letters(axes)) if place + across >= len(names) else "")
        axes.set_ylabel(short(measure(first), int(16 * height)) if place % across == 0 else "")
    if several:
        add_legend(page, {each.name: {"color": colour} for (each, _), colour in zip(alike, COLOURS, strict=False)})
    caption = "Points are observations. The line is the posterior median of their mean, and the band its 95% interval, "
    caption += "which leaves out the noise of an observation"
    caption += " and its serial correlation." if first.serial else "."
    if len(names) > 1:
        caption += " Each panel has its own vertical scale."
    if any(track.averaged for own in drawn for track in own.values()):
        caption += " Rows keep their own covariates, and those at one time are averaged: this is no standardised index."
    caption += left_out(len(names), len(counts), "groups", "the most often observed")
    by = ":".join(map(label, series.by))
    title = f"Fitted trajectories by {by}" if by else f"Fitted mean by {label(series.time)}"
    whose = "" if len(alike) == len(fit.model.responses) else first.name
    dense = sum(len(track.times) for own in drawn for track in own.values()) > 2000
    return Plot(f"trajectories-{whose}", title + f": {whose}" * bool(whose and not several), caption, page, dense)


def trajectories(fit: Fit, most: int) -> Iterator[Item]:
    """Responses that measure one thing in the same series share their panels."""
    sets: dict[object, list[tuple[Response, Series]]] = {}
    for response in fit.model.responses:
        if series := series_of(fit.model, response):
            sets.setdefault((series.time, series.by, measure(response)), []).append((response, series))
    for alike in sets.values():
        for first in range(0, len(alike), len(COLOURS)):
            yield _plot(fit, alike[first : first + len(COLOURS)], most)
