import pickle
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

import fishmodel
from fishmodel.api.batches.folders import folder_name, named
from fishmodel.api.batches.parcels import Parcel, mesh_files
from fishmodel.cli import command_line
from fishmodel.dsl import read_spec
from fishmodel.errors import InputError
from fishmodel.tables import detached, limits, load
from tests.batches.conftest import SPEC, assert_exact, stocks


@pytest.fixture
def run(project, here):
    return lambda **options: fishmodel.fit_many("trend.yaml", by="stock", output="out", scheduler=here, **options)


def refitted(batch):
    return [each.labels[0] for each in batch.outcomes if not each.reused]


def edit(name, old, new):
    text = Path(name).read_text()
    assert old in text
    Path(name).write_text(text.replace(old, new, 1))


def test_each_stock_gets_the_fit_that_it_would_get_alone(run):
    batch, frame = run(), pd.read_csv("stocks.csv")
    assert batch.exit_code == 0
    assert_exact(pd.read_csv("out/summary.csv"), frame)
    alone = fishmodel.fit("trend.yaml", frame[frame["stock"] == "hake"]).summary()
    pd.testing.assert_frame_equal(fishmodel.summary("out/hake"), alone)
    assert batch.summary().query("stock == 'hake'")["mean"].tolist() == alone["mean"].tolist()


def test_only_what_changed_is_fitted_again(run):
    run()
    edit("trend.yaml", "responses:", "# a comment\nresponses:")
    pd.concat([stocks(["bib"]), pd.read_csv("stocks.csv")]).to_csv("stocks.csv", index=False, sep=";")
    assert refitted(run()) == ["bib"]
    frame = pd.read_csv("stocks.csv", sep=";")
    frame.loc[len(frame) - 1, "y"] += 1
    frame.to_csv("stocks.csv", index=False)
    Path("out/cod/posterior.nc").unlink()
    edit("out/hake/summary.csv", "y.coef.x,", "y.coef.x,9")
    batch = run()
    assert refitted(batch) == ["cod", "hake", "ling"]
    assert_exact(batch.summary(), frame)
    assert refitted(run()) == []


@pytest.mark.parametrize("change", ["prior", "parent", "derive", "setting", "refit"])
def test_a_stale_fit_is_never_served(run, change):
    stocks(["cod"]).to_csv("stocks.csv", index=False)
    Path("base.yaml").write_text(SPEC)
    Path("trend.yaml").write_text("extends: base.yaml\ndata: {derive: {x: x + 0}}\npriors: {coef.x: 'normal(0, 9)'}")
    run()
    edits = {
        "prior": ("trend.yaml", "9", "8"),
        "parent": ("base.yaml", "0.5", "0.6"),
        "derive": ("trend.yaml", "+ 0", "+ 1"),
    }
    if change in edits:
        edit(*edits[change])
    assert refitted(run(**{"setting": {"draws": 900}, "refit": {"refit": True}}.get(change, {}))) == ["cod"]


def test_a_parcel_carries_its_mesh_and_changes_with_it(project):
    def parcel():
        spec = read_spec("field.yaml")
        return Parcel(spec, detached(load(spec.data)), mesh_files(spec))

    Path("nodes.csv").write_text("x,y\n-9,-9\n9,-9\n9,9\n-9,9\n")
    Path("triangles.csv").write_text("a,b,c\n1,2,3\n1,3,4\n")
    space = "space: {crs: none, mesh: {nodes: nodes.csv, triangles: triangles.csv}}\n"
    Path("field.yaml").write_text(SPEC.replace("1 + x", "matern(x, y)") + space)
    before = parcel().fingerprint()
    edit("nodes.csv", "-9,9", "-8,9")
    assert parcel().fingerprint() != before
    sent = pickle.dumps(parcel())
    for path in project.iterdir():
        path.unlink()
    assert pickle.loads(sent).model().space.mesh.nodes[3].tolist() == [-8, 9]


def test_a_failure_stops_nothing_and_its_earlier_fit_is_left_out(run):
    run()
    frame = pd.read_csv("stocks.csv")
    frame.loc[9, "x"] = -999  # doubtful, once it is the column's only negative value
    frame.assign(x=frame["x"].where(frame["x"] == -999, frame["x"].abs())).to_csv("stocks.csv", index=False)
    batch = run()
    assert batch.fits()["status"].tolist() == ["ok", "failed", "ok"]
    assert batch.exit_code == 2
    assert "stocks.csv, line 11" in str(batch) and "still hold earlier fits" in str(batch)
    assert set(pd.read_csv("out/summary.csv")["stock"]) == {"cod", "ling"}
    assert batch.folders == [Path("out/cod"), Path("out/ling")]


