import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from fishmodel.dsl import parse_spec
from fishmodel.errors import InputError
from fishmodel.results.explore import explore
from fishmodel.spatial import build_mesh, variogram
from fishmodel.tables import load


def spec_of(formula, family="gaussian", more=""):
    return parse_spec(f"responses:\n  y:\n    family: {family}\n    formula: {formula}\n{more}")


def look(frame, formula, family="gaussian", more="", **options):
    spec = spec_of(formula, family, more)
    return explore(spec, load(spec.data, frame), **options)


def numbers(exploration, response="y"):
    return json.loads(json.dumps(exploration.numbers, allow_nan=False))["responses"][response]


@pytest.fixture
def survey():
    rng = np.random.default_rng(0)
    east, north = rng.uniform(0, 200, (2, 120))
    catch = rng.poisson(np.exp(np.sin(east / 25) + np.cos(north / 25)))
    return pd.DataFrame({"east": east, "north": north, "catch": catch, "hooks": 2.0})


def test_the_scabbardfish_hauls(shared, tmp_path):
    hauls = pd.read_csv(shared / "scabbardfish" / "hauls.csv")
    formula, space = "boxcox(catch_kg, 0.5) ~ matern(lon, lat)", "space: {crs: EPSG:4326}\n"
    exploration = look(hauls, formula, more=space)
    found = numbers(exploration)
    _, power, interval = stats.boxcox(hauls.catch_kg, alpha=0.05)
    boxcox = found["distribution"]["boxcox"]
    assert (boxcox["best"], *boxcox["interval"]) == pytest.approx((power, *interval), abs=0.006)
    assert found["distribution"]["normality"]["p_value"] == pytest.approx(stats.shapiro(hauls.catch_kg**0.5).pvalue)
    models = found["variogram"]["models"]
    assert len(models) == 14
    assert [model["aicc"] for model in models] == sorted(model["aicc"] for model in models)
    assert found["priors"]["range"] == pytest.approx(25, rel=0.25)  # the simulated range
    assert found["isotropy"]["p_value"] > 0.05
    pasted = "".join(f"{line[2:]}\n" for line in exploration.text().splitlines() if "priors:" in line or "pc(" in line)
    priors = spec_of(formula, more=space + pasted).priors
    assert [prior.distribution for prior in priors] == ["pc_below", "pc_above"]
    written = {path.stem for path in exploration.save(tmp_path) if path.stat().st_size > 5000}
    assert written == {"explore", "mesh", "y-map", "y-distribution", "y-distances", "y-variogram", "y-directions"}
    assert json.loads((tmp_path / "explore.json").read_text())["responses"]["y"] == found


def test_meuse_matches_gstat(shared):
    exploration = look(pd.read_csv(shared / "meuse" / "meuse.csv"), "log(zinc) ~ matern(x, y)")
    best = numbers(exploration)["variogram"]["models"][0]
    assert best["name"] == "spherical"
    assert (best["nugget"], *best["sills"], *best["ranges"]) == pytest.approx((0.05066, 0.59061, 897.0), rel=1e-4)


def test_colorado_with_set_lags_and_blocks(shared):
    colorado = pd.read_csv(shared / "isotropy" / "colorado_residuals.csv")
    lags = [(0.6, 0), (0, 0.6), (0.45, 0.45), (-0.45, 0.45)]
    exploration = look(colorado, "z ~ matern(x, y)", more="space: {crs: none}", lags=lags, blocks=(1.85, 1.38))
    test = numbers(exploration)["isotropy"]
    assert test["covariances"] == pytest.approx([0.048296, 0.335382, 0.197196, 0.292025], abs=1e-6)
    assert test["block"] == pytest.approx([1.84, 1.38], abs=0.01)
    assert test["p_value"] < 0.1  # spTest's own bootstrap gives 0.022


def test_sampling_is_stated_and_ignores_row_order(survey, monkeypatch):
    monkeypatch.setattr(variogram, "MAX_PAIRS", 3000)
    first, second = (look(frame, "catch ~ matern(east, north)", "poisson") for frame in (survey, survey[::-1]))
    assert "3,000 of 7,140 pairs, drawn at random" in first.text()
    assert first.text() == second.text()
    assert numbers(first)["variogram"]["variable"] == "log(catch + 0.5)"


def test_a_delta_response_is_explored_in_its_two_parts(survey):
    exploration = look(survey, "catch ~ offset(log(hooks)) + matern(east, north)", "delta_gamma")
    assert numbers(exploration, "y_presence")["distribution"]["mean"] == (survey.catch > 0).mean()
    positive = numbers(exploration, "y_positive")
    assert positive["distribution"]["rows"] == (survey.catch > 0).sum()
    assert positive["variogram"]["variable"] == "log(catch) less log(hooks)"


