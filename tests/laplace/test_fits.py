"""Whole fits, against reference posteriors and quadrature; and the fits that must fail."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import special, stats

import fishmodel
from fishmodel.backends.laplace import integration, sampling
from fishmodel.backends.laplace.modes import Mode, find_modes
from fishmodel.cli import command_line
from fishmodel.errors import Problem
from fishmodel.numerics.importance import Mixture, Sampler
from fishmodel.numerics.mode import Normal

SPECS = Path(__file__).parents[2] / "specs"
# Means and sds from this project's Stan back end, with the default priors.
BINOMIAL_COD = [1.142, -2.190, -1.602, 1.785, 46.9], [0.524, 0.212, 0.129, 0.259, 11.7]
TWEEDIE_COD = [2.127, 1.869, 11.77, 1.5117, 2.543, 18.36, 1.521], [0.37, 0.40, 0.39, 0.0114, 0.256, 3.07, 0.138]


def errors(fit, path, model):
    reference = pd.read_csv(path).set_index(["model", "parameter"]).loc[model]
    return np.abs((fit.summary().set_index("parameter")["mean"] - reference["mean"]) / reference["sd"]).to_numpy()


def groups(count, each, sd, seed=3):
    rng, group = np.random.default_rng(seed), np.repeat(np.arange(count), each)
    return pd.DataFrame({"y": rng.binomial(1, special.expit(sd * rng.normal(size=count)[group])), "g": group})


@pytest.mark.parametrize("model", ["m1", "m2", "m3"])
def test_sardine(shared, model):
    fit = fishmodel.fit(SPECS / f"sardine/{model}.yaml", shared / "sardine/landings.csv", backend="laplace", seed=2)
    assert fit.verdict.ok and not fit.caveats
    assert errors(fit, shared / "sardine/posterior.csv", model).max() < 0.15


@pytest.mark.parametrize("model", ["m02", "m05", "m07", "m11"])
def test_scabbardfish(shared, model):
    fit = fishmodel.fit(SPECS / f"scabbardfish/{model}.yaml", backend="laplace", seed=2)
    assert fit.verdict.ok
    assert errors(fit, shared / "scabbardfish/posterior.csv", model).max() < 0.3


def test_a_table_that_fails_its_check_gives_way_to_the_exact_density(shared, monkeypatch):
    monkeypatch.setattr(integration, "check_table", lambda *_: (1.0, [Problem("off")]))
    fit = fishmodel.fit(SPECS / "scabbardfish/m06.yaml", backend="laplace", seed=2, draws=100)
    assert "table_error" not in fit.run.diagnostics
    assert errors(fit, shared / "scabbardfish/posterior.csv", "m06").max() < 0.3


def test_binomial_cod(spec, shared, cod_mesh):
    formula = "present ~ depth_scaled + depth_scaled2 + matern(X, Y)"
    fit = fishmodel.fit(spec(formula, "bernoulli", cod_mesh), shared / "cod/pcod.csv")
    assert fit.verdict.ok and "approximate" in fit.caveats[0]
    assert np.max(np.abs(fit.summary()["mean"] - BINOMIAL_COD[0]) / BINOMIAL_COD[1]) < 0.15
    np.testing.assert_allclose(fit.summary()["sd"], BINOMIAL_COD[1], rtol=0.12)


def test_tweedie_cod_and_its_index(spec, shared, cod_mesh):
    formula = "density ~ 0 + factor(year) + matern(X, Y) + matern(X, Y, time=year, process=iid, range=matern)"
    fit = fishmodel.fit(spec(formula, "tweedie", cod_mesh), shared / "cod/pcod.csv")
    assert fit.verdict.ok
    assert np.max(np.abs(fit.summary()["mean"].to_numpy()[[0, *range(8, 14)]] - TWEEDIE_COD[0]) / TWEEDIE_COD[1]) < 0.3
    index = fishmodel.index(fit, grid=shared / "cod/qcs_grid.csv", time="year", area=4)
    published = pd.read_csv(shared / "cod/index.csv")
    assert ((published.lwr < index["mean"]) & (index["mean"] < published.upr)).all()


def test_the_correction_recovers_the_exact_posterior_of_binary_groups(spec):
    """Laplace's method alone puts this sd 0.6 posterior sds too low."""
    data, z = groups(1000, 10, 1.0), np.linspace(-6, 6, 101)
    fit = fishmodel.fit(spec("y ~ (1 | g)", "bernoulli", "priors:\n  coef: flat\n  sd: flat\n"), data)
    totals, counts = np.unique(data.groupby("g").y.sum(), return_counts=True)
    grid = np.stack(np.meshgrid(np.linspace(-0.3, 0.3, 41), np.linspace(0.7, 1.3, 41)), axis=-1).reshape(-1, 2)
    chances = special.expit(grid[:, :1, None] + grid[:, 1:, None] * z)
    weights = special.softmax(np.log(stats.binom.pmf(totals[:, None], 10, chances) @ stats.norm.pdf(z)) @ counts)
    mean, sd = weights @ grid, np.sqrt(np.diag(np.cov(grid.T, aweights=weights)))
    assert fit.verdict.ok
    assert np.max(np.abs(fit.summary()["mean"] - mean) / sd) < 0.12
    np.testing.assert_allclose(fit.summary()["sd"], sd, rtol=0.1)


