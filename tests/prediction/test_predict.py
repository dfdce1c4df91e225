import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import integrate, stats

import fishmodel
from fishmodel import InputError, predict
from fishmodel.cli import command_line
from fishmodel.errors import Problem
from fishmodel.results.prediction.request import DRAWS

STATISTICS = ["mean", "sd", "q2.5", "q50", "q97.5"]
RICH = (
    "log(y) ~ scale(x) + poly(east, 2) + s(north, k=5) + gear + offset(log(hours)) + (1 + x | g) + ar1(year | gear)"
    " + matern(east, north, time=year, process=ar1)"
)
RICH_PRIORS = "sd: fixed(0.3); rho: fixed(0.6); range: fixed(150); cor: fixed(0.4); sigma: fixed(0.4)"
MESH = "space: {crs: none, mesh: {max_edge: [35, 150], cutoff: 20, offset: [10, 150]}}"


def column(fit, name):
    return fit.posterior()["posterior"][name].values.ravel()[fit.draws.spaced(DRAWS)]


@pytest.fixture(scope="module")
def simple(fitted, hauls):
    return fitted(hauls, "log(y) ~ x + gear + offset(log(hours)) + (1 | g)")


@pytest.mark.parametrize("backend", ["laplace", pytest.param("jags", marks=pytest.mark.jags)])
def test_rat_26_matches_bugs(shared, spec, backend):
    rats = pd.read_csv(shared / "bugs/rats_missing.csv")
    priors = "coef: normal(0, 1000); sigma: precision(gamma(0.001, 0.001)); sd: precision(gamma(0.001, 0.001))"
    model = spec("weight ~ t + (1 + t || rat)", priors=priors, top="data: {derive: {t: day - 22}}")
    found = predict(
        fishmodel.fit(model, rats, backend=backend, seed=1), rats.query("rat == 26 and day > 8"), noise=True
    )
    sd = np.array([8.7, 10.3, 12.6, 15.4])
    assert np.abs((found["mean"] - [204.7, 250.1, 295.7, 341.1]) / sd).max() < 0.1
    np.testing.assert_allclose(found.sd, sd, rtol=0.06)


@pytest.mark.parametrize("options", [{}, {"noise": True}, {"scale": "link"}])
def test_a_row_is_the_same_alone_in_a_batch_and_from_a_moved_folder(rich, hauls, options):
    fit, moved = rich
    rows = hauls[::50].assign(g=["a", "new", "b", "newer", "new", "c"], year=[2001, 2003, 2030, 2025, 2009, 1990])
    batch = predict(fit, rows, **options)
    alone = pd.concat([predict(moved, rows[i : i + 1], **options) for i in range(len(rows))])
    backwards = predict(moved, rows[::-1], **options)[::-1]
    for other in alone, backwards:
        np.testing.assert_allclose(other[STATISTICS], batch[STATISTICS], rtol=2e-6)


@pytest.fixture(scope="module")
def rich(spec, hauls, tmp_path_factory):
    home, away = tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("away")
    hauls.to_csv(home / "hauls.csv", index=False)
    model = spec(RICH, priors=RICH_PRIORS, top=MESH)
    fit = fishmodel.fit(model, home / "hauls.csv", backend="laplace", seed=1, draws=200, output=home / "fit")
    shutil.move(home / "fit", away / "moved")
    shutil.rmtree(home)
    return fit, fishmodel.load(away / "moved")


def test_fitted_rows_are_the_models_own_predictor_in_input_order(rich, hauls):
    fit, (response,) = rich[0], rich[0].model.responses
    eta = fit.model.predictor(response, *fit.draws.joint())[:, np.argsort(response.observed.rows)]
    for found in predict(fit, scale="link"), predict(fit, hauls, scale="link"):
        assert list(found) == [*hauls, "response", *STATISTICS]
        np.testing.assert_allclose(found["mean"], eta.mean(axis=0), atol=1e-5)
        np.testing.assert_allclose(found["q97.5"], np.quantile(eta, 0.975, axis=0), atol=1e-5)


def test_an_excluded_smooth_or_fixed_term_is_held_at_its_average(rich, hauls):
    whole = predict(rich[0], hauls, scale="link")["mean"]
    for term in "s_north", "scale(x)", "y.gear":
        without = predict(rich[0], hauls, scale="link", exclude=term)["mean"]
        assert without.mean() == pytest.approx(whole.mean(), abs=1e-5)
        assert (without - whole).std() > 1e-3


INVERSES = {
    "log(y)": lambda z, h: np.exp(z),
    "log(y + 1)": lambda z, h: np.exp(z) - 1,
    "log1p(y)": lambda z, h: np.exp(z) - 1,
    "log10(1000 * y / hours)": lambda z, h: 10**z * h / 1000,
    "sqrt(y)": lambda z, h: max(z, 0) ** 2,
    "y / hours": lambda z, h: z * h,
    "3 - y": lambda z, h: 3 - z,
    "y^0.25": lambda z, h: max(z, 0) ** 4,
    "boxcox(y, 0.7)": lambda z, h: max(1 + 0.7 * z, 0) ** (1 / 0.7),
    "boxcox(y, 0.1)": lambda z, h: max(1 + 0.1 * z, 0) ** 10,
    "boxcox(y, 0)": lambda z, h: np.exp(z),
    "log(y / (900 - y))": lambda z, h: 900 / (1 + np.exp(-z)),
    "log(sqrt(y) + 2)": lambda z, h: max(np.exp(z) - 2, 0) ** 2,
    "abs(y - 5)": lambda z, h: z,
    "(y - 5)^2": lambda z, h: z,
}


