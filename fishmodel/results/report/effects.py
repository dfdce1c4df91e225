"""Coefficients and group effects: slope densities, intervals by level, and the scatter of correlated effects."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from fishmodel.arrays import Floats, Ints
from fishmodel.dsl.spec import SmoothTerm
from fishmodel.dsl.syntax import dotted, label
from fishmodel.model.blocks import Block
from fishmodel.model.design import Design, Numeric
from fishmodel.model.factors import Covariance
from fishmodel.results.fit import Fit
from fishmodel.results.report.canvas import density, grid, heading, letters, name_rows, room_for, short, zero_line
from fishmodel.results.report.items import Item, Plot, left_out
from fishmodel.results.report.labelling import name_points
from fishmodel.results.report.parameters import reported
from fishmodel.results.style import BLUE, ORANGE, PALE
from fishmodel.results.summaries import block_effects, describe, figure

MOST_DRAWS = 1000
MOST_PAIRS = 6
MOST_UNNAMED = 500
FEW_LEVELS = 12
FALLING = "#F2CFB3"


def _probability(share: float) -> str:
    return "< 0.001" if share < 0.001 else "> 0.999" if share > 0.999 else f"= {share:.3f}"


def _coefficients(fit: Fit) -> tuple[dict[str, Floats], dict[str, dict[str, Floats]]]:
    """The slopes, and each other term's columns but the intercept. A smooth's straight part goes with its curve."""
    slopes: dict[str, Floats] = {}
    drawn, terms = reported(fit), {}
    for response in fit.model.responses:
        smooths = {label(term.x) for term in response.observed.spec.formula.terms if isinstance(term, SmoothTerm)}
        for variables in filter(None, response.design.products):
            names = [(response.name, "coef", name) for name in Design((variables,)).names if name not in smooths]
            own = {name: drawn[name] for name in names if name in drawn}
            if all(isinstance(each, Numeric) for each in variables):
                slopes |= {dotted(name): draws for name, draws in own.items()}
            elif own:
                term = ":".join(each.names[0].partition("[")[0] for each in variables)
                terms[f"{response.name}: {term}"] = {name[2]: draws for name, draws in own.items()}
    return slopes, terms


def _slopes(slopes: dict[str, Floats], most: int) -> Plot:
    count = min(len(slopes), most)
    across, height = (2, 1.7) if count in (1, 2, 4) else (3, 1.2)
    page, panels = grid(count, across, height, left=0.25, above=0.5, below=0.35, widest=4.8)
    for axes, (name, draws) in zip(panels, slopes.items(), strict=False):
        x, curve = density(axes, draws)
        below = np.minimum(x, max(x[0], 0))
        axes.fill_between(x, curve, color=PALE, alpha=0.4, linewidth=0)
        axes.fill_between(below, np.interp(below, x, curve), color=FALLING, linewidth=0)
        if x[0] < 0 < x[-1]:
            zero_line(axes, upright=True)
        mean, sd = draws.mean(), draws.std(ddof=1)
        heading(axes, name, f"P(slope < 0) {_probability(float(np.mean(draws < 0)))}; mean {figure(mean, sd)}")
    caption = "Each slope's posterior density, on the scale of the linear predictor. The part below zero is orange."
    return Plot("slopes", "Slopes", caption + left_out(count, len(slopes), "slopes"), page)


def _intervals(key: str, title: str, caption: str, sets: dict[str, tuple[list[str], Floats]], most: int) -> Plot:
    """A panel for each set of (draws, levels). With too many levels to name, only some are."""
    shown, named = list(sets.items())[:most], 2 * most
    rows = min(max(len(names) for _, (names, _) in shown), named)
    left = room_for([name for _, (names, _) in shown for name in names])
    page, panels = grid(len(shown), 2, 0.16 * rows + 0.3, left=left, below=0.35, widest=left + 4.6)
    for axes, (name, (names, draws)) in zip(panels, shown, strict=False):
        some = np.unique(np.linspace(0, len(names) - 1, MOST_UNNAMED).round().astype(int))
        low, lower, middle, upper, high = np.quantile(draws[:, some], [0.025, 0.25, 0.5, 0.75, 0.975], axis=0)
        thin = min(1.0, 1.5 * named / len(some))
        axes.hlines(some, low, high, color=BLUE, linewidth=max(thin, 0.4), alpha=0.6)
        axes.hlines(some, lower, upper, color=BLUE, linewidth=3 * thin)
        axes.plot(middle, some, "o", color="white" if thin == 1 else "black", mec=BLUE, markersize=4.5 * thin)
        zero_line(axes, upright=True)
        if len(names) <= named:
            name_rows(axes, names)
        else:
            marked = np.unique(np.linspace(0, len(names) - 1, most).round().astype(int))
            axes.set_yticks(marked, [short(names[place]) for place in marked])
            axes.set_ylim(1.01 * len(names), -0.02 * len(names))
        heading(axes, name)
    if (largest := max(len(names) for _, (names, _) in shown)) > named:
        caption += f" Where there are over {named} levels, {most} evenly spaced ones are named."
        caption += left_out(MOST_UNNAMED, largest, "levels", "an evenly spaced")
    caption = "Medians, with 50% and 95% intervals. " + caption + left_out(len(shown), len(sets), "terms")
    return Plot(key, title, caption, page, dense=largest > 100)


def coefficients(fit: Fit, most: int) -> Iterator[Item]:
    slopes, terms = _coefficients(fit)
    if slopes:
        yield _slopes(slopes, most)
    sets = {name: (list(own), np.column_stack(list(own.values()))) for name, own in terms.items()}
    few = {name: own for name, own in sets.items() if len(own[0]) <= FEW_LEVELS}
    # Long terms and short ones would sit ill in panels of one height.
    for alike in filter(None, (few, {name: own for name, own in sets.items() if name not in few})):
        caption = "Where a factor has a reference level, that is at zero."
        yield _intervals("coefficients", "Coefficients by level", caption, alike, most)


def _seen(fit: Fit, block: Block, column: int) -> Ints:
    """The groups that have rows of the response that an effect belongs to."""
    terms = (term for term in fit.model.terms if term.block is block)
    return next(term.key for term in terms if column in term.loading.columns)


def _scatter(fit: Fit, pairs: list[tuple[Block, int, int]], most: int) -> Plot:
    page, panels = grid(min(len(pairs), MOST_PAIRS), 2, 3.4, above=0.5, widest=5.4)
    hollow = unnamed = False
    for axes, (block, i, j) in zip(panels, pairs, strict=False):
        assert isinstance(block.inner, Covariance)
        points = block_effects(fit.model, fit.draws, block).mean(axis=0, dtype=float)[:, [i, j]]
        root = block.inner.covariance_root(fit.draws.theta)
        first, second = np.linalg.norm(root[:, [i, j]], axis=2).T
        correlation = np.sum(root[:, i] * root[:, j], axis=1) / (first * second)
        both = np.isin(np.arange(len(points)), np.intersect1d(_seen(fit, block, i), _seen(fit, block, j)))
        size = 5 if len(points) <= 100 else 2.5
        axes.plot(*points[both].T, "o", color=BLUE, markersize=size)
        axes.plot(*points[~both].T, "o", color=BLUE, markerfacecolor="white", markersize=size)
        axes.margins(0.12)
        axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())
        slope = correlation.mean() * np.median(second) / np.median(first)
        axes.axline((0, 0), slope=slope, color=ORANGE, linestyle="--", linewidth=1)
        zero_line(axes)
        zero_line(axes, upright=True)
        outermost = np.argsort(-np.hypot(*(points / (points.std(axis=0) + 1e-300)).T), kind="stable")[:most]
        names = [key.label() for key in block.outer.keys]
        unnamed |= name_points(axes, points, names, outermost) < len(points)
        hollow |= not both.all()
        axes.set_xlabel(short(dotted(block.labels[i]), letters(axes)))
        axes.set_ylabel(short(dotted(block.labels[j]), 50))
        found = {name: each[0] for name, each in describe(correlation[:, None]).items()}
        detail = f"correlation {found['mean']:.2f}, 95% interval {found['q2.5']:.2f} to {found['q97.5']:.2f}"
        heading(axes, dotted(block.name), detail)
    caption = (
        "Each group's posterior means. The dashed line is the regression that the fitted correlation and sds imply."
    )
    caption += " A hollow point lacks one of the two responses, so that effect is inferred from the other." * hollow
    caption += " The outermost groups are named, where there is room." * unnamed
    caption += left_out(len(panels), len(pairs), "pairs of effects")
    crowded = any(len(block.outer.keys) > 300 for block, _, _ in pairs)
    return Plot("correlated-effects", "Correlated group effects", caption, page, dense=crowded)


def group_effects(fit: Fit, most: int) -> Iterator[Item]:
    blocks = [block for block in fit.model.blocks if block.kind == "group"]
    if pairs := [(block, i, j) for block in blocks for i, j in combinations(range(block.inner.size), 2)]:
        yield _scatter(fit, pairs, most)
    by_term: dict[str, dict[str, tuple[list[str], Floats]]] = {}
    for block in blocks:
        draws = block_effects(fit.model, fit.draws, block)[fit.draws.spaced(MOST_DRAWS)]
        for column, name in enumerate(block.labels):
            order = np.argsort(-np.median(draws[:, :, column], axis=0), kind="stable")
            names = [block.outer.keys[place].label() for place in order]
            by_term.setdefault(name[1], {})[dotted(name)] = names, draws[:, order, column]
    for term, sets in by_term.items():
        caption = "Groups are in order of their effect, which is a departure from the overall coefficient."
        yield _intervals(f"effects-{term}", f"Effects of {term}", caption, sets, most)
