"""Against dense normal densities, whose covariances are written out here."""

import numpy as np
import pandas as pd
import pytest
import qdldl
import scipy.sparse as sp
from scipy import special, stats

from fishmodel import compare
from fishmodel.results.criteria.inverse import Factors, variances
from tests.criteria.cases import fitted, row, said


@pytest.fixture(scope="module")
def panel():
    """Five series with gaps, in shuffled rows."""
    rng = np.random.default_rng(3)
    table = pd.DataFrame([(g, t) for g in "abcde" for t in range(12)], columns=["g", "t"]).sample(48, random_state=1)
    table["se"], table["shift"] = rng.uniform(0.4, 0.9, 48), rng.normal(size=48)
    table["y"] = rng.normal(size=5)[pd.factorize(table.g)[0]] + np.sin(table.t / 2) + rng.normal(0, 0.4, 48)
    return table.reset_index(drop=True)


def same(column):
    return (column.to_numpy()[:, None] == column.to_numpy()).astype(float)


def ar1(table, rho, sd):
    return same(table.g) * sd**2 / (1 - rho**2) * rho ** np.abs(np.subtract.outer(*[table.t.to_numpy()] * 2))


def log_normal(y, covariance, kept=None):
    kept = np.ones(len(y), bool) if kept is None else np.asarray(kept)
    return stats.multivariate_normal(cov=covariance[np.ix_(kept, kept)]).logpdf(y[kept])


