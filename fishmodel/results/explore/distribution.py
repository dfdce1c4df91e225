"""A response's distribution: its Box-Cox profile and a test of normality."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from fishmodel.arrays import Floats
from fishmodel.dsl.syntax import Call, label
from fishmodel.model.families import FAMILIES
from fishmodel.model.observations import Observations
from fishmodel.results.explore.scale import on_link_scale
from fishmodel.results.explore.section import Section
from fishmodel.results.style import BLUE, GREY, ORANGE, PALE, caption
from fishmodel.spatial.sizing import plain
from fishmodel.text import counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TRANSFORMS = ("boxcox", "log", "log10", "sqrt")
MOST_TESTED = 5000  # the size up to which SciPy's Shapiro-Wilk p-value is accurate
DROP = 1.9207  # half the 95% point of chi-squared on one degree of freedom


@dataclass(frozen=True)
class BoxCox:
    variable: str
    best: float
    interval: tuple[float, float]
    powers: list[float]
    log_likelihood: list[float]  # less its maximum


def distribution(observed: Observations, rng: np.random.Generator) -> Section:
    y, family = observed.y, FAMILIES[observed.spec.family.name]
    low, median, high = np.quantile(y, [0, 0.5, 1]).tolist()
    zeros = int((y == 0).sum())
    numbers: dict[str, Any] = {"variable": observed.label, "rows": len(y), "zeros": zeros}
    numbers |= {"min": low, "median": median, "max": high, "mean": float(y.mean()), "sd": float(y.std())}
    lines = [
        f"{observed.label}: {counted(len(y), 'row')} from {plain(low)} to {plain(high)}, median {plain(median)}, "
        f"sd {plain(y.std())}" + (f", {counted(zeros, 'zero')}." if zeros else ".")
    ]
    profile, tested = None, None
    amounts = not (family.discrete or family.zero_mass) and observed.spec.family.link in ("identity", "log")
    if amounts and len(y) >= 3 and low < high:
        from scipy.stats import shapiro

        profile = _profile(observed)
        numbers["boxcox"] = profile and asdict(profile)
        lines.append(_describe(profile))
        tested = on_link_scale(observed) if family.name == "lognormal" else (y, observed.label)
        sample = tested[0] if len(y) <= MOST_TESTED else rng.choice(tested[0], MOST_TESTED, replace=False)
        w, p = map(float, shapiro(sample)) if np.ptp(sample) else (1.0, 1.0)
        numbers["normality"] = {"variable": tested[1], "rows": len(sample), "shapiro_wilk": w, "p_value": p}
        sampled = f", on {len(sample):,} rows drawn at random" if len(sample) < len(y) else ""
        lines.append(f"Shapiro-Wilk test of normality of {tested[1]}: W = {w:.3f}, p = {p:.3g}{sampled}.")
        lines.append("Both treat rows as independent, with one mean: a gaussian model needs only normal errors.")
    figure = partial(_draw, observed, profile, tested)
    return Section("distribution", "distribution", lines, numbers, {"distribution": figure})


def _profile(observed: Observations) -> BoxCox | None:
    from scipy.special import boxcox

    left = observed.spec.formula.left
    raw = left.arguments[0] if isinstance(left, Call) and left.function in TRANSFORMS else left
    values = observed.table.numbers(raw)
    if values.min() <= 0:
        return None

    # Divided by their geometric mean, the values have a Jacobian of 1 under every power.
    scaled = np.exp(np.log(values) - np.log(values).mean())

    def evaluate(powers: Floats) -> Floats:
        return np.asarray(-len(scaled) / 2 * np.log([boxcox(scaled, power).var() for power in powers]))

    # The profile is concave, so a coarse pass brackets the interval however narrow it is.
    powers = np.linspace(-2, 2, 41)
    heights = evaluate(powers)
    near = powers[heights >= heights.max() - DROP]
    fine = np.linspace(max(near[0] - 0.1, -2), min(near[-1] + 0.1, 2), 81)
    powers, first = np.unique(np.concatenate([powers, fine]).round(6), return_index=True)
    heights = np.concatenate([heights, evaluate(fine)])[first]
    heights -= heights.max()
    inside = powers[heights >= -DROP].tolist()
    best = float(powers[heights.argmax()])
    return BoxCox(label(raw), best, (inside[0], inside[-1]), powers.tolist(), heights.tolist())


def _describe(profile: BoxCox | None) -> str:
    if profile is None:
        return "There is no Box-Cox profile, since some values are not positive."
    low, high = profile.interval
    limit = ", cut off by the limits of the search" if -2 in profile.interval or 2 in profile.interval else ""
    return f"Box-Cox power for {profile.variable}: {profile.best:z.2f} (95% interval {low:z.2f} to {high:z.2f}{limit})."


def _draw(observed: Observations, profile: BoxCox | None, tested: tuple[Floats, str] | None, figure: Figure) -> None:
    from scipy.special import ndtri

    count = 1 + bool(tested) + bool(profile)
    figure.set_size_inches(2 + 3.3 * count, 4)
    axes = figure.subplots(1, count, squeeze=False)[0]
    figure.suptitle(f"{observed.spec.name}: distribution")
    axes[0].hist(observed.y, bins=int(np.clip(np.sqrt(len(observed.y)), 5, 50)), color=BLUE, rwidth=0.92)
    axes[0].set(xlabel=observed.label, ylabel="rows", title="Histogram")
    if tested:
        values, name = np.sort(tested[0]), tested[1]
        ranks = np.unique(np.linspace(0, len(values) - 1, 2000).astype(int))
        normal = ndtri((ranks + 0.5) / len(values))
        axes[1].plot(normal, values.mean() + values.std() * normal, color=ORANGE, linewidth=1)
        axes[1].plot(normal, values[ranks], ".", color=BLUE, markersize=4)
        axes[1].set(xlabel="standard normal quantile", ylabel=name, title="Normal quantile plot")
    if profile:
        axes[2].axvspan(*profile.interval, color=PALE)
        axes[2].plot(profile.powers, profile.log_likelihood, color=BLUE)
        axes[2].axhline(-DROP, color=GREY, linestyle=":", linewidth=1)
        reach = max(2 * np.ptp(profile.interval), 0.1)
        axes[2].set(xlim=np.clip([profile.best - reach, profile.best + reach], -2, 2), ylim=(-25, 1))
        axes[2].set(xlabel="power (0 is the log)", ylabel="profile log likelihood", title="Box-Cox profile")
        caption(figure, _describe(profile))
