"""Completing draws of the parameters with the latent values that were integrated out."""

from __future__ import annotations

import numpy as np

from fishmodel.arrays import Floats, Ints
from fishmodel.backends.draws import Draws, choose_kept
from fishmodel.errors import FishmodelError, Problem
from fishmodel.model.parameters import Theta
from fishmodel.numerics.coordinates import count, select
from fishmodel.numerics.marginal import Marginal
from fishmodel.plan.tabulated import Tabulated

FIELD_VALUES = 2_000_000  # each kept draw of a tabulated field costs a factorisation, so keep about this many values
FIELD_DRAWS = (400, 1000)
CHECKED_DRAWS = 100
MAX_TABLE_ERROR = 0.05  # the sd of the log density's error, which bounds the shift of any mean, in sds


def check_finite(coefficients: Floats, effects: Floats) -> None:
    if not (np.isfinite(coefficients).all() and np.isfinite(effects).all()):
        cause = "the sampler reached parameters so extreme that the latent values cannot be drawn"
        raise FishmodelError(f"{cause}\n  fix: give the sds proper priors on the data's scale, and check the model")


def _conditionals(marginal: Marginal, theta: Theta, kept: Ints, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The coefficients of every draw, and the other latent values of the kept ones."""
    size, latent = len(marginal.model.coefficients), marginal.model.size
    coefficients, effects = np.empty((count(theta), size)), np.empty((len(kept), latent - size), np.float32)
    for part, some in marginal.batches(theta):
        drawn = marginal.conditional(some, normalised=False).draw(rng)
        first, last = np.searchsorted(kept, [part.start, part.stop])
        coefficients[part], effects[first:last] = drawn[:, :size], drawn[kept[first:last] - part.start, size:]
    check_finite(coefficients, effects)
    return coefficients, effects


def complete(
    marginal: Marginal, tabulated: Tabulated | None, theta: Theta, chains: int, rng: np.random.Generator
) -> Draws:
    latent, each = marginal.model.size, count(theta) // chains
    if tabulated is None:
        kept = choose_kept(chains, each, latent)
        coefficients, effects = _conditionals(marginal, theta, kept, rng)
    else:
        kept = choose_kept(chains, each, latent, field_draws(latent))
        coefficients = tabulated.draw_coefficients(theta, rng)
        coefficients[kept], effects = _conditionals(marginal, select(theta, kept), np.arange(len(kept)), rng)
    return Draws(chains, theta, coefficients, kept, effects)


def field_draws(size: int) -> int:
    """How many draws to keep of a tabulated field with this many latent values."""
    return int(np.clip(FIELD_VALUES // size, *FIELD_DRAWS))


def check_table(
    marginal: Marginal, tabulated: Tabulated, theta: Theta, checked: int = CHECKED_DRAWS
) -> tuple[float, list[Problem]]:
    """The table's error against the exact density at the draws, and what is wrong if it is too large."""
    some = select(theta, slice(None, None, max(1, count(theta) // checked)))
    error = float(np.std(tabulated.log_likelihood(some) - marginal.log_likelihood(some)))
    evenly = np.full(count(theta), 0.25 / count(theta))  # allowing four times the mass that the box was chosen for
    fix = "tighten the priors of the field's range and sd, or use --backend laplace"
    if any(tabulated.crowded(stage, theta, evenly).any() for stage in tabulated.tables):
        return error, [Problem("the draws reach the edge of the field's table", fix)]
    if not error <= MAX_TABLE_ERROR:
        return error, [Problem(f"the field's table is off the exact log density by {error:.2g}", fix)]
    return error, []
