"""The scabbardfish models on Stan and JAGS, beside glmmTMB's dense Matern, and a survey 25 times the size."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import fishmodel
from benchmarks.harness import SHARED, SPECS, Figure, cli, command, error_in_sds

GLMMTMB = """
suppressMessages(library(glmmTMB))
d <- read.csv(commandArgs(TRUE)[1])
d$y <- 2 * (sqrt(d$catch_kg) - 1); d$site <- numFactor(d$x_km, d$y_km); d$all <- factor(1)
# The smoothness is held at 1, and the search starts near the answer.
used <- system.time(glmmTMB(y ~ 0 + tonnage + mat(0 + site | all), d, start = list(theta = c(log(6), log(8), 0)),
                            map = list(theta = factor(c(1, 2, NA)))))
cat(sum(used[1:2]))
"""


def survey(hauls: int, folder: Path) -> Path:
    """A spec whose mesh has about 5,000 nodes, with a field made of random waves."""
    rng = np.random.default_rng(hauls)
    sites, waves = rng.uniform(0, 300, (hauls, 2)), rng.standard_t(2, (2, 400)) / 25
    field = np.cos(sites @ waves + rng.uniform(0, 2 * np.pi, 400)).sum(axis=1) * np.sqrt(2 / 400)
    table = pd.DataFrame({"east": sites[:, 0], "north": sites[:, 1], "gear": rng.choice([*"abcde"], hauls)})
    table["depth"] = rng.normal(size=hauls)
    table.assign(y=field + 0.3 * table.depth + rng.normal(size=hauls)).to_csv(folder / "survey.csv", index=False)
    tree = {
        "data": {"file": "survey.csv"},
        "space": {"crs": "none", "mesh": {"max_edge": [5, 30], "offset": [5, 80]}},
        "responses": {"y": {"formula": "y ~ depth + (1 | gear) + matern(east, north)"}},
    }
    (folder / "survey.yaml").write_text(json.dumps(tree))
    return folder / "survey.yaml"


def run(scratch: Path) -> Iterator[Figure]:
    hauls, reference = SPECS / "scabbardfish", SHARED / "data/scabbardfish/posterior.csv"
    for backend in "stan", "jags":
        fits = {path.stem: fishmodel.fit(path, backend=backend, seed=1) for path in sorted(hauls.glob("m*.yaml"))}
        worst = max(error_in_sds(fit, reference, name) for name, fit in fits.items())
        yield Figure(f"All eleven on {backend}, largest error of a mean", worst, "sd", 0.3)
        seconds, ess = fits["m08"].run.cpu_seconds["sample"], fits["m08"].summary().ess_bulk.min()
        yield Figure(f"m08 on {backend}, to a smallest ESS of {ess:,.0f}", seconds, "CPU s", 10)
        yield Figure(f"m07 on {backend}", fits["m07"].run.cpu_seconds["sample"], "CPU s")
    peer = command("Rscript", "-e", GLMMTMB, hauls / "hauls.csv").output.split()[-1]
    yield Figure("m07 in glmmTMB, point estimates", float(peer), "CPU s")
    spec = survey(20_000, scratch)
    nodes = len(fishmodel.check(spec).model.space.mesh.nodes)
    for backend in "stan", "jags":
        used = cli("fit", spec, "--backend", backend, "--seed", 1, "-o", scratch / backend)
        case = f"20,000 hauls on {nodes:,} nodes on {backend}"
        yield Figure(f"{case}, from the shell", used.elapsed, "s", 180)
        yield Figure(f"{case}, peak memory", used.megabytes, "MB", 2000)
