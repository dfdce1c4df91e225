"""Two ways to the draws: by the marginal density itself, or by the planner's table of a field."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from fishmodel.arrays import Floats, Ints
from fishmodel.backends.completion import check_table, field_draws
from fishmodel.backends.draws import MAX_STORED_VALUES, Draws, choose_kept
from fishmodel.backends.laplace.correction import Correction
from fishmodel.backends.laplace.effort import CHEAP, Effort
from fishmodel.backends.laplace.latent import Drawer
from fishmodel.numerics.coordinates import LogDensity, select
from fishmodel.numerics.importance import Mixture, Sampler, Weighted
from fishmodel.numerics.marginal import ROUGH_TOLERANCE, Marginal
from fishmodel.numerics.mode import Normal
from fishmodel.plan import Collapsed
from fishmodel.plan.tabulated import Care, tabulate

FIELD_POINTS = 48  # the fewest distinct parameters at which a tabulated field is drawn
CHECKED_POINTS = 12
TABLE_CARE = Care(tolerance=3.0, degree=16, boxes=2)  # a table that needs more costs more than doing without it


@dataclass(frozen=True)
class Integration:
    draws: Draws
    sample: Weighted
    chosen: Ints  # each draw's place in the sample
    table_error: float | None = None


def _resample(sample: Weighted, effort: Effort, rng: np.random.Generator) -> Ints:
    return rng.permutation(sample.smoothed.resample(rng, effort.draws))


def directly(
    marginal: Marginal, proposal: Mixture, correction: Correction | None, effort: Effort, rng: np.random.Generator
) -> Integration:
    marginal.tolerance, size = ROUGH_TOLERANCE, marginal.model.size
    spare = int(np.ceil(1.1 * effort.draws / effort.wanted))
    room = min(int(3 * effort.wanted), MAX_STORED_VALUES // max(spare * size, 1)) if marginal.batch == 1 else 0
    drawer = Drawer(marginal, rng, spare, room)
    density = marginal.coordinates.posterior(drawer.log_likelihood)
    if effort.dimensions:
        corrected = (lambda points: density(points) + correction(points)) if correction else density
        sample = Sampler(corrected, proposal, rng).run(*effort.budget, smoothed=True)
    else:
        sample = Weighted(np.zeros((1, 0)), np.zeros(1))
    chosen, kept = _resample(sample, effort, rng), choose_kept(1, effort.draws, size)
    theta = marginal.coordinates.constrain(sample.points)[0]
    coefficients, effects = drawer.draw(theta, chosen, kept)
    return Integration(Draws(1, select(theta, chosen), coefficients, kept, effects), sample, chosen)


def _representatives(points: Floats, size: int, rng: np.random.Generator) -> Ints:
    """Of many random subsets, the one whose means and variances are nearest the whole's."""
    standard = (points - points.mean(axis=0)) / np.maximum(points.std(axis=0), 1e-300)
    subsets = rng.integers(len(points), size=(max(20_000 // size, 1), size))
    errors = np.hstack([standard, (standard**2 - 1) / 2])[subsets].mean(axis=1)
    return np.asarray(subsets[np.argmin(np.sum(errors**2, axis=1))])


def by_table(
    marginal: Marginal, plan: Collapsed, normal: Normal, effort: Effort, rng: np.random.Generator
) -> Integration:
    """A table that does not match the exact density over the whole posterior serves only to make a proposal."""

    def sampler(density: LogDensity, mode: Normal) -> Weighted:
        return Sampler(density, Mixture.around(mode), rng).run(*replace(effort, cost=CHEAP / 2).budget, smoothed=True)

    tabulated, sample = tabulate(plan, normal, sampler=sampler, care=TABLE_CARE)
    chosen, size = _resample(sample, effort, rng), marginal.model.size
    points = marginal.coordinates.constrain(sample.points)[0]
    error, faults = check_table(marginal, tabulated, select(points, chosen), CHECKED_POINTS)
    if faults:
        proposal = Mixture.fit(sample.points, sample.tempered, rng)
        return directly(marginal, proposal, None, replace(effort, informed=True), rng)
    kept = choose_kept(1, effort.draws, size, int(field_draws(size) * effort.scale))
    distinct = min(max(effort.affordable // 4, int(FIELD_POINTS * effort.scale)), len(kept))
    few = chosen[_representatives(sample.points[chosen], distinct, rng)]
    chosen[kept] = rng.permutation(np.resize(few, len(kept)))
    theta = select(points, chosen)
    coefficients = tabulated.draw_coefficients(theta, rng)
    coefficients[kept], effects = Drawer(marginal, rng).draw(points, chosen[kept], np.arange(len(kept)))
    return Integration(Draws(1, theta, coefficients, kept, effects), sample, chosen, error)
