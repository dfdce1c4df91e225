"""New times and groups, against dense conditional normals."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import fishmodel
from fishmodel import predict, simulate
from fishmodel.api.inputs import as_model
from fishmodel.results.prediction.fresh import draw_block
from fishmodel.results.prediction.predictor import Predictor, Sample
from fishmodel.results.prediction.request import new_rows
from fishmodel.results.prediction.simulation import draw_prior

SEEN = pd.DataFrame({"t": [3, 4, 5, 11, 12, 15], "g": "a", "y": [0.5, 1.4, 0.9, -1.2, -0.3, 2.0]})
NEW = pd.DataFrame({"t": [1, 2, 6, 8, 9, 13, 16, 17, 22, 40, 2, 3, 9], "g": list("aaaaaaaaaabbb")})
COVARIANCES = {
    "ar1(t | g)": lambda s, t: 0.8 ** np.abs(s - t) / 0.36,
    "ar1(t | g, start=1)": lambda s, t: 0.8 ** np.abs(s - t) * (1 - 0.64 ** np.minimum(s, t)) / 0.36,
    "rw1(t | g, start=1)": np.minimum,
    "ou(t | g)": lambda s, t: np.exp(-np.abs(s - t) / 4),
}


def conditional(process, new, seen, noise):
    def between(a, b):
        times = COVARIANCES[process](a.t.to_numpy()[:, None], b.t.to_numpy())
        return times * (a.g.to_numpy()[:, None] == b.g.to_numpy())

    gain = between(new, seen) @ np.linalg.inv(between(seen, seen) + noise * np.eye(len(seen)))
    return gain @ seen.y, between(new, new) - gain @ between(seen, new)


def memory(process):
    return {"ar1": "rho: fixed(0.8)", "ou(": "range: fixed(4)"}.get(process[:3], "")


def joint(fit, response, rows):
    table = new_rows(fit.model, rows)
    return Predictor(Sample.of(fit.model, fit.draws, 1), response, table).at(np.arange(len(table)))


@pytest.mark.parametrize("process", COVARIANCES)
def test_new_states_have_the_right_joint_law_whichever_are_asked_for(fitted, process):
    fit = fitted(SEEN, f"y ~ 0 + {process}", priors=f"sd: fixed(1); sigma: fixed(0.5); {memory(process)}", draws=10_000)
    new = NEW.assign(t=NEW.t + np.arange(len(NEW)) * 0.037) if process.startswith("ou") else NEW
    draws, (mean, covariance) = joint(fit, fit.model.responses[0], new), conditional(process, new, SEEN, 0.25)
    sd = np.sqrt(np.diag(covariance))
    np.testing.assert_allclose((draws.mean(axis=1) - mean) / sd, 0, atol=0.04)
    np.testing.assert_allclose((np.cov(draws) - covariance) / np.outer(sd, sd), 0, atol=0.05)
    np.testing.assert_array_equal(joint(fit, fit.model.responses[0], new[9:10])[0], draws[9])


def test_tenths_of_a_year_meet_the_fitted_times(fitted):
    fit = fitted(SEEN.assign(t=SEEN.t / 10), "y ~ 0 + rw1(t, step=0.1)", priors="sd: fixed(1); sigma: fixed(0.5)")
    found = predict(fit, pd.DataFrame({"t": [0.3, 0.1 + 0.2, 1.7, 1.7 + 1e-12]}))["mean"]
    assert (found[0], found[2]) == (found[1], found[3])


@pytest.mark.parametrize("process", COVARIANCES)
def test_serial_errors_follow_the_observed_residuals(fitted, process):
    priors, raw = f"sigma: fixed(1); coef: fixed(2); {memory(process)}", SEEN.assign(y=np.exp(SEEN.y + 2))
    fit = fitted(raw, "log(y) ~ 1", priors=priors, extra=f"errors: {process}")
    mean, covariance = conditional(process, NEW, SEEN, 0)
    variance = np.diag(covariance)
    np.testing.assert_allclose(predict(fit, NEW)["mean"], np.exp(2 + mean + variance / 2), rtol=1e-5)
    np.testing.assert_allclose(predict(fit, NEW, scale="link")["mean"], 2 + mean, atol=1e-5)
    np.testing.assert_allclose(predict(fit, NEW, scale="link", noise=True).sd, np.sqrt(variance), rtol=1e-3)
    np.testing.assert_allclose(predict(fit, NEW, exclude="errors")["mean"], np.exp(2), rtol=1e-5)
    left_out = [conditional(process, SEEN[i : i + 1], SEEN.drop(i), 0)[0][0] for i in SEEN.index]
    np.testing.assert_allclose(predict(fit, scale="link")["mean"] - 2, left_out, atol=1e-5)


def test_a_new_group_shares_its_effect_across_rows_and_correlated_responses(hauls):
    text = """
