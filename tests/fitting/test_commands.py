import json
import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fishmodel
from fishmodel.backends.engines.jags import find_jags
from fishmodel.results.summaries import figure
from tests.conftest import ROOT

COLUMNS = ["parameter", "mean", "sd", "q2.5", "q50", "q97.5", "p_positive", "ess_bulk", "ess_tail", "r_hat"]


def regression(priors, **settings):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=30)}).assign(y=lambda rows: 5 + 2 * rows.x + rng.normal(size=30))
    spec = fishmodel.parse_spec(json.dumps({"responses": {"y": {"formula": "y ~ x"}}, "priors": priors}))
    return fishmodel.fit(spec, table, backend="jags", seed=1, **settings), table


@pytest.mark.jags
def test_fit_then_summary(study, run):
    printed = run("fit", "small.yaml")
    assert "the fit can be used" in printed and "y.sd.port.t" in printed
    assert printed.splitlines()[3:-1] == run("summary", "fits/small").splitlines()[3:]
    assert list(pd.read_csv("fits/small/summary.csv").columns) == COLUMNS
    record = json.loads(Path("fits/small/fit.json").read_text())
    assert (record["format"], record["seed"], record["verdict"]["ok"]) == (1, 1, True)
    assert record["cpu_seconds"]["compile"] == 0 < record["cpu_seconds"]["sample"]


def test_a_short_run_exits_3_and_says_what_to_do(study, run):
    printed = run("fit", "small.yaml", "--draws", 30, "-o", "short", status=3)
    assert "DO NOT TRUST" in printed and "--draws 120" in printed
    assert "DO NOT TRUST" in run("summary", "short", status=3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fit", "absent.yaml"], "cannot read absent.yaml"),
        (["fit", "small.yaml", "--data", "absent.csv"], "absent.csv"),
        (["fit", "small.yaml", "--chains", 0], "from 1 to 256"),
        (["fit", "small.yaml", "--draws", 10**7], "at most 1,000,000"),
        (["fit", "small.yaml", "--adapt-delta", 1], "below 1"),
        (["compile", "small.yaml", "--backend", "laplace"], "generates no code"),
        (["summary", "."], "not a fit folder"),
        (["init", "sardin"], "did you mean sardine?"),
    ],
)
def test_bad_input_exits_2(study, run, arguments, message):
    assert message in run(*arguments, status=2)
    assert not Path("fits").exists()


def test_check_prints_rows_equations_priors_and_plan(study, run):
    printed = run("check", "small.yaml")
    for expected in "48 observed", "log(tonnes) ~ gaussian(y.mean, y.sigma)", "(default)", "global, in one dense block":
        assert expected in printed


def test_help_loads_no_numerical_library():
    script = "import sys; from fishmodel.cli import command_line as c; c(['--help'], standalone_mode=False); "
    script += "assert not {'numpy', 'pandas', 'lark'} & set(sys.modules)"
    printed = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True).stdout
    assert "compare" in printed


def test_output_survives_an_ascii_terminal(study):
    Path("small.yaml").write_text(Path("small.yaml").read_text().replace("Landings", "Sète"), "utf-8")
    command, env = [sys.executable, "-m", "fishmodel", "check", "small.yaml"], {"PYTHONIOENCODING": "latin2"}
    assert b"S\\xe8te" in subprocess.run(command, env=os.environ | env, check=True, capture_output=True).stdout


def test_init_copies_an_example_and_overwrites_nothing(study, run):
    run("init", "sardine", "demo")
    run("check", "demo/m1.yaml", "demo/m2.yaml", "demo/m3.yaml")
    Path("demo/m1.yaml").write_text("mine")
    assert "left alone" in run("init", "sardine", "demo", status=2)
    assert Path("demo/m1.yaml").read_text() == "mine"


