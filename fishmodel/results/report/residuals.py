"""Standardised residuals against normal scores, fitted values, time, their own past, and space."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from scipy import special as sf

from fishmodel.arrays import Floats, Ints
from fishmodel.dsl.syntax import label
from fishmodel.model import Response
from fishmodel.results.fit import Fit
from fishmodel.results.report.canvas import grid, heading, letters, short, whole_ticks, zero_line
from fishmodel.results.report.items import Item, Plot, left_out
from fishmodel.results.report.maps import Sites, colour_bar, sites_of
from fishmodel.results.report.timelines import Series, any_time, series_of
from fishmodel.results.style import BLUE, ORANGE, PALE

MOST_POINTS = 4000
BINS = 12
LAGS = 10
FEWEST_PAIRS = 10


def _quantiles(residuals: Floats, axes: Axes) -> None:
    """Under the model the k-th smallest of n is the normal score of a Beta(k, n + 1 - k)."""
    size = len(residuals)
    ranks = np.unique(np.clip(sf.ndtr(np.linspace(-5, 5, 600)) * size, 0, size - 1).astype(int))
    low, middle, high = (sf.ndtri(sf.betaincinv(ranks + 1, size - ranks, p)) for p in (0.025, 0.5, 0.975))
    axes.fill_between(middle, low, high, color=PALE, linewidth=0)
    axes.plot(middle, np.sort(residuals)[ranks], ".", color=BLUE, markersize=3)
    axes.set(xlabel="normal score", ylabel="residual")
    heading(axes, "Normal quantiles")


def _against(name: str, title: str, x: Floats, residuals: Floats, axes: Axes) -> None:
    some = np.random.default_rng(0).permutation(len(x))[:MOST_POINTS]
    axes.plot(x[some], residuals[some], ".", color=BLUE, markersize=4, mew=0, alpha=0.45 if len(x) < 1000 else 0.25)
    distinct, bins = np.unique(x, return_inverse=True)
    if len(distinct) > 3 * BINS:
        cuts = np.quantile(x, np.linspace(0, 1, int(np.clip(len(x) // 10, 1, BINS)) + 1)[1:-1])
        bins = np.unique(np.searchsorted(cuts, x), return_inverse=True)[1]
    counts = np.bincount(bins)
    centres, means = (np.bincount(bins, each) / counts for each in (x, residuals))
    axes.errorbar(centres, means, 1.96 / np.sqrt(counts), color=ORANGE, marker="o", markersize=2.5, linewidth=1)
    zero_line(axes)
    whole_ticks(axes, x)
    axes.set(xlabel=short(name, letters(axes)), ylabel="residual")
    heading(axes, title)


def autocorrelation(series: Series, residuals: Floats) -> tuple[Floats, Ints]:
    """At lags 1 to LAGS of the shortest interval, with the number of pairs. Rows that share a time are pooled."""
    distinct = np.unique(series.times)
    steps = np.round((series.times - distinct[0]) / np.diff(distinct).min(initial=np.inf))
    cells, cell = np.unique(series.codes * (steps.max() + LAGS + 1) + steps, return_inverse=True)
    pooled = np.bincount(cell, residuals) / np.sqrt(np.bincount(cell))
    later = np.minimum(np.searchsorted(cells, wanted := cells + np.arange(1, LAGS + 1)[:, None]), len(cells) - 1)
    paired = cells[later] == wanted
    pairs = paired.sum(axis=1)
    return (paired * pooled * pooled[later]).sum(axis=1) / np.maximum(pairs, 1) / np.mean(pooled**2), pairs


def _lags(correlations: Floats, pairs: Ints, axes: Axes) -> None:
    lags = np.flatnonzero(pairs >= FEWEST_PAIRS)
    limit = 1.96 / np.sqrt(pairs[lags])
    axes.bar(lags + 1, 2 * limit, 1, -limit, color=PALE)
    axes.vlines(lags + 1, 0, correlations[lags], color=BLUE)
    axes.plot(lags + 1, correlations[lags], "o", color=BLUE, markersize=3.5)
    zero_line(axes)
    whole_ticks(axes, lags)
    reach = max(0.5, 1.1 * np.abs(correlations[lags]).max(), 1.1 * limit.max())
    axes.set(xlabel="lag, in time steps", ylabel="correlation", ylim=(-reach, reach))
    heading(axes, "Autocorrelation within series")


def _map(sites: Sites, residuals: Floats, axes: Axes) -> None:
    across = np.sqrt(np.clip(len(residuals) / 4, 30, 600) / sites.shape)
    left, right, bottom, top = sites.corners.T.ravel()
    cells = axes.hexbin(
        sites.points[:, 0],
        sites.points[:, 1],
        C=residuals,
        reduce_C_function=lambda values: np.sum(values) / np.sqrt(len(values)),
        gridsize=(max(round(across), 2), max(round(across * sites.shape / np.sqrt(3)), 2)),
        extent=(left, right, bottom, top),
        cmap="RdBu_r",
        vmin=-4,
        vmax=4,
        edgecolors="#CCCCCC",
        linewidths=0.2,
    )
    box = axes.get_position()
    axes.set_position((box.x0, box.y0, box.width - 0.4 / axes.figure.bbox.width * axes.figure.dpi, box.height))
    sites.frame(axes)
    colour_bar(axes, cells, "")
    axes.set(xlabel=short(sites.labels[0]), ylabel=short(sites.labels[1]))
    axes.set_title("In space")


def _plot(fit: Fit, response: Response, residuals: Floats, rest: str) -> Plot:
    # The residuals are those of the last draw, and are independent of its fitted values but not of the mean's.
    eta = fit.model.predictor(response, *fit.draws.joint(slice(-1, None)))[0]
    fitted = "fitted value" + f", on the {response.link.name} scale" * (response.link.name != "identity")
    views: list[Callable[[Axes], None]] = [
        partial(_quantiles, residuals),
        partial(_against, fitted, "Against the fit", eta, residuals),
    ]
    caption = "Whitened residuals" if response.noise else "Randomised quantile residuals"
    caption += (
        " at one posterior draw, which are independent N(0, 1) if the model is right. Pale bands hold 95% of such "
        "values, point by point; orange marks are means of bins, with 95% intervals."
    )
    series = series_of(fit.model, response)
    if time := (label(series.time), series.times) if series else any_time(response):
        views.append(partial(_against, time[0], f"Against {time[0]}", time[1], residuals))
    if series and (found := autocorrelation(series, residuals))[1].max() >= FEWEST_PAIRS:
        views.append(partial(_lags, *found))
    if sites := sites_of(response):
        views.append(partial(_map, sites, residuals))
        caption += " A hexagon shows the sum of its n residuals over \u221an, which should also be N(0, 1)."
    page, panels = grid(len(views), 2 if len(views) == 4 else 3, 2.1 if sites else 1.7, left=0.65, widest=4.8)
    for view, axes in zip(views, panels, strict=True):
        view(axes)
    caption += left_out(MOST_POINTS, len(residuals), "points", "a random") + rest
    return Plot(f"residuals-{response.name}", f"Residuals of {response.name}", caption, page, dense=True)


def residuals(fit: Fit, most: int) -> Iterator[Item]:
    table, responses = fit.residuals(), fit.model.responses
    for response in responses[:most]:
        own = table[table["response"] == response.name].set_index("row")["standardised"]
        rest = left_out(most, len(responses), "responses")
        yield _plot(fit, response, own.loc[response.observed.rows + 1].to_numpy(), rest)
