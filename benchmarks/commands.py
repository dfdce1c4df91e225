"""Every command and its Python twin, as each size of a problem grows tenfold."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import fishmodel
from benchmarks.harness import cli, timed

VERBS = ("check", "compile", "explore", "fit", "summary", "compare", "predict", "simulate", "report")
HEADINGS = ("Problem", "Rows", *(f"`{verb}`" for verb in VERBS), "Peak MB")
Problem = tuple[dict[str, object], pd.DataFrame]


def logbooks(repeats: int = 2, groups: int = 30, years: int = 20, responses: int = 2) -> Problem:
    """Each response has a smooth, a factor, correlated port effects and a latent AR(1) term for each port."""
    rng = np.random.default_rng(1)
    cells = rng.permutation(groups * years)[: int(0.9 * groups * years)].repeat(repeats)
    port, year = np.divmod(cells, years)
    table = pd.DataFrame({"port": port, "year": 1900 + year, "t": year / years - 0.5})
    table = table.assign(depth=rng.uniform(50, 400, len(cells)), gear=rng.choice([*"abcd"], len(cells)))
    formulas, lags = {}, np.abs(np.subtract.outer(np.arange(years), np.arange(years)))
    for name in (f"y{k}" for k in range(responses)):
        states = rng.multivariate_normal(np.zeros(years), 0.3 * 0.6**lags, groups, method="cholesky")[port, year]
        effects = rng.normal(size=(2, groups))[:, port]
        mean = np.sin(table.depth / 80) + effects[0] + effects[1] * table.t + states
        table[name] = np.exp(mean + rng.normal(0, 0.5, len(cells)))
        formulas[name] = {"formula": f"log({name}) ~ t + gear + s(depth, k=6) + (1 + t | port) + ar1(year | port)"}
    return {"responses": formulas}, table


def survey(edge: float) -> Problem:
    rng = np.random.default_rng(1)
    sites, waves = rng.uniform(0, 100, (2000, 2)), rng.standard_t(2, (2, 300)) / 15
    field = np.cos(sites @ waves + rng.uniform(0, 2 * np.pi, 300)).sum(axis=1) * np.sqrt(2 / 300)
    table = pd.DataFrame({"east": sites[:, 0], "north": sites[:, 1], "y": field + rng.normal(size=2000)})
    space = {"crs": "none", "mesh": {"max_edge": [edge, 20], "offset": [2, 50]}}
    return {"responses": {"y": {"formula": "y ~ matern(east, north)"}}, "space": space}, table


PROBLEMS = {
    "Small: 1 response, 8 ports, 8 years": lambda: logbooks(2, 8, 8, 1),
    "Usual: 2 responses, 30 ports, 20 years": logbooks,
    "Ten times the rows": lambda: logbooks(repeats=20),
    "Ten times the ports": lambda: logbooks(groups=300),
    "Ten times the years": lambda: logbooks(years=200),
    "Ten times the responses": lambda: logbooks(responses=20),
    "A field": lambda: survey(6),
    "Ten times the nodes": lambda: survey(1.55),
}


def steps(folder: Path) -> Iterator[tuple[str, Path, dict[str, object]]]:
    """Each verb, what it is given, and its options."""
    outputs = {"compile": "code", "explore": "look", "fit": "fit", "predict": "p.csv", "simulate": "s.csv"}
    for verb in VERBS:
        options: dict[str, object] = {"backend": "laplace", "seed": 1} if verb == "fit" else {}
        if name := (outputs | {"report": "r.html"}).get(verb):
            options["output"] = folder / name
        yield verb, folder / ("spec.yaml" if VERBS.index(verb) <= VERBS.index("fit") else "fit"), options


def run(scratch: Path) -> Iterator[list[str]]:
    for place, (name, make) in enumerate(PROBLEMS.items()):
        (folder := scratch / str(place)).mkdir()
        tree, table = make()
        table.to_csv(folder / "table.csv", index=False)
        (folder / "spec.yaml").write_text(json.dumps(tree | {"data": {"file": "table.csv"}}))
        cells, peak = [], 0.0
        for verb, given, options in steps(folder):
            used = cli(verb, given, *(f"--{key}={value}" for key, value in options.items()), allowed=(0, 3))
            for _ in range(1 if place else 2):  # the first call also imports
                seconds = timed(lambda: getattr(fishmodel, verb)(given, **options))[1]  # noqa: B023
            cells.append(f"{used.cpu:.1f} / {seconds:.1f}" + " (untrusted)" * (verb == "fit" and used.status == 3))
            peak = max(peak, used.megabytes)
        space = fishmodel.check(folder / "spec.yaml").model.space
        yield [
            name + (f": {len(space.mesh.nodes):,} nodes" if space else ""),
            f"{len(table):,}",
            *cells,
            f"{peak:,.0f}",
        ]
