"""Response distributions. A family is a record here, and a macro of its name in each back end's `families.j2`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy import exp, log
from scipy import special as sf

from fishmodel.arrays import Bools, Floats
from fishmodel.model import distributions, tweedie
from fishmodel.model.links import Link, softplus
from fishmodel.model.parameters import POSITIVE, Interval, Prior
from fishmodel.model.priors import default


@dataclass(frozen=True)
class Given:
    """All that a family depends on beside the linear predictor: (draws, 1) parameters and (rows,) data."""

    link: Link
    sigma: Floats = field(default_factory=lambda: np.ones(1))
    phi: Floats = field(default_factory=lambda: np.ones(1))
    nu: Floats = field(default_factory=lambda: np.ones(1))
    power: Floats = field(default_factory=lambda: np.ones(1))
    trials: Floats = field(default_factory=lambda: np.ones(1))


@dataclass(frozen=True)
class Extra:
    """A parameter of a family; `prior` makes the default and a first guess from the response's values."""

    name: str
    support: Interval
    prior: Callable[[Floats], tuple[Prior, float]]
    scaled: bool = False  # whether that default depends on the values


@dataclass(frozen=True)
class Family:
    """The log density is kernel(y, eta, given) + base(y, given); only the kernel is differentiated."""

    name: str
    values: str
    allows: Callable[[Floats, Floats], Bools]  # of y and trials
    kernel: Callable[[Floats, Floats, Given], Floats]
    base: Callable[[Floats, Given], Floats]
    cdf: Callable[[Floats, Floats, Given], Floats]
    draw: Callable[[np.random.Generator, Floats, Given], Floats]
    extras: tuple[Extra, ...] = ()
    discrete: bool = False
    binary: bool = False  # whether its only values are 0 and 1
    zero_mass: bool = False  # whether zero has a probability, among values that otherwise have a density
    additive: bool = False  # whether it is its mean plus an error of scale sigma
    remark: str = ""  # what its parameters mean, for a report's equations

    def log_density(self, y: Floats, eta: Floats, given: Given) -> Floats:
        return self.kernel(y, eta, given) + self.base(y, given)


def spread(values: Floats) -> float:
    return float(np.std(values) or np.abs(values).max() or 1.0)


def _half_t(scale: float) -> tuple[Prior, float]:
    return default("student_t", 3, 0, scale), scale / 2


def _around(guess: float) -> tuple[Prior, float]:
    return default("lognormal", log(guess), 2.5), guess


def _counts(y: Floats, _: Floats) -> Bools:
    return np.asarray((y >= 0) & (y == np.round(y)) & (y < 2**31))


def _nothing(y: Floats, _: Given) -> Floats:
    return np.zeros(np.shape(y))


def _beta_shapes(eta: Floats, given: Given) -> tuple[Floats, Floats]:
    return exp(given.link.log_mean(eta)) * given.phi, exp(given.link.log_complement(eta)) * given.phi


def _tweedie_base(y: Floats, given: Given) -> Floats:
    base = np.zeros(np.broadcast_shapes(y.shape, given.phi.shape, given.power.shape))
    positive = np.broadcast_to(y > 0, base.shape)
    base[positive] = tweedie.log_series(
        *(np.broadcast_to(a, base.shape)[positive] for a in (y, given.phi, given.power))
    )
    return base


def _binomial(name: str, values: str, binary: bool) -> Family:
    return Family(
        name,
        values,
        allows=lambda y, trials: _counts(y, trials) & (y <= trials),
        kernel=lambda y, eta, g: y * g.link.log_mean(eta) + (g.trials - y) * g.link.log_complement(eta),
        base=lambda y, g: -log(g.trials + 1) - sf.betaln(y + 1, g.trials - y + 1),
        cdf=lambda y, eta, g: sf.bdtr(y, g.trials.astype(int), g.link.inverse(eta)),
        draw=lambda rng, eta, g: np.asarray(rng.binomial(g.trials.astype(int), g.link.inverse(eta)), float),
        discrete=True,
        binary=binary,
    )


_SIGMA = Extra("sigma", POSITIVE, lambda y: _half_t(spread(y)), scaled=True)

