import numpy as np
import pandas as pd
import pytest

import fishmodel
from tests.conftest import ROOT

RNG = np.random.default_rng(1)
TABLE = pd.DataFrame({"x": RNG.normal(size=120), "year": np.repeat(range(2001, 2021), 6), "g": list("abcdef") * 20})
TABLE = TABLE.assign(twice=2 * TABLE["x"] + 1, one=7, fleet="north", haul=range(120), same=TABLE["g"] + "x")
TABLE["y"] = 5000 + 300 * TABLE["x"] + RNG.normal(0, 1000, 120)
SHIPPED = [path for path in sorted((ROOT / "specs").glob("*/*")) if path.suffix in (".yaml", ".fish")]


def spec(right, prior=""):
    return fishmodel.parse_spec(f"responses:\n  y:\n    formula: y ~ {right}\npriors:\n  {prior}")


def marked(problem):
    return problem.span.text[problem.span.column - 1 :][: problem.span.length]


@pytest.mark.parametrize(
    ("right", "prior", "cause", "mark"),
    [
        ("x + twice", "", "twice is collinear", "twice"),
        ("g + same", "", "and 1 more are collinear", "same"),
        ("x + one", "", "one is 7 in every fitted row", "one"),
        ("(1 + one || g)", "", "one is 7 in every fitted row", "one"),
        ("(1 | fleet)", "", "fleet has one level, north", "(1 | fleet)"),
        ("(1 | haul)", "", "cannot be told from y.sigma", "(1 | haul)"),
        ("year + (1 + year | g)", "", "random slope on year", "year"),
        ("x", "coef: normal(0, 10)", "y.coef.Intercept (about 4.9e+03)", "normal(0, 10)"),
        ("x", "coef: normal(0, 1e12)", "far off the scale", "normal(0, 1e12)"),
        ("x", "sigma: uniform(0, 10)", "y.sigma", "uniform(0, 10)"),
        ("(1 | g)", "sd: uniform(1e6, 1e7)", "y.sd.g.Intercept", "uniform(1e6, 1e7)"),
    ],
)
def test_a_doubtful_model_gets_one_warning_at_its_cause(right, prior, cause, mark):
    [warning] = fishmodel.check(spec(right, prior), TABLE).warnings
    assert cause in warning.cause and warning.fix
    assert marked(warning) == mark


@pytest.mark.parametrize(
    ("right", "prior"),
    [
        ("x * g + year + (1 + center(year) | g)", ""),
        ("0 + g + s(x) + poly(year, 3)", "coef: normal(0, 10000)"),
        ("x + (1 | g)", "sd: precision(gamma(0.001, 0.001))"),
        ("x + rw1(year)", "sd: normal(0, 20)"),
        ("0 + (1 | g)", "sigma: cauchy(0, 1)"),
    ],
)
def test_a_sound_model_gets_none(right, prior):
    assert fishmodel.check(spec(right, prior), TABLE).warnings == []


def test_hundreds_of_collinear_columns_are_one_warning():
    frame = pd.DataFrame({"y": np.arange(2000.0), "a": np.arange(2000) % 400, "b": np.arange(2000) % 400})
    [warning] = fishmodel.check(spec("factor(a) + factor(b)"), frame, backend="laplace").warnings
    assert "and 395 more are collinear" in warning.cause


def test_a_row_that_no_response_claims_is_named():
    frame = pd.read_csv(ROOT / "specs/sardine/landings_simulated.csv")
    frame.loc[4, "sector"] = "industrail"
    [warning] = fishmodel.check(ROOT / "specs/sardine/m1.yaml", frame).warnings
    assert "row 5" in warning.cause


@pytest.mark.parametrize("path", [path for path in SHIPPED if path.stem != "base"], ids=lambda path: path.name)
def test_the_examples_get_none(path):
    assert fishmodel.check(path).warnings == []


def test_laplace_is_recommended_where_stan_would_be_slow():
    counts = TABLE.assign(y=RNG.poisson(3, 120), east=RNG.uniform(0, 500, 120), north=RNG.uniform(0, 500, 120))
    field = fishmodel.parse_spec("responses:\n  y:\n    family: poisson\n    formula: y ~ matern(east, north)")
    [warning] = fishmodel.check(field, counts).warnings
    assert "--backend laplace" in warning.fix and marked(warning) == "matern(east, north)"
    assert not fishmodel.check(field, counts, backend="laplace").warnings
    assert not fishmodel.check(spec("matern(east, north)"), counts).warnings
    many = fishmodel.parse_spec("responses: {y: {family: poisson, formula: y ~ (1 | g)}}")
    assert not fishmodel.check(many, counts).warnings
    assert fishmodel.check(many, pd.DataFrame({"y": RNG.poisson(3, 6000), "g": range(6000)})).warnings


def test_a_fit_keeps_the_warnings(tmp_path):
    fishmodel.fit(spec("x + twice"), TABLE, backend="laplace", seed=1, output=tmp_path / "fit")
    assert "twice is collinear" in str(fishmodel.load(tmp_path / "fit"))
