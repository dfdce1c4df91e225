"""The cost and the size of reports, each from the command line."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import fishmodel
from benchmarks.harness import LANDINGS, SPECS, Figure, cli

FLEET = "responses:\n  cpue:\n    formula: log(cpue) ~ factor(year) + s(depth) + (1 + depth | vessel)"


def fleet(rows: int, vessels: int) -> pd.DataFrame:
    rng = np.random.default_rng(rows)
    vessel, year, depth = rng.integers(vessels, size=rows), rng.integers(1995, 2025, rows), rng.normal(size=rows)
    level, slope = rng.normal(0, (0.5, 0.2), (vessels, 2))[vessel].T
    cpue = np.exp(level + slope * depth + np.sin(depth) + np.cos(year / 4) + rng.normal(0, 0.6, rows))
    return pd.DataFrame({"vessel": vessel, "year": year, "depth": depth, "cpue": cpue})


def measured(case: str, page: Path, *arguments: object, target: float | None = None) -> Iterator[Figure]:
    used = cli("report", *arguments, "-o", page, allowed=(0, 3))
    yield Figure(case, used.cpu, "CPU s", target)
    yield Figure(f"{case}: peak memory", used.megabytes, "MB")
    yield Figure(f"{case}: the page", page.stat().st_size / 1e6, "MB")


def run(scratch: Path) -> Iterator[Figure]:
    page, sardine = scratch / "report.html", [scratch / name for name in ("m1", "m2", "m3")]
    for folder in sardine:
        fishmodel.fit(SPECS / f"sardine/{folder.name}.yaml", LANDINGS, backend="jags", seed=1, output=folder)
    yield from measured("Sardine M1-M3, with their comparison", page, *sardine, target=20)
    yield from measured("Sardine M3", page, sardine[2], target=20)
    fishmodel.fit(SPECS / "scabbardfish/m08.yaml", backend="laplace", seed=1, output=scratch / "m08")
    yield from measured("Scabbardfish model 8", page, scratch / "m08", target=20)
    for rows, vessels in (300, 10), (5_000, 100), (50_000, 1_000):
        spec, folder = fishmodel.parse_spec(FLEET), scratch / f"fleet-{rows}"
        fishmodel.fit(spec, fleet(rows, vessels), backend="laplace", chains=1, draws=1000, seed=1, output=folder)
        yield from measured(f"{rows:,} trips of {vessels:,} vessels, 1,000 draws", page, folder)
