"""Terms that are one curve: smooths, and processes in time that all rows share."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fishmodel.arrays import Floats
from fishmodel.dsl.spec import SmoothTerm
from fishmodel.dsl.syntax import label
from fishmodel.model import Response
from fishmodel.model.blocks import Placed
from fishmodel.model.splines import Spline
from fishmodel.results.fit import Fit
from fishmodel.results.report.canvas import band, grid, heading, letters, short, whole_ticks, zero_line
from fishmodel.results.report.items import Item, Plot, left_out
from fishmodel.results.report.parameters import reported
from fishmodel.results.style import GREY
from fishmodel.results.summaries import block_effects, describe

POINTS, RUG = 150, 200


@dataclass(frozen=True)
class Curve:
    covariate: str
    x: Floats
    draws: Floats  # (draws, x)
    observed: Floats


def smooth_curve(fit: Fit, response: Response, term: Placed, spline: Spline) -> Curve:
    """The straight part and the curved, together; their mean over the fitted rows is zero."""
    smooths = (each for each in response.observed.spec.formula.terms if isinstance(each, SmoothTerm))
    covariate = next(label(each.x) for each in smooths if each.name == term.loading.term)
    observed = response.observed.table.numbers(spline.x)
    x = np.linspace(observed.min(), observed.max(), POINTS)
    slope = {**fit.draws.theta, **reported(fit)}[response.name, "coef", covariate][fit.draws.kept]
    curved = block_effects(fit.model, fit.draws, term.block)[:, 0] @ spline.at(x).T
    return Curve(covariate, x, curved + np.outer(slope, x - observed.mean()), observed)


def _curves(fit: Fit) -> Iterator[tuple[Response, Placed, Curve]]:
    for response in fit.model.responses:
        for term in response.terms:
            loading = term.loading
            if isinstance(loading.basis, Spline):
                yield response, term, smooth_curve(fit, response, term, loading.basis)
            elif term.block.kind == "process" and loading.time and not loading.by:
                times = np.array([key.time for key in term.block.outer.keys])
                states = block_effects(fit.model, fit.draws, term.block)[:, :, 0]
                yield response, term, Curve(label(loading.time), times, states, times)


def curves(fit: Fit, most: int) -> Iterator[Item]:
    if not (found := list(_curves(fit))):
        return
    page, panels = grid(min(len(found), most), 2, 2.1, widest=5.6)
    for axes, (response, term, curve) in zip(panels, found, strict=False):
        summary = describe(curve.draws)
        band(axes, curve.x, summary["q2.5"], summary["mean"], summary["q97.5"])
        rug = np.unique(np.quantile(curve.observed, np.linspace(0, 1, RUG), method="nearest"))
        axes.plot(rug, 0 * rug + 0.015, "|", color=GREY, mew=0.5, markersize=5, transform=axes.get_xaxis_transform())
        zero_line(axes)
        whole_ticks(axes, curve.observed)
        scale = "" if response.link.name == "identity" else f", on the {response.link.name} scale"
        axes.set(xlabel=short(curve.covariate, letters(axes)), ylabel=f"effect{scale}")
        heading(axes, f"{response.name}: {term.loading.term}")
    kinds = {term.block.kind for _, term, _ in found}
    caption = "Each term's share of the linear predictor, with its pointwise 95% interval. Ticks show the data."
    caption += " A smooth includes its straight part, and averages zero over the data." * ("smooth" in kinds)
    title = "Smooths and trends" if len(kinds) > 1 else "Smooths" if "smooth" in kinds else "Trends"
    dense = any(len(curve.x) > 1000 for _, _, curve in found)
    yield Plot("smooths", title, caption + left_out(len(panels), len(found), "terms"), page, dense)
