"""Sampling with JAGS: through pyjags where that is installed, and through the `jags` program elsewhere."""

from __future__ import annotations

import importlib.metadata
import importlib.util
import pickle
import re
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fishmodel.arrays import Floats
from fishmodel.backends.engines import jags_files
from fishmodel.backends.engines.conda import conda_install, conda_prefix
from fishmodel.backends.engines.job import Chains, Job
from fishmodel.backends.engines.processes import Command, chain_pool, cpu_seconds, failure, run_tool, usable_cores

# What JAGS prints when all is well
CHATTER = re.compile(
    r"^ *(Welcome to|JAGS is free|Loading module: .*: ok$|Reading \w+ file|Compiling \w+ graph|Resolving undeclared"
    r"|Allocating|Graph information|(Uno|O)bserved stochastic|Total graph|Initializing|Adapt|Updating|NOTE: Stopping"
    r"|Dumping|Deleting model|Model not in adaptive|-*\| \d+$|[*+]+( +\d+%)?$).*",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Program:
    """The `jags` program, driven by scripts."""

    path: Path

    def __str__(self) -> str:
        return str(self.path)

    def check_command(self, folder: Path) -> Command:
        (folder / "check.cmd").write_text('model in "model.jags"\nexit\n')
        return [self.path, "check.cmd"]

    def chain_commands(self, job: Job, folder: Path) -> list[Command]:
        jags_files.write_inputs(job, folder)
        for chain in job.chain_ids:
            (folder / f"run_{chain}.cmd").write_text(jags_files.script(job, [chain], f"draws_{chain}_"))
        return [[self.path, f"run_{chain}.cmd"] for chain in job.chain_ids]

    def read(self, folder: Path, chain: int) -> tuple[dict[str, Floats], float]:
        """The chain's values as (draw, *shape), and the CPU seconds that it spent on imports."""
        return jags_files.read_coda(folder, f"draws_{chain}_"), 0.0

    def versions(self) -> dict[str, str]:
        return {}


class Pyjags:
    """pyjags, in a new interpreter for each chain: that can be killed, and never imports the user's script again."""

    worker = (sys.executable, "-P", str(Path(__file__).with_name("pyjags_worker.py")), "model.jags")

    def __str__(self) -> str:
        return f"pyjags {self.versions()['pyjags']}"

    def check_command(self, folder: Path) -> Command:
        return self.worker

    def chain_commands(self, job: Job, folder: Path) -> list[Command]:
        (folder / "model.jags").write_text(job.code, encoding="utf-8")
        task = {
            "data": jags_files.jags_arrays(job.data),
            "modules": list(job.jags_modules),
            "monitors": list(job.monitors),
            "rng": jags_files.RNG,
            "warmup": (job.warmup, jags_files.mark_every(job.warmup)),
            "sampling": (job.iterations, jags_files.mark_every(job.iterations)),
            "thin": job.thin,
        }
        for chain in job.chain_ids:
            inits = jags_files.jags_arrays(jags_files.seeded_inits(job, chain))
            (folder / f"task_{chain}").write_bytes(pickle.dumps(task | {"inits": inits}))
        return [[*self.worker, f"task_{chain}", f"result_{chain}"] for chain in job.chain_ids]

    def read(self, folder: Path, chain: int) -> tuple[dict[str, Floats], float]:
        result = pickle.loads((folder / f"result_{chain}").read_bytes())
        return result["values"], result["import_seconds"]

    def versions(self) -> dict[str, str]:
        return {"pyjags": importlib.metadata.version("pyjags")}


def find_jags() -> Pyjags | Program | None:
    if importlib.util.find_spec("pyjags"):
        return Pyjags()
    path = shutil.which("jags") or shutil.which("jags", path=conda_prefix("jags") / "bin")
    return Program(Path(path).absolute()) if path else None


def require_jags() -> Pyjags | Program:
    return find_jags() or Program(conda_install("jags", "jags >=4.3,<5") / "bin" / "jags")


def check_jags(code: str) -> None:
    """Raise the complaint of JAGS's parser, if it has one."""
    parse(require_jags(), code)


def parse(driver: Pyjags | Program, code: str) -> str:
    """Parse the code, and return the version of JAGS that did."""
    with tempfile.TemporaryDirectory(prefix="fishmodel-") as scratch:
        folder = Path(scratch)
        (folder / "model.jags").write_text(code, encoding="utf-8")
        return _version(run_tool(driver.check_command(folder), "JAGS failed", cwd=folder, excerpt=_complaints))


def run_jags(job: Job, *, progress: bool, cores: int | None = None) -> Chains:
    driver = require_jags()
    marks = sum(len(range(0, count, jags_files.mark_every(count))) for count in (job.warmup, job.iterations))

    def fraction(output: str) -> float:
        return sum(map(len, re.findall(r"^[*+]+", output, re.MULTILINE))) / marks

    start = cpu_seconds()
    with tempfile.TemporaryDirectory(prefix="fishmodel-") as scratch:
        folder = Path(scratch)
        commands = driver.chain_commands(job, folder)
        with (
            ThreadPoolExecutor(min(len(commands), usable_cores(cores))) as threads,
            chain_pool("JAGS", job.chain_ids, progress=progress, fraction=fraction, excerpt=_complaints) as pool,
        ):
            runs = [threads.submit(pool.run, chain, command, folder) for chain, command in enumerate(commands, 1)]
            outputs = [run.result() or "" for run in runs]
        draws, import_seconds = zip(*(driver.read(folder, chain) for chain in job.chain_ids), strict=True)
    # The program carries on after a module that it cannot load, or a monitor that it cannot set.
    if "Loading module" in _complaints(outputs[0]):
        raise failure("JAGS lacks a module", _complaints(outputs[0]))
    values = {}
    for name in job.monitors:
        if name not in draws[0]:
            raise failure(f"JAGS returned no draws of {name}", _complaints(outputs[0]))
        array = np.stack([chain[name] for chain in draws])
        values[name] = array.reshape(array.shape[:2]) if array[0, 0].size == 1 else array
    return Chains(
        values,
        stats={},
        compile_seconds=0.0,
        sample_seconds=cpu_seconds() - start - sum(import_seconds),
        versions={"jags": _version(outputs[0]), **driver.versions()},
        adapted=not any("Adaptation incomplete" in output for output in outputs),
    )


def _version(output: str) -> str:
    banner = re.search(r"Welcome to JAGS (\S+)", output)
    return banner[1] if banner else "unknown"


def _complaints(output: str) -> str:
    return CHATTER.sub("", output)
