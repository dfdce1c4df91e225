"""Residuals that are independent N(0, 1) when the model is right."""

from __future__ import annotations

import numpy as np
from scipy import special as sf

from fishmodel.arrays import Floats
from fishmodel.model import Response
from fishmodel.model.parameters import Theta


def standardised(response: Response, theta: Theta, eta: Floats, rng: np.random.Generator) -> Floats:
    """(draws, rows): whitened for a Gaussian response, and otherwise randomised quantile residuals."""
    y, family = response.observed.y, response.family
    if response.noise:
        fresh, sd = response.noise.whiten(y - eta, theta)
        return fresh / sd
    given = response.given(theta)
    upper = family.cdf(y, eta, given)
    below = family.cdf(np.maximum(y - 1, 0), eta, given) if family.discrete else upper
    lower = np.where(y == 0, 0, below) if family.discrete or family.zero_mass else below
    return np.asarray(sf.ndtri(np.clip(lower + rng.uniform(size=eta.shape) * (upper - lower), 1e-15, 1 - 1e-15)))
