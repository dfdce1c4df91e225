"""Default priors must not shrink what the data determine well, however the columns are coded."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest

import fishmodel


def table():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"year": np.tile(np.arange(1990, 2020), 8), "area": np.repeat([*"ns"], 120)})
    return rows.assign(temp=rng.uniform(8, 12, 240), sal=rng.uniform(34, 36, 240), noise=rng.normal(0, 0.2, 240))


def fit(formula, rows, family="gaussian"):
    spec = fishmodel.parse_spec(json.dumps({"responses": {"y": {"formula": formula, "family": family}}}))
    return fishmodel.fit(spec, rows, backend="laplace", seed=1)


@pytest.mark.parametrize(
    ("formula", "truth"),
    [
        ("y ~ area * year", "((area == 'n') - 0.5) * (year - 2005) / 10"),
        ("y ~ 0 + area + area:year", "((area == 'n') - 0.5) * (year - 2005) / 10"),
        ("y ~ temp * sal", "(temp - 10) * (sal - 35)"),
        ("y ~ temp + I(temp^2)", "-0.5 * (temp - 10) ** 2"),
        ("y ~ year + I(year^2)", "(year - 2005) ** 2 / 100"),
    ],
)
def test_uncentred_products_match_least_squares(formula, truth):
    rows = table().eval(f"y = noise + {truth}")
    found = fit(formula, rows)
    response = found.model.responses[0]
    exact = np.linalg.lstsq(response.design.matrix(response.observed.table).toarray(), response.observed.y)[0]
    summary = found.summary().iloc[: len(exact)]
    assert found.verdict.ok and (np.abs(summary["mean"] - exact) < 0.15 * summary["sd"]).all()


def test_a_slope_on_a_raw_year_leaves_room_for_the_levels():
    rows = table().assign(g=np.arange(240) // 30)
    rows["y"] = rows.noise + np.linspace(-0.1, 0.1, 8)[rows.g] * (rows.year - 2005)
    effects = fit("y ~ year + (year | g)", rows).effects().query("effect == 'year'")
    np.testing.assert_allclose(effects["mean"], np.linspace(-0.1, 0.1, 8), atol=0.02)


def test_columns_lost_in_rounding_are_refused_but_exact_copies_are_not():
    rows = table().eval("y = noise")
    with pytest.raises(fishmodel.InputError, match=r"nearly collinear(.|\n)*poly"):
        fit("y ~ year + I(year^2) + I(year^3)", rows)
    assert "collinear" in str(fit("y ~ year + I(2 * year - 7)", rows).verdict)


def test_an_offset_without_its_log_is_refused():
    with pytest.raises(fishmodel.InputError, match=r"offset\(log\(year\)\)"):
        fit("y ~ offset(year)", table().assign(y=3), "poisson")


@pytest.mark.parametrize("term", ["0 + factor(year)", "factor(year)", "rw1(year)"])
def test_a_delta_model_predicts_a_year_with_only_zeros(term):
    rng = np.random.default_rng(1)
    rows = pd.DataFrame({"year": np.arange(2001, 2005).repeat(40)})
    rows["y"] = rng.gamma(3, 2, 160) * rng.binomial(1, 0.6 * (rows.year > 2001))
    found = fit(f"y ~ {term}", rows, "delta_gamma")
    with warnings.catch_warnings(action="ignore"):  # a level with only zeros may fail the verdict
        means = fishmodel.predict(found).groupby("year")["mean"].first()
    assert means[2001] < 0.6
    np.testing.assert_allclose(means.loc[2002:], rows.groupby("year").y.mean().loc[2002:], rtol=0.15)
    assert ("2001 has only zeros" in str(found.verdict)) == ("factor" in term)
