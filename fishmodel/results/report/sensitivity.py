"""Prior sensitivity by power-scaling: the draws are reweighted as if the prior were raised to a power."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from fishmodel.arrays import Floats
from fishmodel.dsl.syntax import dotted
from fishmodel.errors import listing
from fishmodel.numerics import arviz
from fishmodel.numerics.importance import MAX_K
from fishmodel.results.fit import Fit
from fishmodel.results.report.canvas import add_legend, grid, name_rows, room_for, zero_line
from fishmodel.results.report.items import Item, Listing, Plot, Remark, left_out
from fishmodel.results.report.parameters import marginal_priors, reported
from fishmodel.results.style import BLUE, GREY, ORANGE

THRESHOLD = 0.05  # ArviZ's
NUDGE = 1.01
POWERS = (2.0, 1.25)  # the first that can be reached by reweighting is plotted
FEWEST_DRAWS = 100
FEWEST_LISTED, MOST_SCORED = 8, 200


def log_priors(fit: Fit) -> dict[str, Floats]:
    """Of the priors that a power changes. Those of latent values are part of the model, and are not scaled."""
    model, draws = fit.model, fit.draws
    values = dict(zip(model.coefficients, draws.coefficients.T, strict=True))
    values |= {each: draws.theta[each.name] for each in model.free}
    found = {str(each): each.log_prior(drawn) for each, drawn in values.items()}
    return {name: logs for name, logs in found.items() if np.isfinite(logs).all() and np.ptp(logs) > 1e-12}


def weights(log_prior: Floats, power: float) -> Floats:
    return np.asarray(np.exp((power - 1) * (log_prior - (log_prior.max() if power > 1 else log_prior.min()))))


def sensitivities(values: Floats, log_prior: Floats) -> Floats:
    """Of (parameters, draws): the cumulative Jensen-Shannon distance that each moves, per log2 of the power."""
    lower, upper = (weights(log_prior, power)[None] for power in (1 / NUDGE, NUDGE))
    return np.array([arviz.load().power_scale_sense(each[None], lower, upper, 1 / NUDGE, NUDGE) for each in values])


def _reachable(log_prior: Floats, power: float) -> bool:
    """Weights that are nearly equal need no Pareto fit, which would be erratic on them."""
    logs = np.outer([1 / power - 1, power - 1], log_prior)
    return all(np.ptp(each) < 2 or arviz.smooth(each)[1] < MAX_K for each in logs)


def _plot(names: list[str], scaled: Floats, log_prior: Floats, power: float, rest: str) -> Plot:
    left = room_for(names, 40)
    page, (axes,) = grid(1, 1, 0.27 * len(names) + 0.1, left=left, above=0.1, widest=left + 5.5, legend=True)
    entries = {
        f"weaker (power {1 / power:g})": (1 / power, BLUE),
        "as fitted": (1.0, GREY),
        f"stronger (power {power:g})": (power, ORANGE),
    }
    for shift, (each, colour) in zip((-0.24, 0, 0.24), entries.values(), strict=True):
        shares, rows = weights(log_prior, each), np.arange(len(names)) + shift
        low, high = np.quantile(scaled, [0.025, 0.975], axis=1, weights=shares, method="inverted_cdf")
        axes.hlines(rows, low, high, color=colour, linewidth=1.2)
        axes.plot(np.average(scaled, axis=1, weights=shares), rows, "o", color=colour, markersize=3.5)
    zero_line(axes, upright=True)
    name_rows(axes, names, 40)
    axes.set_xlabel("distance from the fitted mean, in posterior sds")
    add_legend(page, {name: {"color": colour, "marker": "o", "markersize": 4} for name, (_, colour) in entries.items()})
    caption = "Means and 95% intervals with all the priors raised to a power."
    return Plot("sensitivity", "The posterior under weaker and stronger priors", caption + rest, page)


def _narrowing(fit: Fit, name: tuple[str, ...], draws: Floats) -> str:
    parameter, ends = marginal_priors(fit.model)[name], np.array([0.05, 0.95])
    if parameter.flat:
        return "flat prior"
    with np.errstate(all="ignore"):
        share = np.ptp(np.quantile(draws, ends)) / np.ptp(parameter.prior_quantile(ends))
    return f"{share:.0%}" if share >= 0.01 else "< 1%"


def sensitivity(fit: Fit, most: int) -> Iterator[Item]:
    logs, drawn = log_priors(fit), {name: each for name, each in reported(fit).items() if np.ptp(each) > 0}
    if len(fit.draws) < FEWEST_DRAWS or not drawn:
        yield Remark(f"Prior sensitivity needs at least {FEWEST_DRAWS} draws that differ.")
        return
    if not logs:
        yield Remark("Every prior is uniform, flat or fixed. A power changes none of those, so there is none to scale.")
        return
    values, parts = np.array(list(drawn.values())), np.array(list(logs.values()))
    scaled = (values - values.mean(axis=1, keepdims=True)) / values.std(axis=1, keepdims=True)
    total = parts.sum(axis=0)
    # The slope of a posterior mean in the power is its covariance with the log prior.
    likely = np.argsort(-np.abs(scaled @ total), kind="stable")[:MOST_SCORED]
    scores = dict(zip(likely.tolist(), sensitivities(values[likely], total), strict=True))
    ranked = sorted(scores, key=lambda place: -scores[place])
    count = max(sum(score >= THRESHOLD for score in scores.values()), FEWEST_LISTED)
    chosen, names, rows = ranked[: min(count, most)], list(drawn), []
    for place in chosen:
        pulls = parts @ scaled[place] / len(total)
        source = list(logs)[np.abs(pulls).argmax()]
        source = "its own" if source == dotted(names[place]) else source
        width = _narrowing(fit, names[place], values[place])
        rows.append([dotted(names[place]), source, f"{scores[place]:.3f}", f"{pulls.sum():+z.2f}", width])
    sensitive = [dotted(names[place]) for place in ranked if scores[place] >= THRESHOLD]
    finding = (
        f"Sensitive to the priors: {listing(sensitive)}." if sensitive else "No parameter is sensitive to the priors."
    )
    if uniform := [str(each) for each in fit.model.free if each.prior.distribution == "uniform"]:
        finding += (
            f" A power does not change a uniform prior, so the priors of these are untested: {listing(uniform, 4)}. "
            "To test one, refit with other bounds or another shape."
        )
    yield Remark(finding)
    rest = left_out(len(chosen), len(names), "parameters", "the most sensitive")
    yield Listing(
        "Prior sensitivity by power-scaling",
        f"A sensitivity of {THRESHOLD} or more is marked. The pull is how fast the mean moves, in posterior sds, as "
        "the power grows. The width is that of the 90% interval, as a share of the prior's. For a sensitive parameter, "
        "a width near 100% means that the data say little, and a small one that they disagree with a prior." + rest,
        ["Parameter", "Prior that pulls most", "Sensitivity", "Pull", "Width"],
        rows,
        labels=2,
        flagged={(row, 2) for row, place in enumerate(chosen) if scores[place] >= THRESHOLD},
    )
    if power := next((each for each in POWERS if _reachable(total, each)), None):
        yield _plot([row[0] for row in rows], scaled[chosen], total, power, rest)
    else:
        yield Remark(
            f"Even a power of {POWERS[-1]} moves the posterior too far for reweighting (Pareto k above {MAX_K}), "
            "so its effect is not plotted. Refit with other priors to see it."
        )
