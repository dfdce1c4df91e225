"""What every benchmark shares. A benchmark is a module whose `run(scratch)` yields Figures."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeVar

import pandas as pd

from fishmodel import Fit
from fishmodel.backends.engines.processes import ONE_THREAD, cpu_seconds

ROOT = Path(__file__).parent.parent
SPECS, SHARED = ROOT / "specs", ROOT.parent / "shared"
LANDINGS = SHARED / "data/sardine/landings.csv"
Result = TypeVar("Result")


@dataclass(frozen=True)
class Figure:
    """A target is an upper limit, or with `at_least` a lower one."""

    case: str
    value: float
    unit: str
    target: float | None = None
    at_least: bool = False

    @property
    def met(self) -> bool | None:
        return (
            None if self.target is None else (self.value >= self.target if self.at_least else self.value <= self.target)
        )


@dataclass(frozen=True)
class Usage:
    """Of a command and its children; `megabytes` is the peak of the largest process."""

    elapsed: float
    cpu: float
    megabytes: float
    status: int
    output: str


def command(*arguments: object, cwd: Path | None = None, allowed: tuple[int, ...] = (0,)) -> Usage:
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, arguments)), cwd=cwd, env=os.environ | ONE_THREAD, stdout=log, stderr=subprocess.STDOUT
        )
        _, status, used = os.wait4(process.pid, 0)
        elapsed, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        log.seek(0)
        usage = Usage(elapsed, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024, process.returncode, log.read())
    if usage.status not in allowed:
        raise RuntimeError(f"{arguments} ended with status {usage.status}:\n{usage.output}")
    return usage


def cli(*arguments: object, cwd: Path | None = None, allowed: tuple[int, ...] = (0,)) -> Usage:
    return command(sys.executable, "-m", "fishmodel", *arguments, cwd=cwd, allowed=allowed)


def timed(work: Callable[[], Result]) -> tuple[Result, float]:
    """With its CPU seconds, those of child processes included."""
    start = cpu_seconds()
    return work(), cpu_seconds() - start


def rate(fit: Fit) -> float:
    """The smallest bulk ESS of a coefficient or hyperparameter, per CPU second."""
    return float(fit.summary().ess_bulk.min()) / fit.run.cpu_seconds["sample"]


def error_in_sds(fit: Fit, reference: Path, model: str) -> float:
    """The largest distance of a mean from the reference posterior's, for a fit whose verdict must be clean."""
    if not fit.verdict.ok:
        raise RuntimeError(f"{model}: {fit.verdict}")
    expected = pd.read_csv(reference).set_index(["model", "parameter"]).loc[model]
    return float(
        ((fit.summary().set_index("parameter")["mean"] - expected["mean"]) / expected["sd"]).abs().max(skipna=False)
    )


@cache
def sardine_baseline(model: int) -> tuple[float, float]:
    """The CPU seconds and the ESS per CPU second of the hand-written JAGS script, on model 1 or 2."""
    printed = command("Rscript", SHARED / "baselines/sardine_jags.R", LANDINGS, model).output.split()
    return float(printed[-4]), float(printed[-1])
