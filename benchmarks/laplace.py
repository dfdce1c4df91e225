"""The built-in back end: its accuracy, its time beside sdmTMB's and glmmTMB's, and its growth with size."""

from __future__ import annotations

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import fishmodel
from benchmarks.cod import COD, fit_cod
from benchmarks.harness import LANDINGS, SHARED, SPECS, Figure, cli, command, error_in_sds, sardine_baseline, timed
from benchmarks.spatial import survey
from fishmodel import Fit

HAULS = SHARED / "data/scabbardfish"
# CPU seconds on one machine: of the sardine baseline script's M1, and of sdmTMB 0.7.4.
BASELINE, SDMTMB_M07, SDMTMB_BINOMIAL, SDMTMB_TWEEDIE = 18.3, 2.05, 0.59, 8.5 + 10.7
GLMMTMB = """
suppressMessages(library(glmmTMB))
d <- read.csv(commandArgs(TRUE)[1])
cat(sum(system.time(glmmTMB(y ~ x + (1 | vessel) + (1 | port), d, family = poisson))[1:2]))
"""


def fit(spec: object, data: object = None) -> Fit:
    found = fishmodel.fit(spec, data, backend="laplace", seed=1)
    if not found.verdict.ok:
        raise RuntimeError(str(found))
    return found


def accuracy() -> Iterator[Figure]:
    fits = {name: fit(SPECS / f"sardine/{name}.yaml", LANDINGS) for name in ("m1", "m2", "m3")}
    worst = max(error_in_sds(each, LANDINGS.parent / "posterior.csv", name) for name, each in fits.items())
    yield Figure("Sardine M1-M3, largest error of a mean", worst, "sd", 0.15)


def beside_sdmtmb(scratch: Path) -> Iterator[Figure]:
    scale = sardine_baseline(1)[0] / BASELINE
    mesh = {"nodes": str(HAULS / "mesh_nodes.csv"), "triangles": str(HAULS / "mesh_triangles.csv")}
    tree = {"extends": str(SPECS / "scabbardfish/m07.yaml"), "space": {"crs": "none", "mesh": mesh}}
    tree["responses"] = {"catch": {"formula": ". ~ 0 + tonnage + matern(x_km, y_km)"}}
    (scratch / "m07.yaml").write_text(json.dumps(tree))
    seconds = min(timed(lambda: fit(scratch / "m07.yaml"))[1] for _ in range(3))
    yield Figure("m07 on the supplied mesh, against half of sdmTMB's time", seconds, "CPU s", scale * SDMTMB_M07 / 2)
    seconds = timed(lambda: fit_cod("bernoulli", "laplace"))[1]
    yield Figure(f"Binomial cod, where sdmTMB takes {scale * SDMTMB_BINOMIAL:.2f} CPU s", seconds, "CPU s")
    grid = COD / "qcs_grid.csv"
    index, seconds = timed(lambda: fishmodel.index(fit_cod("tweedie", "laplace"), grid, time="year", area=4))
    yield Figure("Tweedie cod with its index, against half of sdmTMB's", seconds, "CPU s", scale * SDMTMB_TWEEDIE / 2)
    apart = 100 * (index["q50"] / pd.read_csv(COD / "index.csv").est - 1).abs().max()
    yield Figure("That index's median, furthest year from sdmTMB's estimate", apart, "%")


def crossed(rows: int) -> pd.DataFrame:
    """Each vessel has about 40 trips, and lands at any of 150 ports."""
    rng = np.random.default_rng(rows)
    vessel, port, x = rng.integers(rows // 40, size=rows), rng.integers(150, size=rows), rng.normal(size=rows)
    eta = 0.2 + 0.4 * x + rng.normal(0, 0.6, rows // 40)[vessel] + rng.normal(0, 0.3, 150)[port]
    return pd.DataFrame({"y": rng.poisson(np.exp(eta)), "x": x, "vessel": vessel, "port": port})


def beside_glmmtmb(scratch: Path) -> Iterator[Figure]:
    response = {"formula": "y ~ x + (1 | vessel) + (1 | port)", "family": "poisson"}
    spec = fishmodel.parse_spec(json.dumps({"responses": {"y": response}}))
    times = {rows: timed(partial(fit, spec, crossed(rows)))[1] for rows in (5_000, 50_000, 500_000)}
    yield from (Figure(f"Crossed Poisson model, {rows:,} rows", seconds, "CPU s") for rows, seconds in times.items())
    crossed(50_000).to_csv(scratch / "crossed.csv", index=False)
    peer = float(command("Rscript", "-e", GLMMTMB, scratch / "crossed.csv").output.split()[-1])
    yield Figure("Its speed on 50,000 rows", peer / times[50_000], "times glmmTMB's", 2, at_least=True)


def from_the_shell(scratch: Path) -> Iterator[Figure]:
    settings = "--backend", "laplace", "--seed", 1
    used = cli("fit", SPECS / "sardine/m3.yaml", "--data", LANDINGS, *settings, "-o", scratch / "m3")
    yield Figure("Sardine M3, from the shell", used.elapsed, "s", 5)
    specs = sorted((SPECS / "scabbardfish").glob("m*.yaml"))
    folders = [scratch / "eleven" / spec.stem for spec in specs]
    seconds = cli("fit", *specs, *settings, "-o", scratch / "eleven").elapsed
    seconds += cli("compare", *folders, "-o", scratch / "compared").elapsed
    yield Figure("The eleven scabbardfish models and their comparison, from the shell", seconds, "s", 40)
    worst = max(error_in_sds(fishmodel.load(each), HAULS / "posterior.csv", each.name) for each in folders)
    yield Figure("Their largest error of a mean", worst, "sd", 0.3)
    tree = {"extends": survey(200_000, scratch).name, "space": {"mesh": {"max_edge": [3.4, 30]}}}
    (scratch / "fine.yaml").write_text(json.dumps(tree))
    used = cli("fit", scratch / "fine.yaml", *settings, "-o", scratch / "large")
    case = f"200,000 hauls on {len(pd.read_csv(scratch / 'large/mesh_nodes.csv')):,} nodes"
    yield Figure(f"{case}, from the shell", used.elapsed, "s", 180)
    yield Figure(f"{case}, peak memory", used.megabytes, "MB", 4000)


def run(scratch: Path) -> Iterator[Figure]:
    yield from accuracy()
    yield from beside_sdmtmb(scratch)
    yield from beside_glmmtmb(scratch)
    yield from from_the_shell(scratch)
