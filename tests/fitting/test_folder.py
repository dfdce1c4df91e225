import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import fishmodel
from fishmodel.backends import draws
from fishmodel.numerics import arviz
from fishmodel.results import folder

QUICK = ["--draws", 60, "--thin", 1, "--chains", 2]
FILES = {"fit.json", "spec.yaml", "data.csv", "posterior.nc", "summary.csv", "effects.csv", "residuals.csv"}


def quick(**options):
    return fishmodel.fit("small.yaml", draws=60, thin=1, chains=2, **options)


def contents(path):
    return {each.name: each.read_bytes() for each in Path(path).iterdir()}


@pytest.mark.parametrize("thinned", [False, True])
def test_a_moved_fit_opens_whole_without_its_spec_or_data(study, monkeypatch, thinned):
    if thinned:
        monkeypatch.setattr(draws, "MAX_STORED_VALUES", 1)
        monkeypatch.setattr(draws, "FEWEST_KEPT", 20)
    fit = quick(output="out")
    assert set(contents("out")) == FILES | {"model.jags"}
    assert len(fit.draws.kept) == (20 if thinned else 120)
    assert not any(str(study).encode() in text for text in contents("out").values())
    shutil.move("out", "moved")
    (study / "small.yaml").unlink(), (study / "landings.csv").unlink()
    opened = fishmodel.load("moved")
    for table in "summary", "effects", "residuals":
        pd.testing.assert_frame_equal(getattr(opened, table)(), getattr(fit, table)(), check_exact=True)
    assert (opened.name, opened.verdict, opened.run.code) == ("moved", fit.verdict, fit.run.code)


def test_the_stored_spec_repeats_the_fit(study):
    spec = (study / "small.yaml").read_text()
    (study / "small.yaml").write_text(spec.replace(", seed: 1", ""))
    first, other = quick(output="out"), quick()
    pd.testing.assert_frame_equal(fishmodel.fit("out/spec.yaml", cores=1).summary(), first.summary())
    assert not np.allclose(other.summary()["mean"], first.summary()["mean"])


@pytest.mark.arviz
def test_arviz_reads_the_posterior_with_its_labels(study):
    table = quick(output="out").summary().set_index("parameter")
    posterior = xr.open_datatree("out/posterior.nc")["posterior"]
    assert arviz.load().ess(posterior["y.sigma"].values) == pytest.approx(table.ess_bulk["y.sigma"])
    assert float(posterior["y.coef.I(t ÷ 10)"].mean()) == pytest.approx(table["mean"]["y.coef.I(t / 10)"])
    slope = posterior["y.port.effects"].sel({"y.port.effects.level": "27.10", "y.port.effects.effect": "y.port.t"})
    effects = fishmodel.load("out").effects().query("group == '27.10' and effect == 't'")
    assert float(slope.mean()) == pytest.approx(effects["mean"].item(), rel=1e-4)
    np.testing.assert_allclose(
        posterior["y.gear.Intercept.effects"].sum("y.gear.Intercept.effects.level"), 0, atol=1e-6
    )


def test_a_label_stays_text_in_every_table(study):
    quick(output="out")
    for name in "effects.csv", "data.csv":
        text = Path("out", name).read_text()
        assert "=1+1" in text and ",=1+1" not in text and "\n=1+1" not in text


def test_a_folder_that_is_not_a_fit_is_never_overwritten(study, run):
    Path("notes").mkdir()
    Path("notes/fit.json").write_text("{}")
    for target in "notes", ".", "landings.csv/inside":
        run("fit", "small.yaml", "-o", target, status=2)
    assert contents("notes") == {"fit.json": b"{}"}
    assert "left alone" in run("compile", "small.yaml", "-o", "notes", status=2)


def test_a_new_fit_keeps_the_users_files_and_drops_stale_ones(study):
    quick(output="out")
    Path("out/report.html").write_text("mine")
    fishmodel.fit("small.yaml", backend="laplace", output="out")
    assert set(contents("out")) == FILES | {"report.html"}
    assert sorted(each.name for each in study.iterdir()) == ["landings.csv", "out", "small.yaml"]


@pytest.mark.parametrize("step", ["to_tree", "write_csv"])
def test_an_interrupted_save_leaves_the_earlier_fit(study, monkeypatch, step):
    def interrupt(*_):
        raise KeyboardInterrupt

    fit = quick(output="out")
    before = contents("out")
    monkeypatch.setattr(folder, step, interrupt)
    with pytest.raises(KeyboardInterrupt):
        fit.save("out")
    assert contents("out") == before and len(list(study.iterdir())) == 3


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("posterior.nc", lambda old: old[:100], "damaged"),
        ("data.csv", lambda old: old.replace(b"Vigo", b"Faro"), "edited"),
        ("data.csv", lambda old: old.replace(b"2003", b"2002", 1), "edited"),
        ("spec.yaml", lambda old: old.replace(b" + ar1(year)", b""), "edited"),
        ("fit.json", lambda old: b"[]", "not a fit folder"),
        ("fit.json", lambda old: json.dumps(json.loads(old) | {"format": 99}).encode(), "later fishmodel"),
    ],
)
def test_a_damaged_folder_gets_a_message(study, run, name, change, message):
    quick(output="out")
    Path("out", name).write_bytes(change(Path("out", name).read_bytes()))
    assert message in run("summary", "out", status=2)


@pytest.mark.arviz
@pytest.mark.parametrize("saved", sorted(Path(__file__).parent.glob("saved/*")), ids=lambda path: path.name)
def test_fits_of_every_format_still_open(saved):
    """The tables were written by the release that made the fit, so they check the rebuilt model too."""
    fit = fishmodel.load(saved)
    for name in "summary", "effects", "residuals":
        stored = pd.read_csv(saved / f"{name}.csv").select_dtypes("float")
        stored = stored.drop(columns=["group", "effect", "standardised"], errors="ignore")  # empty, or random
        np.testing.assert_allclose(getattr(fit, name)()[stored.columns].astype(float), stored, rtol=1e-5, atol=1e-7)


def test_results_never_replace_a_users_table(study, run):
    run("fit", "small.yaml", "--backend", "laplace", "-o", "out")
    Path("grid.csv").write_text("port,gear\nVigo,net\n")
    before = Path("landings.csv").read_bytes()
    index = ["index", "out", "--grid", "grid.csv", "--time", "year", "--area", 1, "--no-plot", "-o"]
    for command in ["predict", "out", "-o"], index, ["simulate", "out", "-o"], ["simulate", "out", "--truth"]:
        run(*command, "landings.csv", status=2)
        for _ in range(2):
            run(*command, f"{command[0]}{command[-1]}.csv")
    assert Path("landings.csv").read_bytes() == before
    assert "--overwrite" in run("simulate", "out", "--seed", 2, "-o", "simulate-o.csv", status=2)
    run("simulate", "out", "--seed", 2, "-o", "simulate-o.csv", "--overwrite")
