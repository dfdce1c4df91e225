"""The coefficients and hyperparameters: their priors, their summary, their traces, and prior against posterior."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import cycle, groupby

import numpy as np

from fishmodel.arrays import Floats
from fishmodel.choices import ENGINES
from fishmodel.dsl.spec import Name
from fishmodel.dsl.syntax import dotted
from fishmodel.model import Model
from fishmodel.model.describe import stated_priors
from fishmodel.model.factors import Covariance
from fishmodel.model.parameters import Parameter
from fishmodel.results.fit import Fit
from fishmodel.results.report.canvas import add_legend, density, grid, heading
from fishmodel.results.report.items import Item, Listing, Plot, Remark, left_out
from fishmodel.results.report.mathml import element
from fishmodel.results.report.typesetting import Typesetter
from fishmodel.results.style import BLUE, COLOURS, ORANGE, PALE
from fishmodel.results.summaries import parameter_cells

TRACE_POINTS = 500
HEADINGS = {"mean": "Mean", "sd": "SD", "q2.5": "2.5%", "q50": "Median", "q97.5": "97.5%", "p_positive": "P(> 0)"}
HEADINGS |= {"ess_bulk": "Bulk ESS", "ess_tail": "Tail ESS", "r_hat": "R-hat"}


def reported(fit: Fit) -> dict[Name, Floats]:
    return fit.model.reported(fit.draws.theta, fit.draws.coefficients)


def marginal_priors(model: Model) -> dict[Name, Parameter]:
    """Every correlation of an LKJ matrix has the prior of the first, which is not a partial one."""
    found = {each.name: each for each in (*model.coefficients, *model.parameters)}
    for block in model.blocks:
        if isinstance(block.inner, Covariance):
            found |= {each.name: block.inner.partials[0] for each in block.inner.partials}
    return found


def priors(fit: Fit) -> Listing:
    """The levels of a factor share a line if they all share a prior."""
    typesetter, rows = Typesetter(fit.model), []
    for stem, run in groupby(stated_priors(fit.model).items(), lambda each: each[0].partition("[")[0]):
        stated = list(run)
        if len(stated) > 1 and len({each.prior for _, each in stated}) == 1 and stem.count("`") % 2 == 0:
            stated = [(f"{stem}[\u2026], all {len(stated)}", stated[0][1])]
        for name, each in stated:
            parts = each.name if name == str(each) else (*each.name[:-1], each.name[-1].partition("[")[0])
            rows.append(
                [element("math", typesetter.parameter(parts)), name, str(each.prior), "default" * each.prior.default]
            )
    caption = "Scales are standard deviations, and each prior is truncated to its parameter's support."
    return Listing("Priors", caption, ["", "Parameter", "Prior", ""], rows, labels=4)


def summary(fit: Fit) -> Listing:
    (headings, cells), typesetter = parameter_cells(fit.summary()), Typesetter(fit.model)
    rows = [[element("math", typesetter.parameter(name)), *own] for name, own in zip(reported(fit), cells, strict=True)]
    return Listing(
        "Posterior summary", "", ["", "Parameter", *(HEADINGS[each] for each in headings[1:])], rows, labels=2
    )


def traces(fit: Fit, most: int) -> Iterator[Item]:
    if fit.model.spec.fit.backend not in ENGINES:
        yield Remark("These draws do not come from Markov chains, so there are no traces and no R-hat.")
        return
    values, convergence, chains = list(reported(fit).items()), fit.run.convergence, fit.draws.chains
    if not values:
        return
    chosen = np.sort(np.argsort(np.nan_to_num(convergence["ess_bulk"]), kind="stable")[:most])
    page, panels = grid(len(chosen), 3, 0.75, left=0.6, above=0.45, below=0.3, widest=4.8)
    length = len(fit.draws) // chains
    step = -(-length // TRACE_POINTS)
    divergent = np.flatnonzero(fit.draws.stats.get("diverging", np.zeros((1, 1))).any(axis=0))
    for axes, place in zip(panels, chosen, strict=True):
        name, draws = values[place]
        for chain, colour in zip(draws.reshape(chains, length), cycle(COLOURS)):
            axes.plot(np.arange(0, length, step), chain[::step], color=colour, linewidth=0.4, alpha=0.6)
        if len(divergent):
            axes.plot(divergent, 0 * divergent, "k|", transform=axes.get_xaxis_transform())
        axes.set_xlim(0, length)
        detail = f"R-hat {convergence['r_hat'][place]:.3f}, bulk ESS {convergence['ess_bulk'][place]:,.0f}"
        heading(axes, dotted(name), detail)
    caption = "The draws after warm-up, with a colour for each chain. Chains that mix well overlap, and do not drift."
    caption += " Black ticks mark divergent transitions." * bool(len(divergent))
    caption += f" One draw in {step} is plotted." * (step > 1)
    caption += left_out(len(chosen), len(values), "parameters", "the slowest")
    yield Plot("traces", "Traces", caption, page, dense=True)


def prior_and_posterior(fit: Fit, most: int) -> Iterator[Item]:
    values, parameters = reported(fit), marginal_priors(fit.model)
    if not values:
        return
    kept = set(sorted(values, key=lambda name: parameters[name].kind == "coef")[:most])
    across = 4 if len(kept) > 6 and np.median([len(dotted(name)) for name in kept]) < 28 else 3
    page, panels = grid(len(kept), across, 0.85, left=0.2, above=0.5, below=0.3, widest=4.8, legend=True)
    for axes, name in zip(panels, (each for each in values if each in kept), strict=True):
        parameter = parameters[name]
        x, height = density(axes, values[name])
        axes.fill_between(x, height, color=PALE, linewidth=0)
        wider = np.clip([x[0] - np.ptp(x) / 8, x[-1] + np.ptp(x) / 8], *parameter.support)
        if not parameter.flat:
            between = np.linspace(wider[0], wider[1], 130)[1:-1]
            axes.plot(between, np.exp(parameter.log_prior(between)), color=ORANGE, linestyle="--", zorder=3)
        axes.set_xlim(wider)
        heading(axes, dotted(name), str(parameter.prior))
    add_legend(page, {"posterior": {"color": BLUE}, "prior": {"color": ORANGE, "linestyle": "--"}})
    caption = (
        "Both are densities on one scale, over the posterior's range. A prior that lies low and level has little "
        "say; a posterior that follows its prior has learned little from the data."
    )
    caption += left_out(len(kept), len(values), "parameters", "taking hyperparameters first,")
    yield Plot("prior-posterior", "Prior against posterior", caption, page)
