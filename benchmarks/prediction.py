"""Predictions, indices and simulations."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import fishmodel
from benchmarks.harness import LANDINGS, SHARED, SPECS, Figure, cli, timed
from fishmodel.results.prediction.request import DRAWS

COD = SHARED / "data/cod"
TWEEDIE = f"""
data: {{file: {COD}/pcod.csv}}
space:
  mesh: {{nodes: {COD}/mesh_nodes.csv, triangles: {COD}/mesh_triangles.csv}}
responses:
  density:
    formula: density ~ 0 + factor(year) + matern(X, Y) + matern(X, Y, time=year, range=matern)
    family: tweedie
"""


def _fit(spec: Path, folder: Path, *options: object) -> Path:
    """In another process, since a command's peak memory starts from that of this one."""
    cli("fit", spec, "--backend", "laplace", "--seed", 1, "-o", folder, *options, allowed=(0, 3))
    return folder


def _maps(scratch: Path, rng: np.random.Generator) -> Iterator[Figure]:
    folder, grid = _fit(SPECS / "scabbardfish/m08.yaml", scratch / "m08", "--draws", 4000), scratch / "grid.csv"
    hauls = pd.read_csv(SPECS / "scabbardfish/hauls.csv")
    for size in 1_000, 100_000, 1_000_000:
        cells = hauls[["lon", "lat", "tonnage"]].sample(size, replace=True, random_state=rng)
        cells[["lon", "lat"]] = (cells[["lon", "lat"]] + rng.uniform(-0.02, 0.02, (size, 2))).round(5)
        cells.to_csv(grid, index=False)
        used = cli("predict", folder, "--data", grid, "-o", scratch / "map.csv", allowed=(0, 3))
        case, is_usual = f"`predict`, scabbardfish model 8, {size:,} cells, whole command", size == 100_000
        yield Figure(case, used.cpu, "CPU s", 10 if is_usual else None)
        yield Figure(f"{case}: peak memory", used.megabytes, "MB", 1000 if is_usual else None)


def _indices(scratch: Path) -> Iterator[Figure]:
    (scratch / "cod.yaml").write_text(TWEEDIE)
    cod, grid = fishmodel.load(_fit(scratch / "cod.yaml", scratch / "cod")), COD / "qcs_grid.csv"
    draws = len(cod.draws.spaced(DRAWS))
    _, seconds = timed(lambda: fishmodel.index(cod, grid, time="year", area=4))
    yield Figure(f"`index`, cod, 7,314 cells in 9 years, {draws:,} draws, from Python", seconds, "CPU s")
    arguments = "--grid", grid, "--time", "year", "--area", 4, "-o", scratch / "index.csv"
    used = cli("index", cod.folder, *arguments, allowed=(0, 3))
    yield Figure("The same, whole command with its plot", used.cpu, "CPU s")


def _series(scratch: Path) -> Iterator[Figure]:
    future = pd.read_csv(LANDINGS)[["country"]].drop_duplicates()
    future = future.merge(pd.DataFrame({"year": range(2019, 2069)}), how="cross")
    for name in "m2", "m3":
        sardine = fishmodel.load(_fit(SPECS / f"sardine/{name}.yaml", scratch / name, "--data", LANDINGS))
        found, seconds = timed(partial(fishmodel.predict, sardine, future, noise=True))
        yield Figure(f"`predict`, sardine {name.upper()}, {len(found):,} forecasts, from Python", seconds, "CPU s")
    used = cli("simulate", SPECS / "sardine/m3.yaml", "--replicates", 100, "-o", scratch / "simulated.csv")
    yield Figure("`simulate`, sardine M3, 100 replicates, whole command", used.cpu, "CPU s")


def run(scratch: Path) -> Iterator[Figure]:
    yield from _maps(scratch, np.random.default_rng(1))
    yield from _indices(scratch)
    yield from _series(scratch)
