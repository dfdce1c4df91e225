from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import fishmodel
from fishmodel import InputError, index, predict
from fishmodel.cli import command_line

SPECS = Path(__file__).parents[2] / "specs"
COLUMNS = ["year", "mean", "sd", "q2.5", "q50", "q97.5", "cog_x", "cog_y", "share_outside"]
CELLS = pd.DataFrame({"km2": [10.0, 30.0, 60.0]})


@pytest.fixture(scope="module")
def catches(hauls):
    return hauls.assign(y=hauls.y * hauls.present, season=hauls.index % 2, cruise="C" + hauls.year.astype(str))


@pytest.fixture(scope="module")
def yearly(fitted, catches):
    return fitted(catches, "y ~ 0 + factor(year)", "delta_gamma", draws=1000)


@pytest.fixture(scope="module")
def spatial(fitted, hauls):
    frame = hauls.assign(lon=hauls.east / 100 - 12, lat=hauls.north / 100 + 36)
    top = "space: {crs: 'EPSG:4326', mesh: {max_edge: [30, 120], cutoff: 18, offset: [10, 120]}}"
    formula = "log(y) ~ x + matern(lon, lat, time=year, process=ar1)"
    return frame, fitted(
        frame,
        formula,
        priors="sd: fixed(0.7); rho: fixed(0.8); range: fixed(120); sigma: fixed(0.4)",
        top=top,
        draws=400,
    )


def test_year_effects_give_the_area_times_each_years_mean(yearly, catches):
    found = index(yearly, CELLS, time="year", area="km2")
    assert list(found) == COLUMNS
    assert list(found.year) == [2000, 2001, 2002, 2004, 2005]
    np.testing.assert_allclose(found["mean"], 100 * catches.groupby("year").y.mean(), rtol=0.04)
    assert found[["cog_x", "cog_y"]].isna().all(axis=None)
    np.testing.assert_allclose(index(yearly, CELLS, time="year", area=2)["mean"], found["mean"] * 0.06, rtol=1e-5)


def test_doubling_every_effort_halves_the_index(fitted, catches):
    formula = "y ~ 0 + factor(year) + offset(log(hours))"
    fits = [fitted(catches.assign(hours=catches.hours * k), formula, "delta_gamma", draws=1000) for k in (1, 2)]
    single, double = (index(each, CELLS, time="year", area=1, set={"hours": 1})["mean"] for each in fits)
    np.testing.assert_allclose(double / single, 0.5, rtol=0.01)
    with pytest.raises(InputError, match="offset"):
        index(fits[0], CELLS, time="year", area=1)


def test_a_grid_with_times_is_summed_time_by_time(yearly):
    stacked = CELLS.merge(pd.DataFrame({"year": [2005, 2000]}), how="cross").sample(frac=1, random_state=1)
    crossed = index(yearly, CELLS, time="year", area="km2")
    np.testing.assert_allclose(index(yearly, stacked, time="year", area="km2")["mean"], crossed["mean"][[0, 4]], 1e-6)


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"year": [2000, 2001, 2002]}, {"time": "season"}, "several values of year"),
        ({"year": [2000, 2001, 2001], "season": [0, 0, 1]}, {"time": "season"}, "several values of year"),
        ({"cruise": ["C2000", "C2001", "C2002"]}, {}, "several values of cruise"),
        ({"year": 2003}, {}, "lack: 2003"),
        ({}, {"time": "yaer"}, "did you mean year"),
        ({"km2": [1, -1, 1]}, {}, "not positive.*row 2"),
        ({}, {"area": 0}, "not positive"),
        ({}, {"area": "size"}, "no column size"),
        ({}, {"response": ["y", "y_presence"]}, "one response"),
    ],
)
def test_years_are_never_added_together_and_bad_grids_are_named(yearly, columns, options, message):
    with pytest.raises(InputError, match=message):
        index(yearly, CELLS.assign(**columns), **{"time": "year", "area": "km2"} | options)


def test_the_index_its_centre_and_its_outside_share_follow_from_predictions(spatial):
    frame, fit = spatial
    grid = frame[["lon", "lat"]][:80].assign(x=np.linspace(0.5, 3.5, 80), km2=np.linspace(1, 3, 80))
    grid = grid.merge(pd.DataFrame({"year": [2001, 2003, 2008]}), how="cross")
    found, cells = index(fit, grid, time="year", area="km2"), predict(fit, grid)
    mass = cells["mean"] * cells.km2
    total = mass.groupby(cells.year).sum()
    np.testing.assert_allclose(found["mean"], total, rtol=1e-5)
    for centre, axis in ("cog_x", "lon"), ("cog_y", "lat"):
        np.testing.assert_allclose(found[centre], (mass * cells[axis]).groupby(cells.year).sum() / total, atol=0.01)
    outside = ~cells.x.between(frame.x.min(), frame.x.max())
    np.testing.assert_allclose(found.share_outside, (mass * outside).groupby(cells.year).sum() / total, rtol=1e-5)
    assert found.sd[2] / found["mean"][2] > 2 * found.sd[0] / found["mean"][0]
    alone = index(fit, grid.query("year == 2008"), time="year", area="km2")
    np.testing.assert_allclose(alone.iloc[0], found.iloc[2], rtol=1e-6)


def test_the_cpue_example_runs_and_recovers_its_index(tmp_path):
    fishmodel.fit(SPECS / "cpue/cpue.yaml", seed=1, output=tmp_path / "fit")
    arguments = f"index {tmp_path}/fit --time year --area weight --set hooks=1000 --exclude vessel -o {tmp_path}/i.csv"
    assert (
        CliRunner().invoke(command_line, [*arguments.split(), "--grid", str(SPECS / "cpue/standard.csv")]).exit_code
        == 0
    )
    found, years = pd.read_csv(tmp_path / "i.csv"), np.arange(8)
    true = sum(0.5 * np.exp(4.6 - 0.08 * years - 0.3 * w) / (1 + np.exp(0.1 * years + 0.5 * w - 1.4)) for w in (0, 1))
    assert list(found) == COLUMNS
    assert np.abs((found["mean"] - true) / found.sd).max() < 3
    assert (tmp_path / "i.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(("name", "table"), [("survey", "tows_simulated.csv"), ("cpue", "sets_simulated.csv")])
def test_the_examples_data_come_from_the_command_in_their_specs(name, table):
    again = fishmodel.simulate(SPECS / name / f"{name}.yaml", values=SPECS / name / "values.csv", seed=1)
    np.testing.assert_allclose(again.catch_kg, pd.read_csv(SPECS / name / table).catch_kg, rtol=1e-6)


def test_the_plot_replaces_only_an_earlier_plot(yearly, tmp_path):
    for _ in range(2):
        index(yearly, CELLS, time="year", area="km2", output=tmp_path / "index.csv")
    (tmp_path / "map.png").write_text("my own map")
    with pytest.raises(InputError, match="left alone"):
        index(yearly, CELLS, time="year", area="km2", output=tmp_path / "map.csv")
    assert (tmp_path / "map.png").read_text() == "my own map"
    assert not (tmp_path / "map.csv").exists()
