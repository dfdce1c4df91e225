"""Other families, against quadrature."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from fishmodel import compare
from fishmodel.model.families import FAMILIES, Given
from fishmodel.model.links import LINKS
from tests.criteria.cases import fitted, row, said

PRIORS = {"coef": "normal(0, 1)", "sd": "uniform(0, 3)"}
ENGINES = ["laplace", pytest.param("jags", marks=pytest.mark.jags)]


def by_quadrature(log_density, groups):
    """The log evidence of an intercept and group effects under PRIORS, and each group's log CPO."""
    eta, mean, sd = np.linspace(-12, 12, 601), np.linspace(-4, 5, 91)[:, None], np.arange(0.05, 3, 0.1)
    likelihood = np.exp(pd.DataFrame(log_density(eta[:, None]).T).groupby(np.asarray(groups)).sum().to_numpy())
    each = np.log(stats.norm.pdf(eta, mean[..., None], sd[:, None]) @ likelihood.T * 0.04 + 1e-300)
    joint = each.sum(axis=2) + stats.norm.logpdf(mean) + np.log(0.1 * 0.1 / 3)
    evidence = special.logsumexp(joint)
    return evidence, evidence - special.logsumexp(joint[..., None] - each, axis=(0, 1))


def test_the_error_of_laplace_s_approximation_is_removed():
    """Few trials in a group make it poor."""
    rng = np.random.default_rng(2)
    table = pd.DataFrame({"g": np.arange(24) // 2, "n": rng.integers(1, 3, 24)}).assign(fleet=lambda t: t.g < 1)
    table["y"] = rng.binomial(table.n, special.expit(rng.normal(0, 2, 12)[table.g]))
    fit = fitted(table, {"formula": "y ~ 1 + (1 | g)", "family": "binomial(trials=n)"}, PRIORS)
    found = compare(fit, group="fleet")
    evidence, cpo = by_quadrature(lambda eta: stats.binom.logpmf(table.y, table.n, special.expit(eta)), table.g)
    assert row(found).log_evidence == pytest.approx(evidence, abs=0.06)
    assert found.cpo.log_cpo[1] == pytest.approx(cpo[0], abs=0.1)
    assert fit.caveats[0] in said(found)


@pytest.mark.parametrize("backend", ENGINES)
def test_an_effect_for_each_count_is_integrated_out_and_the_offset_kept(backend):
    rng = np.random.default_rng(4)
    table = pd.DataFrame({"haul": np.arange(25), "hours": rng.uniform(1, 12, 25)}).assign(first=lambda t: t.haul == 0)
    table["y"] = rng.poisson(table.hours * np.exp(rng.normal(0.5, 1, 25)))
    response = {"formula": "y ~ 1 + (1 | haul) + offset(log(hours))", "family": "poisson"}
    found = compare(fitted(table, response, PRIORS, backend), group="first")
    evidence, cpo = by_quadrature(
        lambda eta: stats.poisson.logpmf(table.y, table.hours.values * np.exp(eta)), table.haul
    )
    assert row(found).log_evidence == pytest.approx(evidence, abs=0.06)
    assert row(found).elpd_loo == pytest.approx(cpo.sum(), abs=0.5)
    assert found.cpo.log_cpo[1] == pytest.approx(cpo[0], abs=0.1)


@pytest.mark.parametrize("name", FAMILIES)
def test_a_regular_model_pays_for_each_parameter(name):
    """With many rows, p_dic is the number of parameters, the optimism is twice that, and the criteria agree."""
    rng, family = np.random.default_rng(5), FAMILIES[name]
    link = {"gaussian": "log", "student_t": "identity"}.get(name, "logit" if name[0] == "b" else "log")
    table = pd.DataFrame({"x": rng.normal(size=250), "n": 6 if name == "binomial" else 1})
    given = Given(LINKS[link], *np.array([[0.5], [2.0], [5.0], [1.5]]), table.n.to_numpy(float))
    table["y"] = family.draw(rng, 0.6 + 0.5 * table.x.to_numpy(), given)
    written = "binomial(trials=n)" if name == "binomial" else f"{name}(link={link})"
    priors = {"nu": "fixed(5)"} if name == "student_t" else None
    fit = fitted(table, {"formula": "y ~ 1 + x", "family": written}, priors, draws=1000)
    found, parameters = row(compare(fit)), len(fit.summary())
    assert found.p_dic == pytest.approx(parameters, abs=0.4)
    assert found.ped - found.mean_deviance == pytest.approx(2 * parameters, abs=1.0)
    assert found.waic == pytest.approx(found.dic, abs=1.0)
    assert -2 * found.elpd_loo == pytest.approx(found.waic, abs=0.2)


def test_a_delta_response_is_the_sum_of_its_parts_and_compares_with_tweedie():
    rng = np.random.default_rng(6)
    table = pd.DataFrame({"x": rng.normal(size=120), "hours": rng.uniform(1, 9, 120), "g": np.arange(120) % 2})
    table["y"] = rng.binomial(1, special.expit(table.x)) * rng.gamma(3, table.hours * np.exp(table.x / 2) / 3)
    formula, priors = "y ~ 1 + x + offset(log(hours))", {"coef": "normal(0, 2)"}
    scales = priors | {"phi": "exponential(0.2)"}
    delta, tweedie = (fitted(table, {"formula": formula, "family": f}, scales) for f in ("delta_gamma", "tweedie"))
    presence = fitted(table.assign(y=np.sign(table.y)), {"formula": "y ~ 1 + x", "family": "bernoulli"}, priors)
    positive = fitted(table[table.y > 0], {"formula": formula, "family": "gamma"}, scales)
    whole, parts = compare(delta, group="g"), [compare(each, group="g") for each in (presence, positive)]
    for criterion in ("dic", "ped", "waic", "elpd_loo", "log_evidence"):
        wanted = sum(row(each)[criterion] for each in parts)
        assert row(whole)[criterion] == pytest.approx(wanted, abs=0.1 if criterion == "log_evidence" else 0.8)
    np.testing.assert_allclose(whole.cpo.log_cpo, sum(each.cpo.log_cpo for each in parts), atol=0.15)
    both = compare(tweedie, delta)
    assert both.ranked.model.tolist() == ["model (2)", "model"]
    assert row(both, 1).elpd_loo == pytest.approx(row(whole).elpd_loo)