@pytest.mark.parametrize("left", INVERSES)
def test_the_expected_raw_response_matches_numerical_integration(fitted, hauls, left):
    fit = fitted(hauls, f"{left} ~ 0 + x", draws=100, priors="coef: normal(0, 100)")
    slope, sigma = (column(fit, name)[fit.draws.spaced(4)] for name in ("y.coef.x", "y.sigma"))
    found = predict(fit, pd.DataFrame({"x": [0.5, 2, 4], "hours": 1.5}), draws=4)

    def mean(centre, sd):
        z = np.linspace(-9, 9, 3001)
        return integrate.trapezoid([INVERSES[left](centre + sd * each, 1.5) for each in z] * stats.norm.pdf(z), z)

    expected = [np.mean([mean(b * x, sd) for b, sd in zip(slope, sigma, strict=True)]) for x in found.x]
    np.testing.assert_allclose(found["mean"], expected, rtol=0.01 if "sqrt(y) +" in left else 1e-4)


def test_a_mean_that_does_not_exist_is_refused_and_quantiles_are_not(fitted, hauls):
    for fit in fitted(hauls, "1 / y ~ 1", draws=200), fitted(hauls, "log(y) ~ 1", "student_t", draws=200):
        with pytest.raises(InputError, match="--noise"):
            predict(fit)
        assert 3 < predict(fit, hauls[:1], noise=True).q50[0] < 12


def test_a_large_level_keeps_its_small_spread(fitted, hauls):
    fit = fitted(hauls.assign(y=5e7 + hauls.x), "y ~ 1")
    found, draws = predict(fit, hauls[:1]), column(fit, "y.coef.Intercept")
    assert found["mean"][0] == pytest.approx(draws.mean(), abs=1e-4)
    assert found.sd[0] == pytest.approx(draws.std(ddof=1), rel=1e-4)


def test_a_new_group_adds_its_variance_and_an_excluded_one_none(simple):
    row = pd.DataFrame({"x": [0], "gear": "net", "hours": 1, "g": "new"})
    level, sd = column(simple, "y.coef.Intercept"), column(simple, "y.sd.g.Intercept")
    new, none = predict(simple, row, scale="link"), predict(simple, row.drop(columns="g"), scale="link", exclude="g")
    assert new.sd[0] ** 2 == pytest.approx(level.var() + np.mean(sd**2), rel=0.15)
    assert none.sd[0] == pytest.approx(level.std(ddof=1), rel=1e-4)
    assert "new" in new.attrs["notes"][0]


def test_a_set_offset_scales_the_prediction(simple, hauls):
    one, ten = (predict(simple, hauls[:3].drop(columns="hours"), set={"hours": each}) for each in (1, "10"))
    np.testing.assert_allclose(ten["mean"], 10 * one["mean"], rtol=1e-5)
    assert "hours" not in ten


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda f: f.drop(columns="hours"), {}, "offset.*\n(.*\n)*.*--set"),
        (lambda f: f.drop(columns="g"), {}, "--exclude g"),
        (lambda f: f.assign(gear="line"), {}, "levels that the fitted rows lack: line"),
        (lambda f: f.assign(g="A"), {}, "differ only in case"),
        (lambda f: f.assign(x=[1, None]), {}, "row 2: x is missing"),
        (lambda f: f.assign(x=1e4), {}, "infinite"),
        (lambda f: f, {"set": {"huors": 1}}, "did you mean hours"),
        (lambda f: f, {"exclude": ["vessel"]}, "no term vessel"),
        (lambda f: f, {"response": "z"}, "no response z"),
        (lambda f: f, {"scale": "lnk"}, "did you mean link"),
        (lambda f: f, {"seed": -1}, "seed"),
    ],
)
def test_bad_requests_are_named(simple, hauls, change, options, message):
    with pytest.raises(InputError, match=message):
        predict(simple, change(hauls[:2]), **options)


def test_a_point_outside_the_mesh_is_an_error(rich, hauls):
    with pytest.raises(InputError, match=r"outside the mesh.*row 2"):
        predict(rich[0], hauls[:2].assign(east=[250, 9000]))


def test_row_numbers_are_never_counted_again_in_another_table(fitted, hauls):
    fit = fitted(hauls, "y ~ trip", top="data: {derive: {trip: row_number(g)}}", draws=200)
    whole = predict(fit, hauls)
    with pytest.raises(InputError, match="no column trip"):
        predict(fit, hauls[-1:])
    last = hauls[-1:].assign(trip=(hauls.g == hauls.g.iloc[-1]).sum())
    assert predict(fit, last)["mean"][0] == whole["mean"].iloc[-1]


