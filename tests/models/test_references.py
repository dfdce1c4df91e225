"""Whole fits against published posteriors. The benchmarks repeat both papers' models on every engine."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import fishmodel
from fishmodel.api.inputs import as_model
from fishmodel.backends import fitting, laplace
from fishmodel.backends.program import Program
from fishmodel.dsl import read_spec
from fishmodel.plan import make_plan
from tests.conftest import ROOT
from tests.models import every_family

JAGS = pytest.param("jags", marks=pytest.mark.jags)
HAULS = ROOT / "specs/scabbardfish"


def fitted(formula, data, priors, backend="jags", space=None, family="gaussian", **settings):
    tree = {"responses": {"y": {"formula": formula, "family": family}}, "priors": priors, "space": space}
    fit = fishmodel.fit(fishmodel.parse_spec(json.dumps(tree)), data, backend=backend, seed=1, **settings)
    assert fit.verdict.ok, fit.verdict
    return fit


def assert_near(fit, expected, within):
    """`expected` maps each parameter to its mean and sd."""
    found = fit.summary().set_index("parameter")
    for name, (mean, sd) in expected.items():
        assert abs(found["mean"][name] - mean) < within * sd, name
        assert found["q97.5"][name] - found["q2.5"][name] == pytest.approx(3.92 * sd, rel=0.3), name


def assert_matches(fit, path, model, within):
    assert fit.verdict.ok, fit.verdict
    reference = pd.read_csv(path).query("model == @model").set_index("parameter")
    found = fit.summary().set_index("parameter")
    assert set(found.index) == set(reference.index)
    assert ((found["mean"] - reference["mean"]) / reference["sd"]).abs().max() < within


def supplied_mesh(folder):
    return {"nodes": str(folder / "mesh_nodes.csv"), "triangles": str(folder / "mesh_triangles.csv")}


@pytest.mark.parametrize(("model", "backend"), [("m1", "jags"), ("m2", "jags"), ("m3", "jags"), ("m3", "stan")])
def test_sardine(shared, model, backend):
    fit = fishmodel.fit(ROOT / f"specs/sardine/{model}.yaml", shared / "sardine/landings.csv", backend=backend, seed=1)
    assert_matches(fit, shared / "sardine/posterior.csv", model, 0.15)


@pytest.mark.parametrize(("model", "backend"), [*((f"m0{k}", "jags") for k in (1, 2, 3, 5, 7)), ("m11", "stan")])
def test_scabbardfish(shared, model, backend):
    fit = fishmodel.fit(HAULS / f"{model}.yaml", backend=backend, seed=1)
    assert_matches(fit, shared / "scabbardfish/posterior.csv", model, 0.3)
    assert fit.run.diagnostics.get("table_error", 0) < 0.01
    assert not fit.verdict.notes


@pytest.mark.jags
def test_scabbardfish_on_the_supplied_mesh(shared, tmp_path):
    formula = ". ~ . - matern(lon, lat) + matern(x_km, y_km)"
    space = {"crs": None, "mesh": supplied_mesh(shared / "scabbardfish")}
    tree = {"extends": str(HAULS / "m08.yaml"), "space": space, "responses": {"catch": {"formula": formula}}}
    fit = fishmodel.fit(fishmodel.parse_spec(json.dumps(tree)), backend="jags", seed=1, output=tmp_path / "m08")
    assert_matches(fishmodel.load(fit.folder), shared / "scabbardfish/posterior.csv", "m08", 0.3)


def test_models_of_one_structure_share_their_code():
    def statements(name):
        code = Program.of(make_plan(as_model(HAULS / f"{name}.yaml")), "stan").code
        return [line for line in code.splitlines() if not line.lstrip().startswith("//")]

    for first, *others in ("m01", "m03", "m04"), ("m02", "m05"), ("m06", "m07", "m09", "m10"), ("m08", "m11"):
        assert all(statements(other) == statements(first) for other in others)


def test_spdetoy_matches_inla(shared):
    priors = {"coef": "normal(0, 10)", "range": "pc(below=0.3, prob=0.5)"}
    priors |= dict.fromkeys(["sd", "sigma"], "pc(above=1, prob=0.5)")
    folder = shared / "spdetoy"
    space = {"crs": "none", "mesh": supplied_mesh(folder)}
    fit = fitted("y ~ 1 + matern(s1, s2)", folder / "spdetoy.csv", priors, space=space)
    inla, found = pd.read_csv(folder / "reference.csv"), fit.summary().set_index("parameter")
    ours = found["mean"][["y.coef.Intercept", "y.range.matern", "y.sd.matern", "y.sigma"]].to_numpy()
    assert (np.abs(ours - inla["mean"]) < 0.35 * inla["sd"]).all()
    assert np.corrcoef(fit.effects()["mean"], pd.read_csv(folder / "inla_field_summary.csv")["mean"])[0, 1] > 0.999


@pytest.mark.parametrize("form", ["fast", pytest.param("plain", marks=pytest.mark.jags)])
def test_rats(shared, form):
    priors = {"coef": "normal(0, 1000)"} | dict.fromkeys(["sd", "sigma"], "precision(gamma(0.001, 0.001))")
    rats = pd.read_csv(shared / "bugs/rats.csv").eval("t = day - 22")
    fit = fitted("weight ~ t + (t || rat)", rats, priors, form=form)
    assert_near(fit, {"y.coef.t": (6.186, 0.109), "y.sigma": (6.093, 0.464)}, 0.15)


@pytest.mark.parametrize("backend", [JAGS, "stan"])
def test_seeds(shared, backend):
    priors, family = {"coef": "normal(0, 1000)", "sd": "uniform(0, 10)"}, "binomial(trials=n)"
    fit = fitted("r ~ x1 * x2 + (1 | plate)", shared / "bugs/seeds.csv", priors, backend, family=family)
    names = ["coef.Intercept", "coef.x1", "coef.x2", "coef.x1:x2", "sd.plate.Intercept"]
    bugs = [(-0.548, 0.214), (0.060, 0.348), (1.360, 0.308), (-0.834, 0.485), (0.354, 0.149)]
    assert_near(fit, {f"y.{name}": moments for name, moments in zip(names, bugs, strict=True)}, 0.2)


@pytest.mark.parametrize("warmup", [0, 5, 400])
def test_stan_takes_any_length_of_warm_up(warmup):
    fit = fishmodel.fit(ROOT / "specs/sardine/m3.yaml", warmup=warmup, chains=1, draws=20, seed=1)
    assert len(fit.draws) == 20 and fit.model.spec.fit.warmup == warmup


@pytest.mark.parametrize(
    ("name", "formula", "family", "priors", "parameters"),
    [
        (
            "eight_schools",
            "y ~ (1 | school)",
            "gaussian(se=sigma)",
            {"coef": "normal(0, 5)", "sd": "cauchy(0, 5)"},
            {"mu": "coef.Intercept", "tau": "sd.school.Intercept"},
        ),
        (
            "kidiq",
            "kid_score ~ mom_hs * mom_iq",
            "gaussian",
            {"coef": "flat", "sigma": "cauchy(0, 2.5)"},
            {"beta[1]": "coef.Intercept", "beta[2]": "coef.mom_hs", "beta[4]": "coef.mom_hs:mom_iq", "sigma": "sigma"},
        ),
        (
            "kilpisjarvi_mod",
            "y ~ x",
            "gaussian",
            {"Intercept": "normal(9.3129, 100)", "x": "normal(0, 1/30)", "sigma": "flat"},
            {"alpha": "coef.Intercept", "beta": "coef.x", "sigma": "sigma"},
        ),
    ],
)
def test_posteriordb(shared, name, formula, family, priors, parameters):
    reference = pd.read_csv(shared / "posteriordb/reference.csv")
    reference = reference[reference.posterior.str.startswith(name)].set_index("parameter")
    fit = fitted(formula, shared / f"posteriordb/{name}.csv", priors, family=family)
    assert_near(fit, {f"y.{ours}": reference.loc[theirs, ["mean", "sd"]] for theirs, ours in parameters.items()}, 0.1)


@pytest.mark.parametrize("name", every_family.FAMILIES)
def test_each_family_recovers_its_parameters_on_jags(name):
    spec = fishmodel.parse_spec(json.dumps({"responses": every_family.responses([name])}))
    fit = fishmodel.fit(spec, every_family.simulated(), backend="jags", seed=1, chains=2, warmup=300, draws=300, thin=1)
    every_family.assert_recovered(fit.summary(), name)


@pytest.mark.parametrize("form", [pytest.param("fast", marks=pytest.mark.jags), "plain"])
@pytest.mark.parametrize("family", ["poisson", "binomial(trials=n)"])
def test_jags_is_exact_for_overdispersed_counts(family, form):
    """With an intercept alone and a flat prior, the posterior of the mean is a gamma or a beta."""
    table = pd.DataFrame({"y": np.random.default_rng(0).integers(100, 3000, 30), "n": 4000})
    table.loc[0] = 0
    fit, total = fitted("y ~ 1", table, {"coef": "flat"}, family=family, form=form), table.y.sum()
    rest = (table.n - table.y).sum()
    mean, variance = (
        (np.log(total / 30), 1 / total) if family == "poisson" else (np.log(total / rest), 1 / total + 1 / rest)
    )
    assert_near(fit, {"y.coef.Intercept": (mean, np.sqrt(variance))}, 0.1)


def test_the_shear_leaves_the_posterior_of_every_term():
    table = every_family.simulated(48, groups=6).assign(t=lambda rows: rows.index // 8 + 2000)
    table["y"] = np.random.default_rng(0).poisson(30 * np.exp(0.3 * table.lognormal.clip(upper=5)))
    formula, priors = (
        "y ~ t + s(x, k=4) + (1 + x | g) + ar1(t)",
        {"sd": "lognormal(-1.5, 0.4)", "rho": "uniform(-0.7, 0.7)"},
    )
    jags, expected = (fitted(formula, table, priors, backend, family="poisson") for backend in ("jags", "laplace"))
    for found, wanted in (jags.summary(), expected.summary()), (jags.effects(), expected.effects()):
        assert ((found["mean"] - wanted["mean"]).abs() < 0.2 * wanted["sd"]).all()
        np.testing.assert_allclose(found["sd"], wanted["sd"], rtol=0.15)


def test_units_and_rotation_do_not_change_a_field():
    hauls = pd.read_csv(HAULS / "hauls.csv").iloc[:250]
    turned = 1000 * hauls[["x_km", "y_km"]].to_numpy() @ [[0.6, 0.8], [-0.8, 0.6]] + 5e5
    tree = {"responses": {"y": {"formula": "sqrt(catch_kg) ~ matern(x_km, y_km)"}}}
    spec = fishmodel.parse_spec(json.dumps(tree))
    tables = hauls, hauls.assign(x_km=turned[:, 0], y_km=turned[:, 1])
    km, metres = (fishmodel.fit(spec, table, backend="laplace", seed=1).summary() for table in tables)
    scale = np.where(km.parameter == "y.range.matern", 1000, 1)
    assert (np.abs(metres["q50"] / scale - km["q50"]) < 0.05 * km["sd"]).all()


def rough_field():
    rng = np.random.default_rng(0)
    sites = rng.uniform(0, 60, (400, 2))
    apart = np.linalg.norm(sites[:, None] - sites, axis=2) * np.sqrt(3) / 6
    field = np.linalg.cholesky((1 + apart) * np.exp(-apart) + 0.02 * np.eye(400)) @ rng.normal(size=400)
    return pd.DataFrame({"east": sites[:, 0], "north": sites[:, 1], "y": field})


def test_a_coarse_automatic_mesh_is_refined_and_a_users_own_fails(capsys):
    table = rough_field()
    tree = {"responses": {"y": {"formula": "y ~ matern(east, north)"}}, "space": {"crs": "none"}}
    spec = fishmodel.parse_spec(json.dumps(tree))
    fit = fishmodel.fit(spec, table, backend="laplace", seed=1)
    assert "new mesh" in capsys.readouterr().err and fit.verdict.ok
    assert len(fit.model.space.mesh.nodes) > 1.5 * len(as_model(spec, table).space.mesh.nodes)
    own = fishmodel.parse_spec(json.dumps(tree | {"space": {"crs": "none", "mesh": {"max_edge": "40"}}}))
    verdict = fishmodel.fit(own, table, backend="laplace", seed=1).verdict
    assert any("too coarse" in fault.cause and "max_edge" in fault.fix for fault in verdict.faults)


def test_a_field_that_stan_must_sample_gets_its_mesh_first(monkeypatch):
    seen = []
    monkeypatch.setitem(fitting.BACKENDS, "stan", lambda *given: seen.append(given[0]) or laplace.sample(*given))
    tree = {"responses": {"y": {"formula": "y ~ matern(east, north)"}}, "space": {"crs": "none"}}
    spec, table = fishmodel.parse_spec(json.dumps(tree | {"fit": {"form": "plain"}})), rough_field()
    fishmodel.fit(spec, table, seed=1)
    assert len(seen) == 1 and len(seen[0].space.mesh.nodes) > len(as_model(spec, table).space.mesh.nodes)


def test_jags_refuses_a_sampled_field_by_name():
    spec = read_spec(HAULS / "m08.yaml")
    with pytest.raises(fishmodel.InputError, match=r"catch\.matern.*\n.*--backend stan"):
        fishmodel.fit(replace(spec, fit=replace(spec.fit, form="plain")), backend="jags")