_FAMILIES = (
    Family(
        "gaussian",
        "finite numbers",
        allows=lambda y, _: np.isfinite(y),
        kernel=lambda y, eta, g: distributions.normal(y, g.link.inverse(eta), g.sigma),
        base=_nothing,
        cdf=lambda y, eta, g: sf.ndtr((y - g.link.inverse(eta)) / g.sigma),
        draw=lambda rng, eta, g: np.asarray(rng.normal(g.link.inverse(eta), g.sigma)),
        extras=(_SIGMA,),
        additive=True,
    ),
    Family(
        "student_t",
        "finite numbers",
        allows=lambda y, _: np.isfinite(y),
        kernel=lambda y, eta, g: distributions.student_t(y, g.nu, g.link.inverse(eta), g.sigma),
        base=_nothing,
        cdf=lambda y, eta, g: sf.stdtr(g.nu, (y - g.link.inverse(eta)) / g.sigma),
        draw=lambda rng, eta, g: g.link.inverse(eta) + g.sigma * rng.standard_t(g.nu, eta.shape),
        extras=(_SIGMA, Extra("nu", (1.0, np.inf), lambda _: (default("gamma", 2, 0.1), 10.0))),
        additive=True,
    ),
    Family(  # log y ~ normal(eta - sigma^2 / 2, sigma), so that the mean is exp(eta)
        "lognormal",
        "positive numbers",
        allows=lambda y, _: y > 0,
        kernel=lambda y, eta, g: distributions.normal(log(y), eta - g.sigma**2 / 2, g.sigma),
        base=lambda y, _: -log(y),
        cdf=lambda y, eta, g: sf.ndtr((log(y) - eta) / g.sigma + g.sigma / 2),
        draw=lambda rng, eta, g: np.asarray(rng.lognormal(eta - g.sigma**2 / 2, g.sigma)),
        extras=(Extra("sigma", POSITIVE, lambda y: _half_t(spread(log(y))), scaled=True),),
        remark="\u03bc is the mean, and \u03c3 the sd of the log",
    ),
    Family(  # variance mean^2 / phi
        "gamma",
        "positive numbers",
        allows=lambda y, _: y > 0,
        kernel=lambda y, eta, g: -g.phi * (eta + y * exp(-eta)),
        base=lambda y, g: g.phi * log(g.phi) - sf.gammaln(g.phi) + (g.phi - 1) * log(y),
        cdf=lambda y, eta, g: sf.gammainc(g.phi, g.phi * y * exp(-eta)),
        draw=lambda rng, eta, g: np.asarray(rng.gamma(g.phi, exp(eta) / g.phi)),
        extras=(Extra("phi", POSITIVE, lambda _: _around(2.0)),),
        remark="variance \u03bc\u00b2/\u03d5",
    ),
    Family(  # variance mean (1 - mean) / (1 + phi)
        "beta",
        "proportions strictly between 0 and 1",
        allows=lambda y, _: (y > 0) & (y < 1),
        kernel=lambda y, eta, g: distributions.beta(y, *_beta_shapes(eta, g)),
        base=_nothing,
        cdf=lambda y, eta, g: sf.betainc(*_beta_shapes(eta, g), y),
        draw=lambda rng, eta, g: np.clip(rng.beta(*_beta_shapes(eta, g)), 1e-300, 1 - 1e-15),
        extras=(Extra("phi", POSITIVE, lambda _: _around(10.0)),),
        remark="variance \u03bc(1 \u2212 \u03bc)/(1 + \u03d5)",
    ),
    Family(
        "poisson",
        "whole numbers from 0",
        allows=_counts,
        kernel=lambda y, eta, _: y * eta - exp(eta),
        base=lambda y, _: -sf.gammaln(y + 1),
        cdf=lambda y, eta, _: sf.pdtr(y, exp(eta)),
        draw=lambda rng, eta, _: np.asarray(rng.poisson(exp(eta)), float),
        discrete=True,
    ),
    Family(  # variance mean + mean^2 / phi
        "negative_binomial",
        "whole numbers from 0",
        allows=_counts,
        kernel=lambda y, eta, g: -y * softplus(log(g.phi) - eta) - g.phi * softplus(eta - log(g.phi)),
        base=lambda y, g: -log(y + g.phi) - sf.betaln(y + 1, g.phi),
        cdf=lambda y, eta, g: sf.betainc(g.phi, y + 1, sf.expit(log(g.phi) - eta)),
        draw=lambda rng, eta, g: np.asarray(rng.poisson(rng.gamma(g.phi, exp(eta) / g.phi)), float),
        extras=(Extra("phi", POSITIVE, lambda _: _around(3.0)),),
        remark="variance \u03bc + \u03bc\u00b2/\u03d5",
        discrete=True,
    ),
    _binomial("bernoulli", "0 or 1", binary=True),
    _binomial("binomial", "whole numbers from 0 to the number of trials", binary=False),
    Family(  # variance phi mean^power
        "tweedie",
        "zero or positive numbers",
        allows=lambda y, _: y >= 0,
        kernel=lambda y, eta, g: exp((1 - g.power) * eta) * (y / (1 - g.power) - exp(eta) / (2 - g.power)) / g.phi,
        base=_tweedie_base,
        cdf=lambda y, eta, g: tweedie.cdf(y, eta, g.phi, g.power),
        draw=lambda rng, eta, g: tweedie.draw(rng, eta, g.phi, g.power),
        extras=(
            Extra("phi", POSITIVE, lambda y: _around(2 * float(np.mean(y) or 1) ** 0.5), scaled=True),
            Extra("power", (1.05, 1.95), lambda _: (default("uniform", 1.05, 1.95), 1.5)),
        ),
        zero_mass=True,
        remark="variance \u03d5\u03bc\u1d56",
    ),
)
FAMILIES = {family.name: family for family in _FAMILIES}