responses:
  one: {formula: y ~ 0 + (1 |both| g)}
  two: {formula: x ~ 0 + (1 |both| g)}
priors: {one.sd: fixed(2), two.sd: fixed(0.5), cor: fixed(-0.7), sigma: fixed(1)}
"""
    fit = fishmodel.fit(fishmodel.parse_spec(text), hauls, backend="laplace", seed=1, draws=5000)
    one, two = (joint(fit, each, pd.DataFrame({"g": ["new", "new", "other"]})) for each in fit.model.responses)
    np.testing.assert_array_equal(one[0], one[1])
    np.testing.assert_allclose(np.cov([one[0], two[0], one[2]]), [[4, -0.7, 0], [-0.7, 0.25, 0], [0, 0, 4]], 0.06, 0.12)


@pytest.mark.parametrize(
    "term",
    ["matern(east, north, time=year, process=ar1)", "(1 + x + hours | g, sum_to_zero=true)", "s(x)", "rw1(year | g)"],
)
def test_prior_draws_are_whitened_by_the_blocks_own_root(spec, hauls, term):
    top = "space: {crs: none, mesh: {max_edge: [50, 100], cutoff: 30}}" * term.startswith("matern")
    model, rng = as_model(spec(f"y ~ 0 + {term}", top=top), hauls), np.random.default_rng(1)
    theta, block = draw_prior(model, rng, 600)[0], model.blocks[-1]
    pairs = zip(block.root(theta), draw_block(block, theta, rng), strict=True)
    white = np.array([sp.coo_array((root, block.pattern)) @ values for root, values in pairs])
    assert np.mean(white**2) == pytest.approx(1, abs=4 * np.sqrt(2 / white.size))
    assert np.abs(np.cov(white.T) - np.eye(block.size)).max() < 0.25


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("log(y) ~ 1 + (1 | g)", {"extra": "errors: ar1(t | g)"}),
        ("log(y) ~ 1 + (1 | g) + ar1(t | g)", {}),
        ("y ~ 1 + (1 | g) + rw1(t | g)", {"family": "gamma"}),
    ],
)
def test_intervals_cover_gaps_forecasts_and_new_groups(spec, formula, options):
    design = pd.DataFrame({"g": np.repeat(np.arange(150), 12), "t": np.tile(np.arange(12), 150)})
    values = {"coef": 1, "sd.g": 0.5} | (
        {"phi": 6, "sd.rw1": 0.2} if "family" in options else {"rho": 0.7, "sigma": 0.3}
    )
    model = spec(formula, **options)
    values |= {"sd.ar1": 0.4} if "ar1" in formula else {}
    cases, shares = [design.t >= 9, design.t.isin([3, 4]), design.g >= 100], []
    for seed in range(1, 5):  # one table's coverage has an sd of 0.02
        table = simulate(model, design, values=values, seed=seed)
        fit = fishmodel.fit(model, table[~np.any(cases, axis=0)], backend="laplace", seed=1, draws=400)
        found = predict(fit, table, noise=True)
        shares.append([found.y.between(found["q2.5"], found["q97.5"])[rows].mean() for rows in cases])
    np.testing.assert_allclose(np.mean(shares, axis=0), 0.95, atol=0.025)
