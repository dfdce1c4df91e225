"""Batches from the shell, on local cores and on a local Dask cluster, and the refusal of oversized input."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Figure, cli, command

YEARS = 30
STOCK = """\
data: {file: stocks.csv}
responses:
  catch:
    formula: log(tonnes) ~ 1 + center(year)
    errors: ar1(year)
fit: {backend: laplace, seed: 1}
"""
CAPPED = "from resource import *; setrlimit(RLIMIT_AS, (2**31, 2**31)); from fishmodel.cli import main; main()"
PAST_A_LIMIT = {
    "design matrix": "y ~ factor(t)",
    "time grid": "y ~ rw1(t, step=0.001)",
    "mesh": "y ~ matern(x, z)\nspace: {crs: none, mesh: {max_edge: 0.5}}",
    "space-time field": "y ~ matern(x, z, time=t)\nspace: {crs: none}",
    "formula": "y ~ " + "*".join(f"x{i}" for i in range(40)),
    "nesting": "y ~ " + "(" * 3000 + "x" + ")" * 3000,
    "spec size": "y ~ x\n" + "#" * 50_000_000,
}


def _stocks(folder: Path, count: int) -> Path:
    rng, years = np.random.default_rng(count), np.tile(np.arange(YEARS), count)
    wander = rng.normal(0, 0.15, (count, YEARS)).cumsum(axis=1) + rng.normal(7, 2, (count, 1))
    table = {"stock": np.repeat([f"stock {i}" for i in range(count)], YEARS), "year": 1990 + years}
    folder.mkdir()
    pd.DataFrame(table | {"tonnes": np.exp(wander.ravel()).round(1)}).to_csv(folder / "stocks.csv", index=False)
    (folder / "trend.yaml").write_text(STOCK)
    return folder


def _fit_stocks(folder: Path, output: str, *options: str) -> float:
    return cli("fit", "trend.yaml", "--by", "stock", "-o", output, *options, cwd=folder, allowed=(0, 3)).elapsed


def _batches(scratch: Path) -> Iterator[Figure]:
    from distributed import LocalCluster

    for count in (2, 20, 200):
        folder = _stocks(scratch / f"stocks{count}", count)
        yield Figure(f"{count} stocks of {YEARS} years on laplace, local cores", _fit_stocks(folder, "local"), "s")
    yield Figure("The same 200 again, unchanged", _fit_stocks(folder, "local"), "s")
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with LocalCluster(n_workers=os.cpu_count(), threads_per_worker=1, **loopback) as cluster:
        seconds = _fit_stocks(folder, "dask", "--scheduler", cluster.scheduler_address)
    yield Figure("200 stocks on a local Dask cluster", seconds, "s")
    local, dask = (pd.read_csv(folder / name / "summary.csv") for name in ("local", "dask"))
    pd.testing.assert_frame_equal(local, dask)


def _refusals(scratch: Path) -> Iterator[Figure]:
    rng, size, slowest = np.random.default_rng(1), 100_000, 0.0
    table = {"y": rng.normal(size=size), "t": np.arange(size), "x": rng.uniform(0, 1000, size)}
    pd.DataFrame(table | {"z": rng.uniform(0, 1000, size)}).round(2).to_csv(scratch / "large.csv", index=False)
    for formula in PAST_A_LIMIT.values():
        (scratch / "past.yaml").write_text(f"data: {{file: large.csv}}\nresponses:\n  y:\n    formula: {formula}")
        slowest = max(
            slowest, command(sys.executable, "-c", CAPPED, "check", scratch / "past.yaml", allowed=(2,)).elapsed
        )
    yield Figure(f"Slowest refusal of {len(PAST_A_LIMIT)} inputs past a limit, under a 2 GB cap", slowest, "s", 5)


def run(scratch: Path) -> Iterator[Figure]:
    yield from _batches(scratch)
    yield from _refusals(scratch)
