"""What the benchmarks share. Each is a module whose `run(scratch)` yields Figures, or rows under its HEADINGS."""

from __future__ import annotations

import os
import subprocess
import sys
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

# A child's peak memory starts at its parent's, so commands are started from a small process.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stderr=subprocess.STDOUT)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss, file=sys.stderr)
sys.exit(status)
"""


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
    launcher = [sys.executable, "-S", "-c", LAUNCHER, *map(str, arguments)]
    done = subprocess.run(launcher, cwd=cwd, env=os.environ | ONE_THREAD, capture_output=True, text=True, check=False)
    elapsed, cpu, kilobytes = map(float, done.stderr.split())
    usage = Usage(elapsed, cpu, kilobytes / 1024, done.returncode, done.stdout)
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