def test_exported_code_runs_in_bare_jags(study, run):
    run("compile", "small.yaml", "-o", "export", "--draws", 50)
    assert Path("export/model.jags").read_text() == run("compile", "small.yaml")
    if not hasattr(driver := find_jags(), "path"):
        pytest.skip("JAGS is here only as pyjags")
    subprocess.run([driver.path, "run.cmd"], cwd="export", check=True, capture_output=True)
    assert "y_sigma" in next(Path("export").glob("*index.txt")).read_text()


def test_with_no_free_parameter_the_posterior_is_the_conjugate_one():
    fit, table = regression({"sigma": "fixed(1.5)", "coef": "normal(1, 2)"}, draws=5000)
    design = np.column_stack([np.ones(30), table.x])
    covariance = np.linalg.inv(design.T @ design / 1.5**2 + np.eye(2) / 4)
    np.testing.assert_allclose(fit.summary()["mean"], covariance @ (design.T @ table.y / 1.5**2 + 1 / 4), atol=0.01)
    np.testing.assert_allclose(fit.summary()["sd"], np.sqrt(np.diag(covariance)), rtol=0.02)


@pytest.mark.parametrize(
    ("priors", "note"),
    [
        ({"x": "normal(0, 0.2)", "sigma": "fixed(1)"}, "fight these priors.*y.coef.x"),
        ({"sigma": "uniform(0, 0.8)"}, "presses on a bound: y.sigma at 0.8"),
        ({"sigma": "precision(gamma(1, 0.00005))", "coef": "normal(0, 100)"}, "^$"),
    ],
)
def test_notes_on_priors(priors, note):
    verdict = regression(priors)[0].verdict
    assert verdict.ok and re.search(note, " ".join(each.cause for each in verdict.notes))


def test_the_wheel_installs_and_fits_outside_the_checkout(tmp_path):
    """Its dependencies come from this environment, and only fishmodel from the wheel."""
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    subprocess.run([sys.executable, "-m", "zipfile", "-e", next(tmp_path.glob("*.whl")), tmp_path / "site"], check=True)

    def python(*arguments):
        env = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        return subprocess.check_output([sys.executable, *arguments], cwd=tmp_path, env=env, text=True)

    assert python("-c", "import fishmodel; print(fishmodel.__file__)").startswith(str(tmp_path))
    python("-m", "fishmodel", "init", "sardine", "demo")
    assert "can be used" in python("-m", "fishmodel", "fit", "demo/m1.yaml", "--backend", "jags", "--seed", "1")
    assert "filter_products" in python("-m", "fishmodel", "compile", "demo/m3.yaml")
    python("-m", "fishmodel", "report", "fits/m1", "-o", "m1.html")


@pytest.mark.parametrize(
    ("values", "family", "message"),
    [("0 * x + 3", "gaussian", "the same"), ("0 * x + 3", "gamma", "the same"), ("1 + 2 * x", "student_t", "exactly")],
)
def test_an_exact_fit_is_refused(values, family, message):
    spec = fishmodel.parse_spec(json.dumps({"responses": {"y": {"formula": "y ~ x", "family": family}}}))
    with pytest.raises(fishmodel.InputError, match=f"{message}.*noise cannot be estimated"):
        fishmodel.fit(spec, pd.DataFrame({"x": np.arange(1990.0, 2020)}).eval(f"y = {values}"), backend="laplace")


@pytest.mark.parametrize("backend", ["laplace", "jags"])
def test_repeated_rows_that_group_effects_fit_exactly_are_never_trusted(backend):
    table = pd.DataFrame({"g": np.arange(12).repeat(3), "y": np.random.default_rng(0).normal(size=12).repeat(3)})
    spec = fishmodel.parse_spec("responses: {y: {formula: y ~ (1 | g)}}")
    with suppress(fishmodel.FishmodelError):
        assert not fishmodel.fit(spec, table, backend=backend, seed=1).verdict.ok


def test_figures_show_the_digits_that_matter():
    assert [figure(*pair) for pair in [(16.1100523, 5e-5), (1234.5, 210), (3.2e-9, 1e-9)]] == [
        "16.1100523",
        "1234",
        "3.2e-09",
    ]
