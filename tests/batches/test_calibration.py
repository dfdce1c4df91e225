from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fishmodel
from fishmodel.api.inputs import as_model
from fishmodel.api.replicates import LOG_LIKELIHOOD, simulate
from fishmodel.errors import InputError
from fishmodel.results import calibration, ranks
from fishmodel.results.calibration import Calibration, Replicate
from tests.batches.conftest import SPEC
from tests.conftest import ROOT

STUDY = ROOT / "benchmarks/calibration"


@pytest.fixture
def run(project, here):
    Path("trend.yaml").write_text(SPEC.replace("seed: 3", "chains: 1, draws: 300").replace("10)", "1)"))
    return lambda spec="trend.yaml", **options: fishmodel.calibrate(spec, scheduler=here, output="out", **options)


def statistic(samples):
    """Of (..., ranks), from SciPy's binomial."""
    below, null = (samples[..., None] < np.arange(1, 60)).sum(axis=-2), stats.binom(samples.shape[-1], ranks.CUTS)
    return np.minimum(null.cdf(below), null.sf(below - 1)).min(axis=-1)


def test_p_values_are_those_of_a_full_enumeration():
    pairs = np.array(list(product(range(60), repeat=2)))
    every = statistic(pairs)
    for place in (0, 7, 500, 1234, 1830):
        assert ranks.uniformity(pairs[place]) == pytest.approx(np.mean(every <= every[place] * (1 + 1e-9)))


def test_uniform_ranks_leave_the_band_as_often_as_stated():
    samples = np.random.default_rng(1).integers(60, size=(4000, 200))
    (lower, upper), counts = ranks.band(200, 0.1), np.array([ranks.counts_below(each) for each in samples])
    left = ((counts < lower) | (counts > upper)).any(axis=1)
    assert left.mean() == pytest.approx(0.1, abs=0.015)
    assert [ranks.uniformity(each) <= 0.1 for each in samples[:60]] == left[:60].tolist()


def test_ties_are_ranked_uniformly():
    rng = np.random.default_rng(1)
    assert ranks.uniformity(np.array([ranks.rank(1.0, np.ones(100), rng) for _ in range(500)])) > 0.01


def test_each_kind_of_miscalibration_is_named(tmp_path):
    rng = np.random.default_rng(2)
    kinds = {"ok": (0, 1), "posterior too high": (0.5, 1), "posterior too low": (-0.5, 1)}
    kinds |= {"posterior too narrow": (0, 0.6), "posterior too wide": (0, 2)}
    drawn = [
        {kind: ranks.rank(rng.normal(), rng.normal(*of, 59), rng) for kind, of in kinds.items()} for _ in range(200)
    ]
    found = Calibration("test", tmp_path, {i: Replicate(each, True, 500, 0) for i, each in enumerate(drawn)}, {})
    assert found.summary()["finding"].tolist() == list(kinds)
    assert found.threshold == calibration.LEVEL / 5 and not found.verdict.ok


def test_many_failed_replicates_fail_the_verdict(tmp_path):
    done = {i: Replicate({"a": i}, True, 500, 0) for i in range(60)}
    assert Calibration("test", tmp_path, done, {60: "overflow"}).verdict.ok
    lossy = Calibration("test", tmp_path, done, dict.fromkeys(range(60, 70), "overflow"))
    assert not lossy.verdict.ok and "INCONCLUSIVE" in str(lossy)


def test_a_right_model_passes_and_a_rerun_adds_only_what_is_missing(run):
    first = run(replicates=10)
    stamp = Path("out/replicates/1.json").stat().st_mtime_ns
    found = run(replicates=60)
    assert Path("out/replicates/1.json").stat().st_mtime_ns == stamp and found.replicates[1] == first.replicates[1]
    assert found.verdict.ok and "no sign of miscalibration" in str(found)
    assert pd.read_csv("out/calibration.csv")["quantity"].tolist() == ["y.coef.Intercept", "y.coef.x", LOG_LIKELIHOOD]
    assert Path("out/ranks.png").read_bytes().startswith(b"\x89PNG")
    assert run(replicates=1, seed=2).replicates[1].ranks != first.replicates[1].ranks


def test_a_wrong_model_is_caught(run):
    Path("sure.yaml").write_text("extends: trend.yaml\npriors: {sigma: fixed(0.1)}")
    found = run("sure.yaml", simulate_from="trend.yaml", replicates=40)
    assert "CALIBRATION FAILED" in str(found) and "y.coef.x (posterior too narrow)" in str(found)


def test_replicates_keep_the_mesh_and_default_priors_of_the_design(tmp_path):
    (path := tmp_path / "m.yaml").write_text(f"extends: {STUDY}/spatial.yaml\npriors: null\nspace: {{mesh: null}}")
    design = as_model(path)
    model, truth = simulate(design, design, np.random.default_rng(1))
    assert model.space.mesh is design.space.mesh
    assert [each.prior for each in (*model.parameters, *model.coefficients)] == [
        each.prior for each in (*design.parameters, *design.coefficients)
    ]
    assert not np.allclose(model.responses[0].observed.y, design.responses[0].observed.y)
    assert sum(name.startswith("density.matern.") for name in truth) == 3 and LOG_LIKELIHOOD in truth


@pytest.mark.parametrize("name", ["m2", "m3", "spatial", "poisson"])
def test_the_study_specs_run(run, name, monkeypatch):
    monkeypatch.setattr(Calibration, "save", lambda _: None)
    found = run(STUDY / f"{name}.yaml", replicates=1, backend="laplace")
    parameters = fishmodel.check(STUDY / f"{name}.yaml").model.free
    assert {*map(str, parameters), LOG_LIKELIHOOD} < found.replicates[1].ranks.keys()


def test_what_cannot_be_calibrated_is_refused_at_once(run):
    Path("flat.yaml").write_text("extends: trend.yaml\npriors: {coef: flat}")
    Path("some.yaml").write_text("extends: trend.yaml\ndata: {rows: x > 0}")
    for options, cause in [
        ({"spec": "flat.yaml"}, "flat prior"),
        ({"simulate_from": "some.yaml"}, "different tables"),
        ({"replicates": 0}, "replicates"),
    ]:
        with pytest.raises(InputError, match=cause):
            run(**options)
    assert not Path("out").exists()
