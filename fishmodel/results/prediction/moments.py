"""Means of functions of a normal value."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy import special as sf

from fishmodel.arrays import Floats

NODES = 16
MAX_POWER = 12
FAR = 4.0  # sds above zero, from where the series is right to about 1e-5


def by_quadrature(function: Callable[[Floats], Floats], mean: Floats, sd: Floats) -> Floats:
    """Gauss-Hermite. It is infinite if the function is so within 6.6 sds."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(NODES)
    terms = zip(nodes.tolist(), (weights / weights.sum()).tolist(), strict=True)
    return np.asarray(sum(weight * function(mean + node * sd) for node, weight in terms))


@cache
def _near_zero(power: float) -> tuple[Floats, Floats]:
    """log E[max(t + Z, 0)^power] on a grid of t, from the parabolic cylinder function."""
    t = np.linspace(-12, FAR, 4001)
    return t, sf.gammaln(power + 1) - t**2 / 4 + np.log(sf.pbdv(-power - 1, -t)[0] / np.sqrt(2 * np.pi))


def of_power(mean: Floats, sd: Floats, power: float) -> Floats:
    """E[max(X, 0)^power]. Far from zero it is mean^power * sum of C(power, 2k) (2k - 1)!! (sd / mean)^2k."""
    series = [float(sf.binom(power, 2 * k) * sf.factorial2(2 * k - 1)) for k in range(1, 7)]
    series = [term for k, term in enumerate(series, 1) if abs(term) > 1e-7 * FAR ** (2 * k)]
    if power == 2:
        values = mean**2 + sd**2
    else:
        ratio, total = (sd / mean) ** 2, np.zeros((), mean.dtype)
        for term in reversed(series):
            total = (total + term) * ratio
        values = (total + 1) * mean**power
    if (near := mean < FAR * sd).any():
        spread = np.broadcast_to(sd, mean.shape)[near]
        values[near] = spread**power * np.exp(np.interp(mean[near] / spread, *_near_zero(power), left=-np.inf))
    return np.asarray(values)
