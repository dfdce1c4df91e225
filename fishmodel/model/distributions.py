"""The distributions that a prior may have."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy import inf, log, pi
from scipy import special as sf

from fishmodel.arrays import Floats

Function = Callable[..., Floats]


@dataclass(frozen=True)
class Distribution:
    """Each function takes a value (or a probability), then the arguments that dsl/priors.py names."""

    support: tuple[float, float]
    log_density: Function
    cdf: Function
    quantile: Function


def normal(x: Floats, mean: Floats, sd: Floats) -> Floats:
    return np.asarray(-0.5 * ((x - mean) / sd) ** 2 - log(sd) - 0.5 * log(2 * pi))


def student_t(x: Floats, df: Floats, mean: Floats, scale: Floats) -> Floats:
    constant = -sf.betaln(df / 2, 0.5) - log(scale) - 0.5 * log(df)
    return np.asarray(constant - (df + 1) / 2 * np.log1p(((x - mean) / scale) ** 2 / df))


def gamma(x: Floats, shape: Floats, rate: Floats) -> Floats:
    return np.asarray(shape * log(rate) - sf.gammaln(shape) + sf.xlogy(shape - 1, x) - rate * x)


def beta(x: Floats, a: Floats, b: Floats) -> Floats:
    return np.asarray(sf.xlogy(a - 1, x) + sf.xlog1py(b - 1, -x) - sf.betaln(a, b))


DISTRIBUTIONS = {
    "normal": Distribution(
        (-inf, inf),
        normal,
        lambda x, mean, sd: sf.ndtr((x - mean) / sd),
        lambda p, mean, sd: mean + sd * sf.ndtri(p),
    ),
    "student_t": Distribution(
        (-inf, inf),
        student_t,
        lambda x, df, mean, sd: sf.stdtr(df, (x - mean) / sd),
        lambda p, df, mean, sd: mean + sd * sf.stdtrit(df, p),
    ),
    "cauchy": Distribution(
        (-inf, inf),
        lambda x, mean, sd: student_t(x, np.array(1.0), mean, sd),
        lambda x, mean, sd: 0.5 + np.arctan((x - mean) / sd) / pi,
        lambda p, mean, sd: mean + sd * np.tan(pi * (p - 0.5)),
    ),
    "uniform": Distribution(
        (-inf, inf),
        lambda x, lower, upper: np.full(np.shape(x), -log(upper - lower)),
        lambda x, lower, upper: (x - lower) / (upper - lower),
        lambda p, lower, upper: lower + p * (upper - lower),
    ),
    "exponential": Distribution(
        (0, inf),
        lambda x, rate: log(rate) - rate * x,
        lambda x, rate: -np.expm1(-rate * x),
        lambda p, rate: -np.log1p(-p) / rate,
    ),
    "gamma": Distribution(
        (0, inf),
        gamma,
        lambda x, shape, rate: sf.gammainc(shape, rate * x),
        lambda p, shape, rate: sf.gammaincinv(shape, p) / rate,
    ),
    "inv_gamma": Distribution(
        (0, inf),
        lambda x, shape, scale: gamma(1 / x, shape, scale) - 2 * log(x),
        lambda x, shape, scale: sf.gammaincc(shape, scale / x),
        lambda p, shape, scale: scale / sf.gammainccinv(shape, p),
    ),
    "lognormal": Distribution(
        (0, inf),
        lambda x, mean, sd: normal(log(x), mean, sd) - log(x),
        lambda x, mean, sd: sf.ndtr((log(x) - mean) / sd),
        lambda p, mean, sd: np.exp(mean + sd * sf.ndtri(p)),
    ),
    "beta": Distribution(
        (0, 1),
        beta,
        lambda x, a, b: sf.betainc(a, b, x),
        lambda p, a, b: sf.betaincinv(a, b, p),
    ),
    # The LKJ density of one correlation, or of one partial correlation of a larger matrix.
    "lkj": Distribution(
        (-1, 1),
        lambda x, eta: beta((x + 1) / 2, eta, eta) - log(2),
        lambda x, eta: sf.betainc(eta, eta, (x + 1) / 2),
        lambda p, eta: 2 * sf.betaincinv(eta, eta, p) - 1,
    ),
}
