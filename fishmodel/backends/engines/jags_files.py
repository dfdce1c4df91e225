"""A JAGS job as files that the `jags` program reads, and the CODA files that it writes."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fishmodel.arrays import Floats
from fishmodel.backends.engines.job import Job

RNG = "base::Mersenne-Twister"
MARKS = 50  # progress marks in warm-up, and again in sampling

README = """\
# Running this model in JAGS

Run this command here. Chain k writes its draws to `CODAchaink.txt`, and `CODAindex.txt` names them; in R,
`coda::read.coda("CODAchain1.txt", "CODAindex.txt")` reads the first chain.

```sh
jags run.cmd
```
"""


def write_jags(job: Job, folder: Path) -> None:
    """Write the code, its inputs, a script that runs every chain, and a README."""
    folder.mkdir(parents=True, exist_ok=True)
    write_inputs(job, folder)
    (folder / "run.cmd").write_text(script(job, job.chain_ids, "CODA"))
    (folder / "README.md").write_text(README)


def write_inputs(job: Job, folder: Path) -> None:
    (folder / "model.jags").write_text(job.code, encoding="utf-8")
    (folder / "data.R").write_text(r_dump(job.data))
    for chain in job.chain_ids:
        (folder / f"inits_{chain}.R").write_text(f'".RNG.name" <- "{RNG}"\n' + r_dump(seeded_inits(job, chain)))


def seeded_inits(job: Job, chain: int) -> dict[str, Any]:
    # Consecutive within a job, so distinct; scrambled between jobs, so that seeds 1 and 2 share no chain.
    first = int(np.random.SeedSequence(job.seed).generate_state(1)[0]) >> 2
    return {**job.inits[chain - 1], ".RNG.seed": first + chain}


def script(job: Job, chains: Sequence[int], stem: str) -> str:
    lines = [
        *(f"load {module}" for module in job.jags_modules),
        'model in "model.jags"',
        *(['data in "data.R"'] if any(map(np.size, job.data.values())) else []),  # JAGS refuses an empty file
        f"compile, nchains({len(chains)})",
        *(f'parameters in "inits_{chain}.R", chain({slot})' for slot, chain in enumerate(chains, 1)),
        "initialize",
        # Plain `adapt` would skip the warm-up when no sampler adapts.
        f"forceadapt {job.warmup}, by({mark_every(job.warmup)})",
        *(f"monitor {name}, thin({job.thin})" for name in job.monitors),
        f"update {job.iterations}, by({mark_every(job.iterations)})",
        f'coda *, stem("{stem}")',
        "exit",
    ]
    return "\n".join(lines) + "\n"


def mark_every(iterations: int) -> int:
    return max(math.ceil(iterations / MARKS), 1)


def jags_arrays(values: Mapping[str, Any]) -> dict[str, Floats]:
    """JAGS has only arrays of doubles, and no empty ones."""
    return {name: np.array(value, dtype=float, ndmin=1) for name, value in values.items() if np.size(value)}


def r_dump(values: Mapping[str, Any]) -> str:
    """R's dump format, column-major and exact. NaN is missing; JAGS reads infinity only as an overflow."""
    lines = []
    for name, array in jags_arrays(values).items():
        numbers = ", ".join([repr(number).removesuffix(".0") for number in array.ravel(order="F").tolist()])
        text = numbers.replace("nan", "NA").replace("inf", "1e+999")
        if array.ndim > 1:
            text = f"structure(c({text}), .Dim = c({', '.join(map(str, array.shape))}))"
        elif array.size > 1:
            text = f"c({text})"
        lines.append(f'"{name}" <- {text}\n')
    return "".join(lines)


def read_coda(folder: Path, stem: str) -> dict[str, Floats]:
    """The first chain's variables as (draw, *shape), with NaN for the elements that the model leaves undefined."""
    index = folder / f"{stem}index.txt"
    if not index.exists():
        return {}
    labels = index.read_text().split()[::3]  # each line is `name[i,j] first last`
    numbers = np.loadtxt(folder / f"{stem}chain1.txt", usecols=1, comments=None, ndmin=1).reshape(len(labels), -1)
    elements: dict[str, dict[tuple[int, ...], int]] = {}
    for row, label in enumerate(labels):
        name, _, subscripts = label.rstrip("]").partition("[")
        elements.setdefault(name, {})[tuple(int(i) - 1 for i in (subscripts or "1").split(","))] = row
    values = {}
    for name, rows in elements.items():
        positions = np.array(list(rows)).T  # (dimension, element)
        values[name] = np.full((numbers.shape[1], *positions.max(axis=1) + 1), np.nan)
        values[name][:, *positions] = numbers[list(rows.values())].T
    return values
