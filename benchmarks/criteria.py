"""`compare` on both papers' models, against reference figures, and its cost as rows are added."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

import fishmodel
from benchmarks.harness import LANDINGS, SHARED, SPECS, Figure, cli, timed

EVIDENCE = {"m1": (-739.21, -798.99), "m2": (-478.04, -531.41), "m3": (-488.25, -516.77)}  # observed, imputed
PRIORS = {"coef": "normal(0, 3)", "sd": "exponential(1)", "sigma": "exponential(1)", "rho": "uniform(-1, 1)"}
SCALED = {
    "a latent state for each row": ("y ~ 1 + x + (1 | g) + ar1(t | g)", "gaussian", ("coef", "sd", "sigma", "rho")),
    "counts with group effects": ("count ~ 1 + x + (1 | g)", "poisson", ("coef", "sd")),
}


def series(rows: int) -> pd.DataFrame:
    """Series of 25 times, each with its own level."""
    rng, lags = np.random.default_rng(rows), np.abs(np.subtract.outer(np.arange(25), np.arange(25)))
    table = pd.DataFrame({"g": np.arange(rows) // 25, "t": np.arange(rows) % 25, "x": rng.normal(size=rows)})
    level = rng.normal(0, 0.7, rows // 25)[table.g] + 0.3 * table.x
    states = rng.multivariate_normal(np.zeros(25), 0.8**lags, rows // 25).ravel()
    return table.assign(y=level + states + rng.normal(0, 0.3, rows), count=rng.poisson(np.exp(1 + level)))


def sardine(scratch: Path) -> Iterator[Figure]:
    imputed = []
    for name, (_, evidence) in EVIDENCE.items():
        spec = SPECS / f"sardine/{name}.yaml"
        fishmodel.fit(spec, LANDINGS, backend="jags", seed=1, output=scratch / name)
        wider = {"extends": str(spec), "priors": dict.fromkeys(("sd", "sigma"), "uniform(0, 100)")}
        table = LANDINGS.with_name(f"landings_imputed_{name}.csv")
        fit = fishmodel.fit(fishmodel.parse_spec(yaml.safe_dump(wider)), table, backend="laplace", seed=1)
        imputed.append(fishmodel.compare(fit).criteria.log_evidence[0] - evidence)
    usage = cli("compare", *EVIDENCE, "--group", "country", "-o", "sardine", cwd=scratch)
    yield Figure("Sardine M1-M3, every criterion and 36 CPOs, from the shell", usage.cpu, "CPU s", 60)
    criteria, cpo = (pd.read_csv(scratch / f"sardine/{name}.csv") for name in ("criteria", "cpo"))
    observed = criteria.log_evidence.to_numpy() - [each[0] for each in EVIDENCE.values()]
    yield Figure("Largest error of log evidence, observed table", np.abs(observed).max(), "", 0.2)
    yield Figure("Largest error of log evidence, imputed tables", np.abs(imputed).max(), "", 0.2)
    both = cpo.merge(pd.read_csv(LANDINGS.with_name("cpo.csv")), "outer", ["model", "group"])
    yield Figure("Largest error of log CPO", np.abs((both.log_cpo_x - both.log_cpo_y).to_numpy()).max(), "", 0.3)
    yield Figure("M1's mean deviance, from the authors' 1181.1", abs(criteria.mean_deviance[0] - 1181.1), "", 2)


def scabbardfish(scratch: Path) -> Iterator[Figure]:
    specs = sorted(SPECS.glob("scabbardfish/m*.yaml"))
    cli("fit", *specs, "--backend", "laplace", "--seed", 1, "-o", "hauls", cwd=scratch)
    usage = cli("compare", *(f"hauls/{spec.stem}" for spec in specs), "-o", "scabbardfish", cwd=scratch)
    yield Figure("The eleven scabbardfish models, from the shell", usage.cpu, "CPU s", 10)
    found, wanted = (
        pd.read_csv(folder / "scabbardfish/criteria.csv", index_col="model")[["dic", "waic"]]
        for folder in (scratch, SHARED / "data")
    )
    yield Figure("Largest error of their DIC and WAIC", np.abs((found - wanted).to_numpy()).max(), "", 5)


def run(scratch: Path) -> Iterator[Figure]:
    yield from sardine(scratch)
    yield from scabbardfish(scratch)
    for case, (formula, family, keys) in SCALED.items():
        spec = {"responses": {"y": {"formula": formula, "family": family}}, "priors": {k: PRIORS[k] for k in keys}}
        for rows in 100, 1000, 10_000:
            fit = fishmodel.fit(fishmodel.parse_spec(yaml.safe_dump(spec)), series(rows), backend="laplace", seed=1)
            seconds = timed(lambda fit=fit: fishmodel.compare(fit))[1]
            yield Figure(f"One fit of {rows:,} rows, {case}", seconds, "CPU s")
