"""Posterior predictive checks: the data against replicates drawn from the fit."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, NullLocator

from fishmodel.arrays import Floats
from fishmodel.dsl.syntax import label
from fishmodel.model import Response
from fishmodel.results.fit import Fit
from fishmodel.results.prediction.simulation import draw_responses
from fishmodel.results.report.canvas import add_legend, band, grid, heading, letters, short, tick
from fishmodel.results.report.items import Item, Listing, Plot, left_out
from fishmodel.results.style import BLUE, GREY
from fishmodel.results.summaries import figure

MOST_REPLICATES, FEWEST_REPLICATES, MOST_VALUES = 400, 50, 4_000_000
SURPRISE = 0.025
BINS = 25
LIMITS = [0.025, 0.5, 0.975]

Statistic = Callable[[Floats], Floats]  # over the last axis


def replicates(fit: Fit) -> dict[Response, Floats]:
    """(draws, rows), with each draw's own latent values."""
    model, rng = fit.model, np.random.default_rng(fit.model.spec.fit.seed)
    rows = sum(map(len, model.responses))
    count = int(np.clip(MOST_VALUES // rows, FEWEST_REPLICATES, MOST_REPLICATES))
    parts = [draw_responses(model, *some, rng) for some in fit.draws.chunks(rows, count)]
    return {response: np.vstack([part[response] for part in parts]) for response in model.responses}


def _skewness(values: Floats) -> Floats:
    centred = values - values.mean(axis=-1, keepdims=True)
    return np.asarray(np.mean(centred * centred * centred, axis=-1) / np.maximum(centred.std(axis=-1) ** 3, 1e-300))


def statistics(response: Response) -> dict[str, Statistic]:
    found: dict[str, Statistic] = {"mean": lambda y: y.mean(axis=-1)}
    if response.family.binary:
        return found
    found |= {"sd": lambda y: y.std(axis=-1), "skewness": _skewness}
    if response.family.discrete or response.family.zero_mass:
        return found | {"share of zeros": lambda y: np.mean(y == 0, axis=-1), "maximum": lambda y: y.max(axis=-1)}
    return found | {"minimum": lambda y: y.min(axis=-1), "maximum": lambda y: y.max(axis=-1)}


def _stretch(axes: Axes, y: Floats, discrete: bool, both: bool = False) -> bool:
    """A log scale for skewed amounts, which is straight near zero. Returns whether it was needed."""
    if y.min() < 0 or _skewness(y) < 2:
        return False
    straight = 1.0 if discrete else 10 ** np.floor(np.log10(np.quantile(y[y > 0], 0.05)))
    for axis, set_scale in [(axes.xaxis, axes.set_xscale), (axes.yaxis, axes.set_yscale)][: 1 + both]:
        set_scale("symlog", linthresh=straight, linscale=0.6)
        axis.set_major_formatter(FuncFormatter(tick))
        axis.set_minor_locator(NullLocator())
    return True


def _histogram(axes: Axes, response: Response, drawn: Floats) -> None:
    y, discrete = response.observed.y, response.family.discrete
    _stretch(axes, y, discrete)
    shown = y[y > 0] if response.family.zero_mass and y.max() > 0 else y
    scale = axes.xaxis.get_transform()
    ends = np.array([shown.min(), shown.max()]) + np.array([-0.5, 0.5]) * (np.ptp(shown) == 0 and not discrete)
    first, last = scale.transform(ends)
    edges = scale.inverted().transform(np.linspace(first, last, BINS + 1))
    if discrete:
        edges = np.unique(np.r_[np.round(edges), y.max() + 1]) - 0.5
    else:
        edges[[0, -1]] = ends
    low, middle, high = np.quantile([np.histogram(each, edges)[0] for each in drawn], LIMITS, axis=0)
    axes.stairs(high, edges, baseline=low, fill=True, color=BLUE, alpha=0.22, linewidth=0)
    axes.stairs(middle, edges, baseline=None, color=BLUE, linewidth=1.2)
    centres = scale.inverted().transform(scale.transform(edges[:-1]) / 2 + scale.transform(edges[1:]) / 2)
    axes.plot(centres, np.histogram(y, edges)[0], "ko", markersize=3, clip_on=False)
    axes.set(xlim=(edges[0], edges[-1]), ylim=(0, None), ylabel="rows in each bin")
    axes.set_xlabel(
        short(label(response.observed.spec.formula.left) + ", without zeros" * (shown is not y), letters(axes))
    )
    heading(axes, f"{response.name}: distribution")


def _quantiles(axes: Axes, response: Response, drawn: Floats) -> None:
    """Not every rank is plotted, but the outermost all are."""
    y = np.sort(response.observed.y)
    tail = np.geomspace(1, len(y), 40).astype(int) - 1
    ranks = np.unique(np.r_[tail, len(y) - 1 - tail, np.linspace(0, len(y) - 1, 60).astype(int)])
    low, middle, high = np.quantile(np.sort(drawn, axis=1)[:, ranks], LIMITS, axis=0)
    stretched = _stretch(axes, y, response.family.discrete, both=True)
    level = 0 if stretched else middle
    band(axes, middle, low - level, middle - level, high - level)
    axes.plot(middle, y[ranks] - level, "ko", markersize=2.5)
    axes.set(xlabel="replicated quantile", ylabel="observed quantile" if stretched else "observed less replicated")
    heading(axes, f"{response.name}: quantiles")


def _calibration(axes: Axes, fit: Fit, response: Response, drawn: Floats) -> None:
    """Rows are binned by each draw's own probabilities, which the posterior mean's bins would flatter."""
    chunks = fit.draws.chunks(len(response), len(drawn))
    chance = response.link.inverse(np.vstack([fit.model.predictor(response, *some) for some in chunks]))
    chance = np.broadcast_to(chance, drawn.shape)
    # Rows come sorted by their value, so ties in the probability must be broken at random.
    shuffled = np.random.default_rng(0).permutation(len(response))
    order = shuffled[np.argsort(chance[:, shuffled], axis=1, kind="stable")]
    starts = np.unique(np.arange(10) * len(response) // 10)
    expected, observed, replicated = (
        np.add.reduceat(np.take_along_axis(each, order, axis=1), starts, axis=1) / np.diff(np.r_[starts, len(response)])
        for each in (chance, np.broadcast_to(response.observed.y, drawn.shape), drawn)
    )
    x = expected.mean(axis=0)
    band(axes, x, *(x + np.quantile(replicated - expected, LIMITS, axis=0)))
    axes.plot(x, observed.mean(axis=0), "ko", markersize=3)
    axes.set(xlabel="fitted probability, by tenths of the rows", ylabel="share of ones")
    heading(axes, f"{response.name}: calibration")


def _table(drawn: dict[Response, Floats]) -> Listing:
    rows: list[list[str]] = []
    flagged = set()
    for response, values in drawn.items():
        for name, statistic in statistics(response).items():
            seen, again = float(statistic(response.observed.y)), statistic(values)
            above = np.mean(again > seen) + np.mean(again == seen) / 2
            low, middle, high = np.quantile(again, LIMITS)
            if not SURPRISE <= above <= 1 - SURPRISE:
                flagged.add((len(rows), 6))
            numbers = (figure(each, (high - low) or 1) for each in (seen, low, middle, high))
            rows.append([response.name, name, *numbers, f"{above:.3f}"])
    caption = f"The share of replicates above the data is marked where it is within {SURPRISE} of 0 or 1."
    headings = ["Response", "Statistic", "Observed", "2.5%", "Median", "97.5%", "Share above"]
    return Listing("Statistics of the data and of their replicates", caption, headings, rows, 2, flagged)


def predictive(fit: Fit, most: int) -> Iterator[Item]:
    drawn = replicates(fit)
    shown = list(drawn.items())[: max(most // 2, 1)]
    count = sum(1 if response.family.binary else 2 for response, _ in shown)
    page, panels = grid(count, 3 if count == 3 else 2, 1.9, widest=4.8, legend=True)
    free = iter(panels)
    for response, values in shown:
        if response.family.binary:
            _calibration(next(free), fit, response, values)
        else:
            _histogram(next(free), response, values)
            _quantiles(next(free), response, values)
    observed = {"color": GREY, "mfc": "black", "marker": "o", "markersize": 3, "linewidth": 0}
    add_legend(page, {"observed": observed, "replicates: median and 95% band": {"color": BLUE}})
    caption = f"The data against {len(shown[0][1])} replicates of the same rows. Most points should lie in the band."
    if fit.model.effect_blocks:
        caption += " Replicates keep the fitted latent terms, so a flexible model passes easily: see the residuals too."
    yield Plot(
        "predictive", "Posterior predictive checks", caption + left_out(len(shown), len(drawn), "responses"), page
    )
    yield _table(drawn)
