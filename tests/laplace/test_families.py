"""Each family's density, distribution function and draws, against SciPy or a direct sum."""

import numpy as np
import pytest
from scipy import special, stats

from fishmodel.dsl.families import LINKS as ALLOWED
from fishmodel.model.families import FAMILIES, Given
from fishmodel.model.links import LINKS
from fishmodel.model.tweedie import log_series

ETA = np.array([[-1.5, -0.2, 0.4, 1.1]])
SIGMA, PHI, NU, TRIALS = 0.7, 3.0, 4.0, 6
MEANS = {
    "identity": ETA,
    "log": np.exp(ETA),
    "logit": stats.logistic.cdf(ETA),
    "probit": stats.norm.cdf(ETA),
    "cloglog": stats.gumbel_l.cdf(ETA),
}
SCIPY = {
    "gaussian": lambda mean: stats.norm(mean, SIGMA),
    "student_t": lambda mean: stats.t(NU, mean, SIGMA),
    "lognormal": lambda mean: stats.lognorm(SIGMA, scale=mean * np.exp(-(SIGMA**2) / 2)),
    "gamma": lambda mean: stats.gamma(PHI, scale=mean / PHI),
    "beta": lambda mean: stats.beta(mean * PHI, (1 - mean) * PHI),
    "poisson": stats.poisson,
    "negative_binomial": lambda mean: stats.nbinom(PHI, PHI / (PHI + mean)),
    "bernoulli": stats.bernoulli,
    "binomial": lambda mean: stats.binom(TRIALS, mean),
}


def given(link, **values):
    return Given(LINKS[link], **{name: np.full((1, 1), float(value)) for name, value in values.items()})


@pytest.mark.parametrize(("name", "link"), [(name, link) for name in SCIPY for link in ALLOWED[name]])
def test_a_family_matches_scipy(name, link):
    family, reference = FAMILIES[name], SCIPY[name](MEANS[link])
    known = given(link, sigma=SIGMA, phi=PHI, nu=NU, trials=TRIALS if name == "binomial" else 1)
    for level in (0.1, 0.5, 0.8):
        y = reference.ppf(level)[0]
        expected = reference.logpmf(y) if family.discrete else reference.logpdf(y)
        np.testing.assert_allclose(family.log_density(y, ETA, known), expected, rtol=1e-8, atol=1e-12)
        np.testing.assert_allclose(family.cdf(y, ETA, known), reference.cdf(y), rtol=1e-8)
        drawn = family.draw(np.random.default_rng(1), ETA.repeat(20_000, axis=0), known)
        np.testing.assert_allclose(np.mean(drawn <= y, axis=0), reference.cdf(y)[0], atol=0.015)


@pytest.mark.parametrize("power", [1.05, 1.2, 1.5, 1.8, 1.95])
@pytest.mark.parametrize("phi", [0.05, 1.0, 12.0])
def test_tweedie_is_a_poisson_number_of_gamma_amounts(power, phi):
    family, known = FAMILIES["tweedie"], given("log", phi=phi, power=power)
    y, mean = np.array([0, 0.01, 0.8, 5, 40, 900]), np.array([0.5, 0.1, 1, 4, 50, 1000])
    rate, counts = mean ** (2 - power) / (phi * (2 - power)), np.arange(1, 20_000)[:, None]
    amounts = stats.gamma(counts * (2 - power) / (power - 1), scale=phi * (power - 1) * mean ** (power - 1))
    with np.errstate(all="ignore"):
        positive = special.logsumexp(stats.poisson.logpmf(counts, rate) + amounts.logpdf(y), axis=0)
    eta, below = np.log(mean)[None], np.exp(-rate) + np.sum(stats.poisson.pmf(counts, rate) * amounts.cdf(y), axis=0)
    np.testing.assert_allclose(
        family.log_density(y, eta, known)[0], np.where(y > 0, positive, -rate), atol=1e-8, rtol=0
    )
    np.testing.assert_allclose(family.cdf(y, eta, known)[0], below, atol=1e-7)
    drawn = family.draw(np.random.default_rng(1), eta.repeat(20_000, axis=0), known)
    np.testing.assert_allclose(np.mean(drawn <= y, axis=0), below, atol=0.015)


@pytest.mark.parametrize("power", np.linspace(1.05, 1.95, 10))
def test_the_tweedie_series_equals_its_full_sum_wherever_it_peaks(power):
    a, j = (2 - power) / (power - 1), np.arange(1, 1500)[:, None]
    phi = 1 / (np.geomspace(0.05, 1000, 400) * (2 - power))
    terms = -j * (a * np.log(power - 1) + (1 + a) * np.log(phi) + np.log(2 - power))
    full = special.logsumexp(terms - special.gammaln(j + 1) - special.gammaln(a * j), axis=0)
    np.testing.assert_allclose(log_series(np.ones(400), phi, np.full(400, power)), full, atol=1e-8, rtol=0)
