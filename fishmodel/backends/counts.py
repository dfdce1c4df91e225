"""JAGS has no Tweedie density, so its macro samples the Poisson count of gamma amounts behind each positive value."""

from __future__ import annotations

import numpy as np

from fishmodel.arrays import Floats
from fishmodel.model import Response
from fishmodel.model.parameters import Theta


def count_data(response: Response) -> dict[str, Floats]:
    """By role. A count is known where the value is zero, and missing elsewhere."""
    positive = response.observed.y > 0
    return {"count": np.where(positive, np.nan, 0), "positive": 1 * positive, "some": 1 * positive}


def count_start(response: Response, theta: Theta) -> Floats:
    """Near the peak of the Tweedie series."""
    y, given = response.observed.y, response.given(theta)
    peak = np.ceil(y ** (2 - given.power[0]) / (given.phi[0] * (2 - given.power[0])))
    return np.where(y > 0, peak, np.nan)