# name: the response, its priors, and from the table the covariances of the predictor and of the noise
MODELS = {
    "known errors": (
        {"formula": "y ~ 1 + (1 | g) + offset(scale(shift) / 4)", "family": "gaussian(se=se)"},
        {"sd": "fixed(0.8)"},
        lambda t: (0.64 * same(t.g), np.diag(t.se**2)),
    ),
    "serial errors": (
        {"formula": "y ~ 1 + (1 | g)", "errors": "ar1(t | g)"},
        {"sd": "fixed(0.8)", "sigma": "fixed(0.6)", "rho": "fixed(0.7)"},
        lambda t: (0.64 * same(t.g), ar1(t, 0.7, 0.6)),
    ),
    "serial errors under year effects": (
        {"formula": "y ~ 1 + (1 | t) + ar1(t | g)", "errors": "ar1(t | g)"},
        {"sd": "fixed(0.7)", "sigma": "fixed(0.1)", "rho": "fixed(0.5)"},
        lambda t: (0.49 * same(t.t) + ar1(t, 0.5, 0.7), ar1(t, 0.5, 0.1)),
    ),
    "a state for each row": (
        {"formula": "y ~ 1 + ar1(t | g)"},
        {"sd": "fixed(0.6)", "sigma": "fixed(0.1)", "rho": "fixed(0.8)"},
        lambda t: (ar1(t, 0.8, 0.6), 0.01 * np.eye(len(t))),
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_every_criterion_matches_the_dense_formula(panel, name):
    response, priors, covariances = MODELS[name]
    found = compare(fitted(panel, response, priors | {"coef": "normal(0, 2)"}), group="g")
    latent, noise = covariances(panel)
    total, size = 4 + latent + noise, len(panel)
    y = (panel.y - ("offset" in response["formula"]) * stats.zscore(panel["shift"], ddof=1) / 4).to_numpy()
    evidence = log_normal(y, total)
    assert row(found).log_evidence == pytest.approx(evidence, abs=1e-6)
    cpo = [evidence - log_normal(y, total, panel.g != g) for g in "abcde"]
    np.testing.assert_allclose(found.cpo.log_cpo, cpo, atol=1e-6)
    loo = sum(evidence - log_normal(y, total, np.arange(size) != i) for i in range(size))
    assert row(found).elpd_loo == pytest.approx(loo, abs=0.4)
    smoother = (4 + latent) @ np.linalg.inv(total)
    assert row(found).p_dic == pytest.approx(np.trace(smoother), rel=0.03)
    assert row(found).dic == pytest.approx(-2 * log_normal(y - smoother @ y, noise) + 2 * np.trace(smoother), abs=1.5)
    # The optimism is twice the variance, without its row, of each whitened predictor.
    order = np.lexsort((panel.t, panel.g))
    whiten, prior, total = (
        np.linalg.inv(np.linalg.cholesky(noise[order][:, order])),
        *(each[order][:, order] for each in (4 + latent, total)),
    )
    optimism = 0
    for i, weights in enumerate(whiten):
        rest = np.arange(size) != i
        shared = (weights @ prior)[rest]
        optimism += 2 * (weights @ prior @ weights - shared @ np.linalg.solve(total[rest][:, rest], shared))
    assert row(found).ped - row(found).mean_deviance == pytest.approx(optimism, rel=0.04)


@pytest.mark.parametrize("backend", ["laplace", pytest.param("jags", marks=pytest.mark.jags)])
def test_a_conjugate_model_matches_its_closed_form(backend):
    """Under an inverse gamma variance the observations are multivariate t. The outlier alone moves sigma."""
    y = np.r_[np.random.default_rng(1).normal(size=29), 25.0]
    table = pd.DataFrame({"y": y, "g": np.arange(30) % 3})
    found = compare(
        fitted(table, "y ~ 1", {"coef": "fixed(0)", "sigma": "variance(inv_gamma(3, 2))"}, backend), group="g"
    )

    def evidence(kept):
        return stats.multivariate_t(shape=2 / 3 * np.eye(kept.sum()), df=6).logpdf(y[kept])

    whole = evidence(np.ones(30, bool))
    assert row(found).log_evidence == pytest.approx(whole, abs=0.02)
    np.testing.assert_allclose(found.cpo.log_cpo, [whole - evidence(table.g != g) for g in range(3)], atol=0.05)
    assert row(found).elpd_loo == pytest.approx(sum(whole - evidence(np.arange(30) != i) for i in range(30)), abs=0.2)
    assert "sampled again" in said(found)


def test_parameters_are_reweighted_where_latent_values_are_integrated_out(panel):
    priors = {"coef": "normal(0, 2)", "sd": "uniform(0, 3)", "sigma": "fixed(0.15)", "rho": "fixed(0.8)"}
    found = compare(fitted(panel, "y ~ 1 + ar1(t | g)", priors))
    y, whole, left_out = panel.y.to_numpy(), [], []
    for sd in np.arange(0.005, 3, 0.01):
        total = 4 + ar1(panel, 0.8, sd) + 0.15**2 * np.eye(len(y))
        precision = np.linalg.inv(total)
        whole.append(log_normal(y, total) + np.log(0.01 / 3))
        spread = np.diag(precision) ** -0.5
        left_out.append(whole[-1] - stats.norm(0, spread).logpdf(precision @ y * spread**2))
    evidence = special.logsumexp(whole)
    assert row(found).log_evidence == pytest.approx(evidence, abs=0.03)
    assert row(found).elpd_loo == pytest.approx(np.sum(evidence - special.logsumexp(left_out, axis=0)), abs=0.3)
    assert "integrated out exactly" in said(found)
    assert "flatter" in said(found)


def test_ped_is_withheld_where_the_noise_may_vanish(panel):
    table = panel.assign(y=np.sin(panel.t / 2) + pd.factorize(panel.g)[0])
    found = compare(fitted(table, "y ~ 1 + ar1(t | g)", {"sigma": "uniform(0, 1)", "rho": "fixed(0.8)"}))
    assert np.isnan(row(found).ped) and np.isfinite(row(found).elpd_loo)
    assert "infinite mean" in said(found)


def test_leaving_out_a_whole_response_leaves_its_prior(panel):
    table = panel.assign(half=np.where(panel.t < 6, "early", "late"))
    responses = {half: {"formula": "y ~ 1", "rows": f'half == "{half}"'} for half in ("early", "late")}
    priors = {"coef": "normal(0, 2)", "sigma": "exponential(1)"}
    found = compare(fitted(table, responses, priors), group="half")
    alone = compare(fitted(table, responses["early"], priors))
    assert found.cpo.log_cpo[0] == pytest.approx(row(alone).log_evidence, abs=0.06)
    assert "rests on the prior alone" in said(found)


def test_a_flat_prior_left_without_data_withholds_the_score(panel):
    table = panel.assign(g=np.where(panel.index == 7, "lone", panel.g))
    found = compare(fitted(table, "y ~ 0 + g", {"coef": "flat"}), group="g")
    assert found.cpo.log_cpo.isna().all()
    assert row(found)[["elpd_loo", "ped", "log_evidence"]].isna().all()
    assert "flat priors of y.coef.g[a]" in said(found) and "flat prior with no data" in said(found)
    assert found.ranked_by == "waic"


def test_variances_from_the_sparse_factor_match_the_inverse():
    rng = np.random.default_rng(0)
    root = sp.random_array((60, 60), density=0.03, rng=rng)
    matrices = [sp.csc_matrix(root.T @ root + ridge * sp.eye_array(60)) for ridge in (0.1, 2.0)]
    (lower, _, order), *_ = parts = [qdldl.Solver(each).factors() for each in matrices]
    factors = Factors(lower, order, np.column_stack([p[0].data for p in parts]), np.column_stack([p[1] for p in parts]))
    combinations = [(rng.integers(60, size=size), rng.normal(size=(size, 2))) for size in (0, 1, 2, 3, 5, 9)]
    found = variances(factors, combinations)[0]
    for draw, inverse in enumerate(np.linalg.inv(each.toarray()) for each in matrices):
        wanted = [a[:, draw] @ inverse[np.ix_(places, places)] @ a[:, draw] for places, a in combinations]
        np.testing.assert_allclose(found[draw], wanted, atol=1e-12)


def test_a_level_with_one_row_has_a_loo_score_but_no_ped(panel):
    table = panel.assign(g=np.where(panel.index == 7, "lone", panel.g))
    found = compare(fitted(table, "y ~ 0 + g", {"coef": "normal(0, 100)", "sigma": "fixed(1)"}))
    y, total = table.y.to_numpy(), 1e4 * same(table.g) + np.eye(len(table))
    loo = sum(log_normal(y, total) - log_normal(y, total, table.index != i) for i in table.index)
    assert row(found).elpd_loo == pytest.approx(loo, abs=0.2)
    assert np.isnan(row(found).ped) and "alone decide their means" in said(found)
