"""The Pacific cod models on Stan, against sdmTMB's published estimates."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import fishmodel
from benchmarks.harness import SHARED, Figure
from fishmodel import Fit

COD = SHARED / "data/cod"
FORMULAS = {
    "bernoulli": "present ~ depth_scaled + depth_scaled2 + matern(X, Y)",
    "tweedie": "density ~ 0 + factor(year) + matern(X, Y) + matern(X, Y, time=year, process=iid, range=matern)",
}
SDMTMB = np.array([[1.14, -2.17, -1.59], [0.44, 0.21, 0.13]])  # the binomial model's coefficients and their errors


def fit_cod(family: str, backend: str) -> Fit:
    tree = {
        "space": {"mesh": {"nodes": str(COD / "mesh_nodes.csv"), "triangles": str(COD / "mesh_triangles.csv")}},
        "responses": {"y": {"formula": FORMULAS[family], "family": family}},
    }
    fit = fishmodel.fit(fishmodel.parse_spec(json.dumps(tree)), COD / "pcod.csv", backend=backend, seed=1)
    if not fit.verdict.ok:
        raise RuntimeError(str(fit))
    return fit


def run(scratch: Path) -> Iterator[Figure]:
    stan = {}
    for family, limit in ("bernoulli", 60), ("tweedie", 900):
        stan[family] = fit_cod(family, "stan")
        found, quick = stan[family].summary(), fit_cod(family, "laplace").summary()
        case = f"{family} on stan, to a smallest ESS of {found.ess_bulk.min():,.0f}"
        yield Figure(case, stan[family].run.cpu_seconds["sample"], "CPU s", limit)
        apart = ((quick["mean"] - found["mean"]) / found["sd"]).abs().max()
        yield Figure(f"{family}, largest distance of a laplace mean from stan's", apart, "sd", 0.3)
    apart = np.abs((stan["bernoulli"].summary()["mean"][:3] - SDMTMB[0]) / SDMTMB[1]).max()
    yield Figure("bernoulli on stan, largest distance of a coefficient from sdmTMB's", apart, "standard errors", 1)
    published = pd.read_csv(COD / "index.csv")
    index, quick = (
        fishmodel.index(fit, COD / "qcs_grid.csv", time="year", area=4)
        for fit in (stan["tweedie"], fit_cod("tweedie", "laplace"))
    )
    yield Figure(
        "Index on stan, furthest year from sdmTMB's", 100 * (index["mean"] / published.est - 1).abs().max(), "%", 15
    )
    widths = np.log(index["q97.5"] / index["q2.5"]) / np.log(published.upr / published.lwr)
    yield Figure("Index on stan, median width of its intervals", float(widths.median()), "times sdmTMB's")
    yield Figure(
        "Index on laplace, furthest year from stan's", 100 * (quick["mean"] / index["mean"] - 1).abs().max(), "%", 5
    )
