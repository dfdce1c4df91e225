"""Poisson and binomial mixed models beside the Stan code that brms writes for them, with the same priors.

Set BRMS_RSCRIPT to an Rscript that has brms, such as that of `micromamba create -p DIR -c conda-forge r-brms`.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import rdata
from scipy.special import expit

import fishmodel
from benchmarks.harness import Figure, command, rate
from fishmodel.backends.engines import Job, run_stan
from fishmodel.numerics import arviz

BRMS = """
suppressMessages(library(brms))
a <- commandArgs(TRUE); d <- read.csv(a[1]); f <- as.formula(a[2])
p <- c(prior(normal(0, 5), class = b), prior(normal(0, 5), class = Intercept),
       prior(student_t(3, 0, 2.5), class = sd))
writeLines(stancode(f, d, family = a[3], prior = p), a[4])
saveRDS(lapply(unclass(standata(f, d, family = a[3], prior = p)), function(x) unname(drop(x))), a[5])
"""
CASES = {
    "poisson": ("count ~ x + gear + (1 | vessel) + (1 | year)", "count", "poisson", ["sd_1", "sd_2"]),
    "binomial": ("hooked ~ x + gear + (1 + x | vessel)", "hooked | trials(n)", "binomial(trials=n)", ["sd_1", "cor_1"]),
}


def trips(rows: int = 1500, vessels: int = 50) -> pd.DataFrame:
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"vessel": rng.integers(vessels, size=rows), "year": rng.integers(15, size=rows)})
    table = table.assign(x=rng.normal(size=rows), gear=rng.choice([*"abc"], rows), n=rng.integers(1, 20, rows))
    eta = 0.5 + 0.4 * table.x + 0.3 * (table.gear == "b") + rng.normal(0, 0.7, vessels)[table.vessel]
    table["count"] = rng.poisson(np.exp(eta + rng.normal(0, 0.3, 15)[table.year]))
    return table.assign(hooked=rng.binomial(table.n, expit(eta + table.x * rng.normal(0, 0.3, vessels)[table.vessel])))


def brms_rate(family: str, folder: Path) -> float:
    """With brms's own settings: 4 chains of 1,000 + 1,000 iterations from random starts."""
    formula, left, _, scales = CASES[family]
    files = folder / "trips.csv", folder / "brms.stan", folder / "brms.rds"
    (folder / "brms.R").write_text(BRMS)
    rscript = os.environ.get("BRMS_RSCRIPT", "Rscript")
    command(rscript, folder / "brms.R", files[0], f"{left} ~{formula.partition('~')[2]}", family, *files[1:])
    data = {str(name): np.squeeze(values) for name, values in rdata.read_rds(files[2]).items()}
    data = {name: v.astype(int) if (v == np.round(v)).all() else v for name, v in data.items()}
    job = Job(
        files[1].read_text(),
        data,
        [{}] * 4,
        ["b", "b_Intercept", *scales],
        1000,
        1000,
        1,
        1,
    )
    chains = run_stan(job, progress=False)
    draws = np.concatenate([values.reshape(4, 1000, -1) for values in chains.values.values()], axis=2)
    return float(arviz.convergence(draws.transpose(2, 0, 1))["ess_bulk"].min()) / chains.sample_seconds


def run(scratch: Path) -> Iterator[Figure]:
    trips().to_csv(scratch / "trips.csv", index=False)
    for name, (formula, _, family, _) in CASES.items():
        peer = brms_rate(name, scratch)
        yield Figure(f"{name}, 1,500 rows, brms's Stan code", peer, "ESS/s")
        priors = {"coef": "normal(0, 5)", "sd": "student_t(3, 0, 2.5)"} | (
            {"cor": "lkj(1)"} if "+ x |" in formula else {}
        )
        tree = {"responses": {"y": {"formula": formula, "family": family}}, "priors": priors}
        fit = fishmodel.fit(fishmodel.parse_spec(json.dumps(tree)), scratch / "trips.csv", seed=1)
        yield Figure(f"{name}, 1,500 rows, on stan", rate(fit), "ESS/s", 2 * peer, at_least=True)