@pytest.mark.jags
def test_the_command_fits_many_specs_past_a_bad_one(project):
    Path("bad.yaml").write_text("responses: {y: {formula: y ~ lgo(x)}}")
    Path("short.yaml").write_text("extends: trend.yaml\npriors: {sigma: null}\nfit: {backend: jags, draws: 10}")
    done = CliRunner().invoke(command_line, ["fit", "bad.yaml", "trend.yaml", "short.yaml", "--cores", "1"])
    assert done.exit_code == 2
    assert "did you mean log?" in done.output and "DO NOT TRUST: short" in done.output
    assert pd.read_csv("fits/fits.csv")["status"].tolist() == ["failed", "ok", "untrusted"]
    again = fishmodel.fit_many(["trend.yaml", "short.yaml"])
    assert again.exit_code == 3 and again.fits()["reused"].all()


def test_one_spec_on_a_scheduler_is_an_ordinary_fit(project, here):
    expected = fishmodel.fit("trend.yaml").summary()
    pd.testing.assert_frame_equal(fishmodel.fit("trend.yaml", scheduler=here).summary(), expected)
    assert fishmodel.fit("trend.yaml", scheduler=here, output="one").folder == Path("one")


def test_any_label_has_a_safe_folder_of_its_own():
    labels = [
        "..",
        ".",
        "../up",
        "/etc",
        "a/b",
        "a_b",
        "a b",
        "a\\b",
        "a\nb",
        "CON",
        "nul.txt",
        "-x",
        "a.",
        "é",
        "鰯" * 200,
    ]
    labels += ["x" * 300, "x" * 301, "summary.csv", "batch.json", "fit.json", "a+b", "\ud800", "27.10", "27.1"]
    names = [folder_name((label,)) for label in labels] + [folder_name(("a", "b"))]
    assert len({name.casefold() for name in names}) == len(names)
    for name in names:
        assert Path(name).name == name and name[0] not in ".-" and name.isprintable() and len(name.encode()) < 100
    assert {"27.10", "27.1", "a_b", "a+b"} == {name for name in names if "~" not in name}


def test_labels_stay_text_and_columns_do_not_collide(project, here):
    frame = stocks(["=1+1", "../x"]).rename(columns={"stock": "model"})
    batch = fishmodel.fit_many("trend.yaml", frame, by="model", scheduler=here)
    assert batch.folder == Path("fits/trend-by-model")
    assert all(folder.parent == batch.folder for folder in batch.folders)
    assert pd.read_csv(batch.folder / "fits.csv")["by_model"].tolist() == ["../x", "'=1+1"]


def test_specs_with_one_stem_are_told_apart():
    paths = ["a/m.yaml", "b/m.yaml", "a/k.yaml", "a/k.fish", "a/z.yaml", "./a/z.yaml"]
    assert list(named(paths)) == ["a-m", "b-m", "k.yaml", "k.fish", "z"]
    with pytest.raises(InputError, match="several specs are named model"):
        named([fishmodel.parse_spec(SPEC)] * 2)


def test_other_files_are_left_alone(run):
    Path("out/cod").mkdir(parents=True)
    for name in ("out/summary.csv", "out/cod/notes.txt"):
        Path(name).write_text("mine")
    with pytest.raises(InputError, match="did not write"):
        run()
    assert Path("out/summary.csv").read_text() == "mine"
    Path("out/summary.csv").unlink()
    assert run().fits()["status"].tolist() == ["failed", "ok", "ok"]
    assert [path.name for path in Path("out/cod").iterdir()] == ["notes.txt"]
    with pytest.raises(InputError, match="single fit"):
        fishmodel.fit_many("trend.yaml", by="stock", output="out/hake")


def test_a_batch_that_cannot_start_is_an_error(project):
    with pytest.raises(InputError, match="did you mean stock"):
        fishmodel.fit_many("trend.yaml", by="stok")
    with pytest.raises(InputError, match="the limit is 10,000"):
        fishmodel.fit_many("trend.yaml", pd.DataFrame({"x": range(limits.MAX_PARTS + 1)}), by="x")
    assert not Path("fits").exists()


def test_the_ices_download_fits_as_it_is(shared, project, here):
    spec = fishmodel.parse_spec(
        "data:\n  longer: {columns: 2006..2016, names: year, values: tonnes}\n"
        '  rows: Species == "BSF" and Country == "PT" and Area in [27.9, 27.10]\n'
        "responses: {catch: {formula: log(tonnes) ~ center(year)}}\nfit: {backend: laplace, seed: 1}"
    )
    batch = fishmodel.fit_many(spec, shared / "ices/catches.csv", by="Area", scheduler=here)
    assert batch.fits()[["Area", "status"]].to_numpy().tolist() == [["27.10", "ok"], ["27.9", "ok"]]
    assert pd.read_csv(batch.folders[1] / "data.csv").set_index("year")["tonnes"][2006] == 2736.6
