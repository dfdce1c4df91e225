"""Which fits can be compared, and on what scale."""

import numpy as np
import pandas as pd
import pytest

from fishmodel import InputError, compare
from tests.criteria.cases import fitted, row, said

PRIORS = {"coef": "normal(0, 5)", "sigma": "exponential(1)"}


@pytest.fixture(scope="module")
def hauls():
    rng = np.random.default_rng(7)
    table = pd.DataFrame({"x": rng.normal(size=80), "hours": rng.uniform(1, 4, 80), "g": np.arange(80) % 2})
    return table.assign(kg=np.exp(1 + table.x + rng.normal(0, 0.5, 80)), fish=rng.poisson(np.exp(table.x / 2)))


@pytest.mark.parametrize(
    ("left", "derive", "log_slope"),
    [
        ("log(kg)", None, lambda t: -np.log(t.kg)),
        ("boxcox(kg, 0.3)", None, lambda t: -0.7 * np.log(t.kg)),
        ("sqrt(rate)", {"rate": "kg / hours"}, lambda t: -np.log(2 * np.sqrt(t.kg * t.hours))),
        ("kg", {"kg": "-kg / 10"}, lambda t: 0 * t.kg - np.log(10)),
    ],
)
def test_jacobians_put_every_criterion_on_the_raw_scale(hauls, left, derive, log_slope):
    fit = fitted(hauls, f"{left} ~ 1 + x", PRIORS, data=derive and {"derive": derive}, draws=500)
    alone, beside = compare(fit, group="g"), compare(fit, fitted(hauls, "kg ~ 1", PRIORS, draws=500), group="g")
    moved = (row(beside).iloc[1:] - row(alone).iloc[1:]).to_numpy(float)
    np.testing.assert_allclose(moved, log_slope(hauls).sum() * np.array([-2, 0, -2, -2, -2, 1, 1, 0]), atol=1e-6)
    np.testing.assert_allclose(beside.cpo.log_cpo[:2] - alone.cpo.log_cpo, log_slope(hauls).groupby(hauls.g).sum())
    assert "raw scale of kg" in said(beside) and f"Densities are of {left}" in said(alone)


def test_a_logged_gaussian_ties_with_a_lognormal(hauls):
    found = compare(fitted(hauls, "log(kg) ~ 1 + x"), fitted(hauls, {"formula": "kg ~ 1 + x", "family": "lognormal"}))
    assert row(found, 0).elpd_loo == pytest.approx(row(found, 1).elpd_loo, abs=0.3)
    assert found.criteria.log_evidence.isna().all() and "default priors" in said(found)


def test_counts_are_paired_whatever_the_order_of_the_rows(hauls):
    """Paired wrongly, equal counts would give the difference between two copies of a model a large error."""
    response = {"formula": "fish ~ 1 + x", "family": "poisson"}
    found = compare(fitted(hauls, response), fitted(hauls.sample(frac=1, random_state=1), response))
    first, second = (each.pointwise["elpd_loo"] for each in found.scores.values())
    np.testing.assert_allclose(first, second, atol=0.03)


def test_the_error_of_a_difference_is_that_of_its_observations(hauls):
    found = compare(fitted(hauls, "log(kg) ~ 1"), fitted(hauls, "log(kg) ~ 1 + x"))
    residuals = [np.log(hauls.kg) - np.polyval(np.polyfit(hauls.x, np.log(hauls.kg), d), hauls.x) for d in (0, 1)]
    apart = np.subtract(*(-np.log(each.std()) - (each / each.std()) ** 2 / 2 for each in residuals))
    difference, error = map(float, found.ranked["loo_diff (se)"][1].strip(")").split(" ("))
    assert difference == pytest.approx(apart.sum(), abs=2)
    assert error == pytest.approx(np.sqrt(80) * apart.std(), rel=0.1)


@pytest.mark.parametrize(
    ("change", "response", "message"),
    [
        (lambda t: t[1:], "fish ~ 1", "80 observations and model .2. to 79"),
        (lambda t: t.assign(fish=t.fish + (t.index == 3)), "fish ~ 1", "different values of fish"),
        (lambda t: t.assign(fish=t.fish.values[::-1], g=1), "fish ~ 1", "same values, but in different rows"),
        (lambda t: t, "kg ~ 1", "different values of fish, kg"),
        (lambda t: t, "sqrt(fish) ~ 1", "not smooth and one-to-one"),
        (lambda t: t, "min(fish, 2) ~ 1", "not smooth and one-to-one"),
        (lambda t: t, {"formula": "fish ~ 1", "family": "poisson"}, "80 observations a probability"),
        (lambda t: t, {"formula": "fish ~ 1", "family": "delta_gamma"}, "observations a probability"),
    ],
)
def test_fits_to_different_things_are_refused(hauls, change, response, message):
    with pytest.raises(InputError, match=message):
        compare(fitted(hauls, "fish ~ 1", draws=200), fitted(change(hauls), response, draws=200))