def test_the_mean_of_a_rate_is_not_biased_by_skewness(spec):
    """With a flat prior on its log, the rate is gamma(6, 4); a normal at the mode has a mean 9% higher."""
    data = pd.DataFrame({"y": [1, 0, 3, 2]})
    fit = fishmodel.fit(spec("y ~ 1", "poisson", "priors:\n  coef: flat\n"), data, draws=10_000)
    assert np.exp(fit.draws.coefficients).mean() == pytest.approx(1.5, rel=0.02)


def test_binary_data_with_few_rows_a_group_exit_3(tmp_path):
    groups(150, 2, 2.0).to_csv(tmp_path / "pairs.csv", index=False)
    (tmp_path / "m.yaml").write_text(
        "data: {file: pairs.csv}\nresponses:\n  y:\n    formula: y ~ (1 | g)\n    family: bernoulli\n"
    )
    arguments = ["fit", tmp_path / "m.yaml", "--backend", "laplace", "--seed", 1, "-o", tmp_path / "fit"]
    result = CliRunner().invoke(command_line, list(map(str, arguments)))
    assert result.exit_code == 3
    assert "approximation is poor" in result.output and "--backend stan" in result.output


def test_two_modes_fail_the_verdict(spec):
    """With one row a group, either sd may take all the variance while the other sits at its prior's peak."""
    data = pd.DataFrame({"y": np.random.default_rng(0).normal(size=80), "g": np.arange(80)})
    priors = "priors:\n  sd: precision(gamma(1, 0.00005))\n  sigma: precision(gamma(1, 0.00005))\n"
    [fault, *_] = fishmodel.fit(spec("y ~ (1 | g)", rest=priors), data).verdict.faults
    assert "more than one mode" in fault.cause and "--backend stan" in fault.fix


def test_a_correction_left_out_for_a_slight_second_mode_fails_the_verdict(spec, monkeypatch):
    def with_a_slight_one(*arguments):
        [mode] = find_modes(*arguments)
        return [mode, Mode(Normal(mode.normal.mean - 8 * mode.normal.sd, mode.normal.covariance), mode.height - 6)]

    monkeypatch.setattr(sampling, "find_modes", with_a_slight_one)
    fit = fishmodel.fit(spec("y ~ (1 | g)", "bernoulli", "priors:\n  coef: flat\n  sd: flat\n"), groups(1000, 10, 1.0))
    [fault] = fit.verdict.faults
    assert "could not be corrected" in fault.cause and "--backend stan" in fault.fix
    assert "correct" not in fit.verdict.evidence + "".join(fit.run.method)


def test_a_level_with_only_zeros_fails_the_verdict(spec):
    data = pd.DataFrame({"y": [3, 5, 4, 0, 0, 0], "site": list("aaabbb")})
    [fault] = fishmodel.fit(spec("y ~ site", "poisson", "priors:\n  coef: normal(0, 10)\n"), data).verdict.faults
    assert "y.coef.site[b]" in fault.cause


def test_a_seed_gives_the_same_draws_whatever_mcmc_settings_there_are(spec):
    model, data = spec("y ~ (1 | g)", "bernoulli"), groups(20, 15, 1.0)
    first = fishmodel.fit(model, data, draws=100)
    again = fishmodel.fit(first.model.spec, data, form="plain", warmup=5, thin=3, adapt_delta=0.99)
    np.testing.assert_array_equal(first.draws.effects, again.draws.effects)
    assert len(first.draws) == 400 and first.summary()["r_hat"].isna().all()


def test_a_model_with_nothing_to_sample_has_its_exact_posterior(spec):
    data = pd.DataFrame({"y": [1.0, 2.0, 4.0]})
    fit = fishmodel.fit(spec("y ~ 1", rest="priors:\n  coef: normal(0, 1)\n  sigma: fixed(1)\n"), data)
    assert fit.verdict.ok
    assert stats.kstest(fit.draws.coefficients[:, 0], stats.norm(7 / 4, 0.5).cdf).pvalue > 0.01


def test_a_model_with_nothing_latent_is_exact(spec):
    data = pd.DataFrame({"y": [1, 0, 0, 0]})
    fit = fishmodel.fit(spec("y ~ 1", "poisson", "priors:\n  coef: uniform(-30, 30)\n"), data)
    assert fit.verdict.ok and not fit.run.approximate
    assert fit.summary()["mean"][0] == pytest.approx(special.digamma(1) - np.log(4), abs=0.05)


@pytest.mark.parametrize("seed", range(3))
def test_exponential_tails_are_covered(seed):
    """Each coordinate is the log of a standard exponential, so the density integrates to 1."""
    first = Mixture.around(Normal(np.zeros(6), np.eye(6)))
    sampler = Sampler(lambda x: np.sum(x - np.exp(np.minimum(x, 50)), axis=1), first, np.random.default_rng(seed))
    sample = sampler.run(512, 2000, 8192)
    assert sample.pareto_k < 0.5
    assert sample.log_evidence[0] == pytest.approx(0, abs=0.05)
    np.testing.assert_allclose(sample.weights @ sample.points, -np.euler_gamma, atol=0.08)
