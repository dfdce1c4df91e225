from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats

import fishmodel
from fishmodel import InputError, simulate
from fishmodel.api.inputs import as_model
from fishmodel.cli import command_line
from fishmodel.model.families import FAMILIES
from fishmodel.results.prediction.filling import filled
from fishmodel.results.prediction.simulation import draw_fillings, draw_prior, draw_responses

SPECS = Path(__file__).parents[2] / "specs"
DESIGN = pd.DataFrame({"x": np.tile([0.0, 1.0], 2000), "n": 10, "g": np.arange(4000) // 20})
EXTRAS = {"sigma": 0.5, "nu": 8, "phi": 3, "power": 1.4}


@pytest.mark.parametrize("family", [*FAMILIES, "delta_gamma", "delta_lognormal"])
def test_every_family_is_simulated_on_a_bare_design_with_its_mean(spec, family):
    model = spec("y ~ x", "binomial(trials=n)" if family == "binomial" else family)
    extras = {each.name: EXTRAS[each.name] for each in FAMILIES[family.removeprefix("delta_")].extras}
    table = simulate(model, DESIGN, values={"coef.Intercept": 0.2, "coef.x": 0.7, **extras})
    eta = np.array([0.2, 0.9])
    mean = {"identity": eta, "log": np.exp(eta), "logit": 1 / (1 + np.exp(-eta))}[model.responses[0].family.link]
    mean = mean * (10 if family == "binomial" else np.exp(eta) if "delta" in family else 1)
    groups = table.groupby("x").y
    assert np.abs((groups.mean() - mean) / groups.sem()).max() < 3.5
    assert len(as_model(model, table).responses[0]) == len(DESIGN)


def test_prior_draws_follow_the_priors_and_flat_ones_are_refused(spec, hauls):
    priors = "coef: normal(3, 2); coef.x: cauchy(0, 1); sigma: precision(gamma(2, 3))"
    theta, latent = draw_prior(as_model(spec("y ~ x", priors=priors), hauls), np.random.default_rng(1), 3000)
    laws = stats.norm(3, 2), stats.cauchy(), stats.gamma(2, scale=1 / 3)
    for values, law in zip((latent[:, 0], theta["y", "coef", "x"], theta["y", "sigma"] ** -2), laws, strict=True):
        assert stats.kstest(values, law.cdf).pvalue > 0.001
    with pytest.raises(InputError, match=r"flat prior of y\.coef\.x"):
        simulate(spec("y ~ x", priors="coef.x: flat"), hauls)


def test_serial_errors_run_on_elapsed_time(spec):
    frame = pd.DataFrame({"t": [4, 1, 2], "y": [1.0, 2, 3]})
    priors = "rho: fixed(-0.6); sigma: fixed(0.8)"
    model, rng = as_model(spec("y ~ 0", priors=priors, extra="errors: ar1(t)"), frame), np.random.default_rng(1)
    (values,) = draw_responses(model, *draw_prior(model, rng, 20_000), rng).values()
    np.testing.assert_allclose(np.cov(values.T), (-0.6) ** np.abs(np.subtract.outer([4, 1, 2], [4, 1, 2])), atol=0.03)


def test_a_delta_table_can_be_positive_where_the_data_were_zero(spec, hauls):
    frame, rng = hauls.assign(y=hauls.y * hauls.present), np.random.default_rng(1)
    model = as_model(spec("y ~ 1", "delta_gamma", "coef: fixed(1); phi: fixed(5)"), frame)
    table = filled(model.table, draw_fillings(model, *draw_prior(model, rng, 1), rng)).frame()
    assert np.mean(table.y[frame.y == 0] > 0) == pytest.approx(0.73, abs=0.15)


def test_given_correlations_are_correlations(spec):
    design = pd.DataFrame({"g": np.repeat(np.arange(3000), 3), "f": np.tile(list("abc"), 3000), "y": None})
    pairs = {"cor.y.g[f[a],f[b]]": 0.7, "cor.y.g[f[a],f[c]]": 0.6, "cor.y.g[f[b],f[c]]": 0.1}
    table = simulate(spec("y ~ 0 + (0 + f | g)"), design, values={"sd": 1, "sigma": 1e-3, **pairs})
    found = np.corrcoef(table.y.to_numpy().reshape(-1, 3).T)[np.tril_indices(3, -1)]
    np.testing.assert_allclose(found, [0.7, 0.6, 0.1], atol=0.05)
    assert [table.attrs["truth"][name] for name in pairs] == pytest.approx([0.7, 0.6, 0.1])


@pytest.mark.parametrize(
    ("formula", "values", "message"),
    [
        ("y ~ x", {"coef": 1}, r"default prior of y\.sigma"),
        ("y ~ x", {"sigam": 1}, "did you mean sigma"),
        ("y ~ x", {"sigma": -1}, "strictly between"),
        ("y ~ x", {"sigma": "wide"}, "not a number"),
        ("log(y) ~ 1", {"coef": 900, "sigma": 1}, "no usable y"),
        ("cos(y) ~ 1", {"coef": 0, "sigma": 1}, "cannot be turned back"),
    ],
)
def test_bad_values_are_named(spec, formula, values, message):
    with pytest.raises(InputError, match=message):
        simulate(spec(formula), DESIGN[:5], values=values)


def test_the_output_is_read_back_by_a_spec_with_its_own_layout(spec, tmp_path):
    (tmp_path / "wide.csv").write_bytes(
        "Notes\n\nport;area;2001;2002\nSines é;27.9;1,5;2,5\nVigo;27.10;3;\n".encode("cp1252")
    )
    top = """data:
  separator: semicolon
  decimal: ","
  header: 3
  encoding: cp1252
  text: [area]
  longer: {columns: 2001..2002, names: year, values: tonnes}
  derive: {kg: 1000 * tonnes, size: log(kg)}"""
    model = spec("size ~ 1", top=top)
    table = simulate(model, tmp_path / "wide.csv", values={"coef": 7, "sigma": 1e-9}, output=tmp_path / "out.csv")
    back = as_model(model, tmp_path / "out.csv")
    np.testing.assert_allclose(back.responses[0].observed.y, [7, 7, 7])
    assert back.table.frame()[["port", "area"]].equals(table[["port", "area"]])
    assert table.tonnes.isna().tolist() == [False, False, False, True]


def test_a_fit_gives_replicates_near_its_groups_unless_they_are_fresh(fitted, hauls):
    frame = hauls.assign(y=hauls.x + 5 * (hauls.g < "d"))
    fit, rows = fitted(frame, "y ~ (1 | g)", draws=200), pd.DataFrame({"g": ["a", "f", "new", "new"]})
    same, fresh = (simulate(fit, rows, replicates=40, fresh=each).y.to_numpy().reshape(40, 4) for each in (False, True))
    np.testing.assert_allclose(same[:, :2].mean(axis=0), [7, 2], atol=0.4)
    assert fresh[:, 0].std() > 3 * same[:, 0].std()
    assert np.corrcoef(same[:, 2:].T)[0, 1] > 0.8
    with pytest.raises(InputError, match="its own parameter values"):
        simulate(fit, values={"sigma": 1})


def test_the_command_writes_a_file_a_replicate_and_the_truth(tmp_path):
    spec = SPECS / "sardine/m3.yaml"

    def run(*more):
        return CliRunner().invoke(command_line, ["simulate", str(spec), *map(str, more)])

    assert run("--replicates", 3, "-o", tmp_path / "s.csv", "--truth", tmp_path / "truth.csv").exit_code == 0
    truth = pd.read_csv(tmp_path / "truth.csv")
    assert truth.groupby("replicate").size().tolist() == [16] * 3
    assert sum(map(len, as_model(spec, tmp_path / "s_3.csv").responses)) == 703
    assert run().stdout == (tmp_path / "s_1.csv").read_text() != run("--seed", 2).stdout
    assert run("--data", tmp_path / "s_1.csv", "-o", tmp_path / "s_1.csv").exit_code == 2
    second = fishmodel.simulate(spec, values=truth.query("replicate == 2"))
    assert list(second.attrs["truth"].values()) == pytest.approx(list(truth.query("replicate == 2").value))
