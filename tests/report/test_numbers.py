"""What the figures plot, against independent calculations."""

import re

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy import stats

import fishmodel
from fishmodel.api.inputs import as_model
from fishmodel.dsl.syntax import Column
from fishmodel.results.report import curves, effects, maps, parameters, predictive, residuals, sensitivity
from fishmodel.results.report.timelines import Series, series_of
from fishmodel.results.report.trajectories import tracks
from fishmodel.results.report.typesetting import Typesetter


def test_a_trajectory_is_the_groups_own_line_and_runs_through_its_gap(series_fit):
    response = series_fit.model.responses[0]
    track = tracks(series_fit, response, series_of(series_fit.model, response), ["Vigo"])["Vigo"]
    tree = series_fit.posterior()["posterior"]
    own = tree["y.port.effects"].sel({"y.port.effects.level": "Vigo"}).values[0]
    level, slope = tree["y.coef.Intercept"].values[0] + own[:, 0], tree["y.coef.t"].values[0] + own[:, 1]
    expected = np.quantile(level[:, None] + np.outer(slope, np.arange(12)), [0.025, 0.5, 0.975], axis=0)
    assert track.times.tolist() == list(range(2000, 2012)) and len(track.observed[0]) == 8
    np.testing.assert_allclose(track.quantiles, expected, atol=1e-3)


def test_with_other_covariates_a_trajectory_averages_the_fitted_rows(space_fit):
    response = space_fit.model.responses[0]
    track = tracks(space_fit, response, series_of(space_fit.model, response), [""])[""]
    rows = space_fit.residuals().assign(year=space_fit.model.table.frame()["year"]).groupby("year")
    np.testing.assert_allclose(track.observed[1], rows["observed"].mean())
    np.testing.assert_allclose(track.quantiles[1], rows["fitted"].mean(), atol=0.005)


def test_a_smooth_includes_its_straight_part(space_fit):
    response = space_fit.model.responses[0]
    term = next(each for each in response.terms if each.block.kind == "smooth")
    curve = curves.smooth_curve(space_fit, response, term, term.loading.basis)
    truth = np.sin(2 * curve.x) + curve.x - np.mean(np.sin(2 * curve.observed) + curve.observed)
    assert np.abs(curve.draws.mean(axis=0) - truth).max() < 0.2


def test_a_maps_sd_is_that_of_the_interpolated_draws():
    rng = np.random.default_rng(1)
    draws, weights = rng.normal(size=(50, 8)).cumsum(axis=1), sp.random_array((30, 8), density=0.3, rng=rng).tocsr()
    pixels = weights @ draws.T
    np.testing.assert_allclose(maps.moments(weights, draws), [pixels.mean(axis=1), pixels.std(axis=1, ddof=1)], 1e-5)


def test_a_map_across_the_date_line_is_whole_and_the_right_way_round(space_fit):
    axes = next(maps.fields(space_fit, 24)).figure.axes[0]
    assert 178.5 < axes.get_xlim()[0] < axes.get_xlim()[1] < 181.5
    west, east = np.array_split(axes.images[0].get_array(), 2, axis=1)
    assert east.mean() - west.mean() == pytest.approx(1, abs=0.2)


def test_the_probability_of_a_fall_is_the_summarys(series_fit):
    axes = next(effects.coefficients(series_fit, 24)).figure.axes[0]
    expected = 1 - series_fit.summary().set_index("parameter").loc["y.coef.t", "p_positive"]
    assert f"P(slope < 0) = {expected:.3f}" in axes.texts[0].get_text()


def test_autocorrelation_counts_elapsed_time_within_a_series():
    times, codes = np.array([1.0, 2, 4, 5, 6]), np.array([0, 0, 0, 1, 1])
    values = np.array([1.0, 2, 3, 4, 5])
    found, pairs = residuals.autocorrelation(Series(Column("t"), (), times, codes, ["a", "b"]), values)
    assert pairs[:4].tolist() == [2, 1, 1, 0]
    np.testing.assert_allclose(found[:3] * np.mean(values**2), [(1 * 2 + 4 * 5) / 2, 2 * 3, 1 * 3])


