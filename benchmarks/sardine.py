"""The sardine models beside the hand-written JAGS script, and the fast path's cost as groups are added."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import fishmodel
from benchmarks.harness import LANDINGS, SHARED, SPECS, Figure, cli, error_in_sds, rate, sardine_baseline

SEEDS = (1, 2, 3)


def panel(groups: int) -> pd.DataFrame:
    """Three correlated responses; each group has its own run of years with gaps, and its own covariates."""
    rng = np.random.default_rng(groups)
    table = pd.DataFrame([(g, t) for g in range(groups) for t in range(rng.integers(6), 20)], columns=["g", "t"])
    table = table[rng.random(len(table)) < 0.85]
    table = table.assign(x=rng.normal(size=len(table)), z=rng.normal(size=len(table)))
    levels = rng.multivariate_normal(np.zeros(3), 0.5 + 0.5 * np.eye(3), groups)
    lags = np.abs(np.subtract.outer(np.arange(20), np.arange(20)))
    for place, name in enumerate("abc"):
        states = rng.multivariate_normal(np.zeros(20), 0.5 * 0.7**lags, groups)[table.g, table.t]
        table[name] = levels[table.g, place] + 0.3 * table.x + states + rng.normal(0, 0.5, len(table))
    return table


def run(scratch: Path) -> Iterator[Figure]:
    baseline = {model: sardine_baseline(model)[1] for model in (1, 2)}
    for model, found in baseline.items():
        yield Figure(f"M{model}, hand-written JAGS", found, "ESS/s")
    for model, target in ("m1", 2 * baseline[1]), ("m2", 8 * baseline[2]), ("m3", 0.4 * baseline[1]):
        for backend in "stan", "jags":
            spec, case = SPECS / f"sardine/{model}.yaml", f"{model.upper()} on {backend}"
            fits = [fishmodel.fit(spec, LANDINGS, backend=backend, seed=seed) for seed in SEEDS]
            yield Figure(case, float(np.median([rate(fit) for fit in fits])), "ESS/s", target, at_least=True)
            errors = [error_in_sds(fit, SHARED / "data/sardine/posterior.csv", model) for fit in fits]
            yield Figure(f"{case}, largest error of a mean", max(errors), "sd", 0.15)
    m3 = (SPECS / "sardine/m3.yaml", "--data", LANDINGS)
    yield Figure("`--help`", min(cli("--help").elapsed for _ in range(3)), "s", 0.3)
    for verb in "check", "compile":
        yield Figure(f"`{verb}` M3", min(cli(verb, *m3).elapsed for _ in range(3)), "s", 1.5)
    for backend in "stan", "jags":
        used = cli("fit", *m3, "--backend", backend, "--seed", 1, "-o", scratch / backend)
        yield Figure(f"`fit` M3 on {backend}, from the shell", used.elapsed, "s")
        yield Figure(f"`fit` M3 on {backend}, peak memory", used.megabytes, "MB", 500)
    formulas = {name: {"formula": f"{name} ~ t + x + z + (1 |level| g) + ar1(t | g)"} for name in "abc"}
    spec = fishmodel.parse_spec(json.dumps({"responses": formulas}))
    for groups in 30, 100, 300:
        fit = fishmodel.fit(spec, panel(groups), seed=1, chains=2, draws=250, thin=1)
        gradients = float(fit.draws.stats["n_steps"].mean()) * 2 * (250 + (fit.model.spec.fit.warmup or 0))
        case = f"Three responses with AR terms on {groups} unbalanced groups, on stan"
        yield Figure(case, rate(fit), "ESS/s")
        yield Figure(f"{case}, a group", 1e6 * fit.run.cpu_seconds["sample"] / gradients / groups, "µs a gradient")