@pytest.mark.parametrize("rows", [3, 120])
def test_scanty_or_constant_data_skip_what_they_cannot_support(survey, rows, tmp_path):
    frame = survey[:rows].assign(catch=[1, 2, 4] if rows == 3 else 1)
    exploration = look(frame, "catch ~ matern(east, north)")
    assert "skipped" in numbers(exploration)["isotropy" if rows == 3 else "variogram"]
    assert tmp_path / "y-map.png" in exploration.save(tmp_path)


def test_sites_outside_a_supplied_mesh_are_counted(survey, tmp_path):
    build_mesh(survey[["east", "north"]].to_numpy(), None).write(tmp_path / "n.csv", tmp_path / "t.csv")
    survey.loc[0, "east"] = 900
    space = f"space:\n  mesh:\n    nodes: {tmp_path / 'n.csv'}\n    triangles: {tmp_path / 't.csv'}"
    assert "leaves out 1 of the sites" in look(survey, "catch ~ matern(east, north)", more=space).text()


@pytest.mark.parametrize("terms", ["ar1(year | port)", "(1 + scale(year) | port)", "year + (1 | port)"])
def test_gaps_include_late_starts_and_empty_cells(terms):
    frame = pd.DataFrame({"port": list("aaaaabb"), "year": [1, 2, 2, 5, 6, 3, 6], "t": [1, 2, 3, 4, np.nan, 6, 7]})
    found = numbers(look(frame, f"t ~ {terms}"))["series"]
    assert [(group["group"], group["rows"], group["missing"], group["gaps"]) for group in found["groups"]] == [
        ("a", 4, 3, [[3, 4], [6, 6]]),
        ("b", 2, 4, [[1, 2], [4, 5]]),
    ]


def test_uneven_times_report_the_longest_interval():
    frame = pd.DataFrame({"day": [0.1, 0.35, 2.2, 3.0], "w": [1, 2, 4, 3]})
    (group,) = numbers(look(frame, "w ~ ou(day)"))["series"]["groups"]
    assert (group["gaps"], group["longest_interval"]) == ([], pytest.approx(1.85))


def test_labels_stay_text(tmp_path):
    frame = pd.DataFrame({"port": [r"$\nosuch$", "a\x1b[2Jb"] * 3, "year": [1, 1, 2, 2, 4, 4], "w": range(6)})
    exploration = look(frame, "w ~ ar1(year | port)")
    assert "\x1b" not in exploration.text()
    exploration.save(tmp_path, "svg")
    assert r"$\nosuch$" in (tmp_path / "y-series.svg").read_text()


@pytest.mark.parametrize(
    ("formula", "family", "options", "message"),
    [
        ("catch ~ 1", "gaussian", {"blocks": (5, 5)}, "no formula has a matern"),
        ("catch ~ matern(east, north)", "gaussian", {"lags": [(1, 0), (1,)]}, "must be numbers"),
        ("catch ~ matern(east, north)", "gaussian", {"lags": [(9, 0)]}, "even number"),
        ("catch ~ matern(east, 2 * east)", "gaussian", {}, "collinear"),
        ("catch ~ matern(east, north)", "bernoulli", {}, "outside the support"),
        ("catch - 1 ~ 1", "delta_gamma", {}, "zero or positive"),
    ],
)
def test_bad_input_is_refused(survey, formula, family, options, message):
    with pytest.raises(InputError, match=message):
        look(survey, formula, family, **options)


def test_an_unusable_destination_is_refused(survey, tmp_path):
    exploration = look(survey, "catch ~ 1")
    (tmp_path / "taken").touch()
    with pytest.raises(InputError, match="cannot write"):
        exploration.save(tmp_path / "taken")
    with pytest.raises(InputError, match="image format"):
        exploration.save(tmp_path, "gif")


@pytest.mark.parametrize("image_format", ["png", "svg", "pdf"])
def test_only_its_own_files_are_replaced(survey, tmp_path, image_format):
    exploration = look(survey, "catch ~ 1")
    written = exploration.save(tmp_path, image_format)
    assert exploration.save(tmp_path, image_format) == written
    for path in written:
        path.write_text("my own work")
        with pytest.raises(InputError, match="left alone"):
            exploration.save(tmp_path, image_format)
        assert path.read_text() == "my own work"
        path.unlink()
