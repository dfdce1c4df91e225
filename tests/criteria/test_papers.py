"""The two papers' models, against reference figures from other programs."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

import fishmodel
from tests.criteria.cases import row

SPECS = Path(__file__).parents[2] / "specs"


@pytest.fixture(scope="module")
def m1(shared):
    fit = fishmodel.fit(SPECS / "sardine/m1.yaml", shared / "sardine/landings.csv", backend="jags", seed=1)
    return fishmodel.compare(fit, group="country")


@pytest.mark.jags
def test_sardine_m1_has_the_reference_evidence_deviance_and_cpo(m1, shared):
    assert row(m1).log_evidence == pytest.approx(-739.21, abs=0.2)
    assert row(m1).mean_deviance == pytest.approx(1181.1, abs=2)
    both = m1.cpo.merge(pd.read_csv(shared / "sardine/cpo.csv"), on=["model", "group"])
    assert len(both) == 12
    np.testing.assert_allclose(both.log_cpo_x, both.log_cpo_y, atol=0.3)


@pytest.mark.jags
def test_ped_matches_the_popt_of_jags(m1, shared):
    if (
        not shutil.which("Rscript")
        or subprocess.run(["Rscript", "-e", "library(rjags)"], capture_output=True).returncode
    ):
        pytest.skip("R's rjags is not installed")
    command = ["Rscript", Path(__file__).with_name("popt.R"), shared / "sardine/landings.csv", "2000"]
    deviance, popt = map(float, subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())
    assert row(m1).ped == pytest.approx(deviance + popt, abs=2.5)


@pytest.mark.parametrize(
    ("model", "table", "evidence"),
    [("m2", "landings", -478.04), ("m3", "landings", -488.25), ("m1", "landings_imputed_m1", -798.99)],
)
def test_sardine_evidence(shared, model, table, evidence):
    wider = {"priors": {"sd": "uniform(0, 100)", "sigma": "uniform(0, 100)"}} if "imputed" in table else {}
    spec = fishmodel.parse_spec(yaml.safe_dump({"extends": str(SPECS / f"sardine/{model}.yaml"), **wider}))
    found = row(fishmodel.compare(fishmodel.fit(spec, shared / f"sardine/{table}.csv", backend="laplace", seed=1)))
    assert found.log_evidence == pytest.approx(evidence, abs=0.2)
    assert np.isnan(found.ped) == (model == "m3")


def test_scabbardfish_dic_and_waic(shared):
    names = ["m02", "m03", "m08"]
    fits = [fishmodel.fit(SPECS / f"scabbardfish/{name}.yaml", backend="laplace", seed=1) for name in names]
    found, wanted = fishmodel.compare(fits), pd.read_csv(shared / "scabbardfish/criteria.csv", index_col="model")
    np.testing.assert_allclose(found.criteria[["dic", "waic"]], wanted.loc[names, ["dic", "waic"]], atol=5)
    assert found.ranked.model.tolist() == ["m08", "m02", "m03"]