def test_long_tables_route_rows_by_their_filters(hauls):
    text = "responses:\n" + "".join(
        f"  {gear}:\n    rows: gear == '{gear}' and y > 0\n    formula: log(y) ~ x\n" for gear in ("net", "pot")
    )
    fit = fishmodel.fit(fishmodel.parse_spec(text), hauls, backend="laplace", seed=1, draws=200)
    routed = predict(fit, pd.DataFrame({"x": [1, 2, 1], "gear": ["pot", "net", "net"], "y": np.nan}))
    both = predict(fit, pd.DataFrame({"x": [1, 2]}))
    assert list(routed.response) == ["pot", "net", "net"]
    assert list(both.response) == ["net", "pot", "net", "pot"]
    assert list(routed["mean"]) == list(both["mean"][[1, 2, 0]])
    with pytest.raises(InputError, match=r"no response's rows filter.*row 2"):
        predict(fit, pd.DataFrame({"x": 1, "gear": ["pot", "line"]}))


def test_a_delta_response_is_the_product_of_parts_that_both_keep_their_groups(fitted, hauls):
    frame = hauls.assign(y=hauls.y * hauls.present)
    fit = fitted(frame, "y ~ 1 + (1 | g) + offset(log(hours))", "delta_gamma", "sd: fixed(0.5)", draws=1000)
    rows = pd.DataFrame({"g": ["a", "f"], "hours": 2})
    whole, presence, positive = (predict(fit, rows, response=each) for each in ("y", "y_presence", "y_positive"))
    tree = fit.posterior()["posterior"]
    chance, amount = (
        tree[f"y_{part}.coef.Intercept"].values.ravel() + tree[f"y_{part}.g.Intercept.effects"].values[0, :, 0]
        for part in ("presence", "positive")
    )
    assert whole["mean"][0] == pytest.approx(np.mean(2 * np.exp(amount) / (1 + np.exp(-chance))), rel=1e-5)
    assert positive["mean"][0] > 1.1 * positive["mean"][1]
    np.testing.assert_allclose(whole["mean"], presence["mean"] * positive["mean"], rtol=0.01)
    assert list(predict(fit, rows, noise=True)["q2.5"]) == [0, 0]
    assert len(predict(fit, response="y_positive")) == len(frame)
    assert list(predict(fit, rows[:1], scale="link").response) == ["y_presence", "y_positive"]


def test_counts_have_their_familys_spread_whatever_the_batch(fitted, hauls):
    frame = hauls.assign(n=20, y=np.random.default_rng(1).binomial(20, 0.3, len(hauls)))
    fit, rows = fitted(frame, "y ~ 1", "binomial(trials=n)"), pd.DataFrame({"n": [1, 50, 7]})
    p = 1 / (1 + np.exp(-column(fit, "y.coef.Intercept")))
    np.testing.assert_allclose(predict(fit, rows)["mean"], rows.n * p.mean(), rtol=1e-5)
    found = predict(fit, rows, noise=True)
    np.testing.assert_allclose(found.sd**2, rows.n * np.mean(p * (1 - p)) + rows.n**2 * p.var(), rtol=0.1)
    assert predict(fit, rows[2:], noise=True).sd[0] == found.sd[2]


def test_the_command_keeps_text_as_text_and_overwrites_no_input(simple, tmp_path):
    folder, rows, out = simple.save(tmp_path / "fit").folder, tmp_path / "rows.csv", tmp_path / "out.csv"
    rows.write_text("g;x;gear;mean\n=1+1;1,500;net;007\n")

    def run(*more):
        arguments = ["predict", folder, "--data", rows, "--set", "hours=1", "--decimal", ",", *more]
        return CliRunner().invoke(command_line, list(map(str, arguments)))

    done = run("-o", out)
    assert done.exit_code == 0
    assert "approximate" in done.stderr or not simple.caveats
    assert out.read_text().startswith("g,x,gear,input_mean,response,mean,sd,q2.5,q50,q97.5\n'=1+1,1.500,net,007,y,")
    assert run().stdout == out.read_text()
    for kept in rows, folder / "summary.csv":
        before = kept.read_bytes()
        assert run("-o", kept).exit_code == 2
        assert kept.read_bytes() == before
    assert run("--set", "hours").exit_code == 2


def test_a_failed_verdict_is_never_silent(simple, tmp_path):
    failed = replace(simple, run=replace(simple.run, verdict=simple.verdict.adding(faults=[Problem("chains differ")])))
    with pytest.warns(UserWarning, match="not to be trusted: chains differ"):
        predict(failed)
    done = CliRunner().invoke(command_line, ["predict", str(failed.save(tmp_path / "fit").folder)])
    assert (done.exit_code, done.stderr.count("chains differ")) == (3, 1)


def test_a_mean_that_rests_on_a_few_draws_is_pointed_out(fitted, hauls):
    fit = fitted(hauls, "log(y) ~ (1 | g)", priors="sd: fixed(4)")
    assert (
        "very large draws (the data frame, row 2)" in predict(fit, pd.DataFrame({"g": ["a", "new"]})).attrs["notes"][1]
    )
