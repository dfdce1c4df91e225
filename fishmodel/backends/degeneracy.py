"""A continuous response that the model fits exactly has no posterior: its noise shrinks without end."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from fishmodel.backends.draws import Draws
from fishmodel.errors import InputError, Problem
from fishmodel.model import Model, Response
from fishmodel.model.parameters import Parameter

EXACT = 1e-11  # of the values: the residuals that rounding alone leaves
VANISHED = 1e-4  # of the first guess at its sd, which is about that of the values
FIX = "look for repeated rows, or a covariate computed from the response; for a known error, use a fixed() prior"


def _noise(response: Response) -> Parameter | None:
    free = (each for each in response.extras if each.kind in ("sigma", "phi") and not each.fixed)
    return None if response.family.discrete else next(free, None)


def refuse_exact_fits(model: Model) -> None:
    for response in model.responses:
        observed = response.observed
        with np.errstate(all="ignore"):
            values = response.link.forward(observed.y) - observed.offset
        if not (_noise(response) and len(response) > len(response.coefficients) and np.isfinite(values).all()):
            continue
        design, residuals = response.design.matrix(observed.table), values
        inverse = np.linalg.pinv((design.T @ design).toarray(), hermitian=True)
        for _ in range(3):  # each pass recovers digits that the normal equations lose
            residuals = residuals - design @ (inverse @ (design.T @ residuals))
        if np.abs(residuals).max() <= EXACT * np.abs(values).max():
            left = observed.spec.formula.left
            how = "is the same in every row" if np.ptp(observed.y) == 0 else "is fitted exactly by its coefficients"
            raise InputError(f"{left} {how}, so its noise cannot be estimated", FIX, left.span)


def vanished_noise(model: Model, draws: Draws) -> Iterator[Problem]:
    """The same, where it is the latent terms that fit exactly."""
    for response in model.responses:
        if (noise := _noise(response)) and any(term.block.kind != "coef" for term in response.terms):
            median = float(np.median(draws.theta[noise.name]))
            if (median / noise.guess if noise.kind == "sigma" else (noise.guess / median) ** 0.5) < VANISHED:
                yield Problem(f"{noise} is {median:.1g}: the model fits {response.name} exactly", FIX)
