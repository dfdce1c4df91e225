"""The Tweedie distribution with 1 < power < 2: a Poisson number of gamma amounts."""

from __future__ import annotations

import numpy as np
from scipy import special as sf

from fishmodel.arrays import Floats

TERMS, BELOW = 32, 14  # in all, and before the peak


def log_series(y: Floats, phi: Floats, power: Floats) -> Floats:
    """log(W / y), the part of the density of a positive y that is free of the mean.

    W sums z^j / (j! Gamma(a j)) over j >= 1. The terms are a bell of sd sqrt(peak (power - 1)), so a wide one is summed
    by the trapezoid rule at a stride of about 0.7 sd, and less at a high power, where the bell leans against j = 1.
    The error is below 1e-8.
    """
    a = (2 - power) / (power - 1)
    log_y = np.log(y)
    log_z = a * (log_y - np.log(power - 1)) - (1 + a) * np.log(phi) - np.log(2 - power)
    peak = np.exp((2 - power) * log_y) / (phi * (2 - power))
    sd = np.sqrt(peak * (power - 1))
    stride = np.maximum(1, np.floor(0.7 * sd + 1.4 - 0.8 * power))
    first = np.maximum(1, np.round(peak) - stride * BELOW)
    j = first[..., None] + stride[..., None] * np.arange(TERMS)
    terms = j * log_z[..., None] - sf.gammaln(j + 1) - sf.gammaln(j * np.asarray(a)[..., None])
    top = terms.max(axis=-1)
    return np.asarray(top + np.log(stride * np.exp(terms - top[..., None]).sum(axis=-1)) - log_y)


def compound(eta: Floats, phi: Floats, power: Floats) -> tuple[Floats, Floats, Floats]:
    """The Poisson rate, and each amount's gamma shape and scale."""
    rate = np.exp((2 - power) * eta) / (phi * (2 - power))
    return rate, (2 - power) / (power - 1), phi * (power - 1) * np.exp((power - 1) * eta)


def cdf(y: Floats, eta: Floats, phi: Floats, power: Floats) -> Floats:
    rate, shape, scale = compound(eta, phi, power)
    first = np.maximum(1, np.floor(rate - 7 * np.sqrt(rate)))
    total = np.exp(-rate) + np.zeros(np.shape(y))
    for step in range(int(14 * np.sqrt(rate.max())) + 12):
        count = first + step
        total += np.exp(sf.xlogy(count, rate) - rate - sf.gammaln(count + 1)) * sf.gammainc(count * shape, y / scale)
    return np.asarray(np.minimum(total, 1))


def draw(rng: np.random.Generator, eta: Floats, phi: Floats, power: Floats) -> Floats:
    rate, shape, scale = compound(eta, phi, power)
    return np.asarray(rng.gamma(rng.poisson(rate) * shape, scale))