@pytest.mark.arviz
@pytest.mark.parametrize(("prior_sd", "sensitive"), [(0.5, True), (50, False)])
def test_power_scaling_matches_a_conjugate_normal(fit_text, prior_sd, sensitive):
    """Under power a the mean is n ybar / (n + a / sd^2), whose slope at 1 is known."""
    text = f"responses:\n  y:\n    formula: y ~ 1\npriors:\n  coef: normal(0, {prior_sd})\n  sigma: fixed(1)"
    fit = fit_text(text, pd.DataFrame({"y": np.linspace(0, 1, 12)}), draws=4000)
    _, table, plot = sensitivity.sensitivity(fit, 24)
    precision = 12 + prior_sd**-2
    assert float(table.rows[0][3]) == pytest.approx(-6 * prior_sd**-2 / precision**1.5, abs=0.03)
    assert bool(table.flagged) == sensitive
    stronger = plot.figure.axes[0].lines[2].get_xdata()[0]
    assert stronger == pytest.approx((6 / (precision + prior_sd**-2) - 6 / precision) * precision**0.5, abs=0.03)
    prior = next(parameters.prior_and_posterior(fit, 24)).figure.axes[0].lines[1]
    np.testing.assert_allclose(prior.get_ydata(), stats.norm.pdf(prior.get_xdata(), 0, prior_sd))


def test_a_poisson_model_of_overdispersed_counts_fails_its_check(fit_text):
    frame = pd.DataFrame({"y": np.random.default_rng(1).negative_binomial(1, 0.15, 200)})
    table = list(predictive.predictive(fit_text("responses:\n  y: {formula: y ~ 1, family: poisson}", frame), 24))[1]
    assert {table.rows[row][1] for row, _ in table.flagged} == {"sd", "skewness", "share of zeros", "maximum"}


@pytest.mark.parametrize(
    ("term", "line"),
    [
        ("ar1(year | port)", "zar1[port,year]=\u03c1ar1\u22c5zar1[port,year\u22121]+\u03b5ar1[port,year]"),
        ("rw1(year)", "zrw1[year]=zrw1[year\u22121]+\u03b5rw1[year]"),
        (
            "ou(year)",
            "zou[year]=exp(\u2212\u0394/rou)\u22c5zou[year\u2212\u0394]+(1\u2212exp(\u2212\u0394/rou)2)1/2\u03b5ou[year]",
        ),
        ("(1 + year + effort | port)", "\U0001d41by,port=(b0[port],byear[port],beffort[port])"),
        ("port:effort", "\u03bc=\u03b20+(port:effort)\U0001d737port:effort"),
        ("offset((effort - 1) * 2)", "\u03bc=\u03b20+(effort\u22121)\u22c52"),
    ],
)
def test_equations(landings, term, line):
    model = as_model(fishmodel.parse_spec(f"responses:\n  y:\n    formula: y ~ {term}"), landings)
    lines = ["".join([e.left, e.relation, *e.right]) for group in Typesetter(model).equations() for e in group]
    assert line in [re.sub("<.*?>", "", each) for each in lines]


def test_a_trajectory_leaves_out_serial_errors(fit_text, landings):
    text = "responses:\n  y:\n    formula: y ~ year\n    errors: ar1(year | port)\npriors: {rho: fixed(0.9)}"
    fit = fit_text(text, landings)
    response = fit.model.responses[0]
    track = tracks(fit, response, series_of(fit.model, response), ["Vigo"])["Vigo"]
    lines = fit.draws.coefficients @ [np.ones(12), np.arange(2000, 2012)]
    np.testing.assert_allclose(track.quantiles[1], np.median(lines, axis=0), atol=2e-3)


@pytest.mark.parametrize(
    ("priors", "lines"), [("coef: normal(0, 9)", 1), ("coef: flat\n  y.coef.port[Vigo]: normal(0, 9)", 6)]
)
def test_levels_share_a_line_of_priors_only_if_all_share_the_prior(fit_text, landings, priors, lines):
    fit = fit_text(f"responses:\n  y:\n    formula: y ~ 0 + port\npriors:\n  {priors}", landings)
    assert sum("port" in row[1] for row in parameters.priors(fit).rows) == lines
