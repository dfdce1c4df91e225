"""Sampling with Stan, through cmdstanpy."""

from __future__ import annotations

import importlib.metadata
import re
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fishmodel.arrays import Floats
from fishmodel.backends.engines.cmdstan import compile_program, require_cmdstan
from fishmodel.backends.engines.job import Chains, Job
from fishmodel.backends.engines.processes import ChainPool, chain_pool, cpu_seconds, failure, usable_cores
from fishmodel.backends.engines.stan_files import SIGNIFICANT_FIGURES, write_inputs
from fishmodel.errors import EngineError

if TYPE_CHECKING:
    from cmdstanpy import CmdStanMCMC, CmdStanModel

STATS = {
    "diverging": "divergent__",
    "tree_depth": "treedepth__",
    "n_steps": "n_leapfrog__",
    "step_size": "stepsize__",
    "energy": "energy__",
    "lp": "lp__",
    "acceptance_rate": "accept_stat__",
}


def stan_model(code: str) -> CmdStanModel:
    from cmdstanpy import CmdStanModel

    return CmdStanModel(exe_file=compile_program(require_cmdstan(), code)[0])


def run_stan(job: Job, *, progress: bool, cores: int | None = None) -> Chains:
    import cmdstanpy

    cmdstan = require_cmdstan()
    program, compile_seconds = compile_program(cmdstan, job.code)
    start = cpu_seconds()
    with tempfile.TemporaryDirectory(prefix="fishmodel-") as scratch, cmdstanpy.disable_logging():
        folder = Path(scratch)
        data, inits = write_inputs(job, folder)
        with chain_pool("Stan", job.chain_ids, progress=progress, fraction=_fraction, excerpt=_complaints) as pool:
            try:
                fit = _pooled_model(program, pool).sample(
                    data=folder / data,
                    inits=[str(folder / name) for name in inits],
                    chains=len(inits),
                    parallel_chains=min(len(inits), usable_cores(cores)),
                    force_one_process_per_chain=True,
                    seed=job.seed,
                    iter_warmup=job.warmup,
                    iter_sampling=job.iterations,
                    thin=job.thin,
                    sig_figs=SIGNIFICANT_FIGURES,
                    refresh=max((job.warmup + job.iterations) // 50, 1),
                    output_dir=folder,
                    show_progress=False,
                    **{"adapt_engaged": job.warmup > 0, **job.stan},
                )
            except (RuntimeError, ValueError) as error:
                raise failure("Stan could not sample", str(error)) from error
        values, stats = _read(fit, job)
    versions = {"cmdstan": cmdstan.version, "cmdstanpy": importlib.metadata.version("cmdstanpy")}
    return Chains(values, stats, compile_seconds, cpu_seconds() - start, versions, adapted=True)


def _pooled_model(program: Path, pool: ChainPool) -> CmdStanModel:
    from cmdstanpy import CmdStanModel

    class PooledModel(CmdStanModel):
        """Starts its chains in the pool: cmdstanpy's own go on starting after an interrupt, and cannot be stopped."""

        def _run_cmdstan(self, runset: Any, idx: int, *_: Any, **__: Any) -> None:
            output = pool.run(idx + 1, runset.cmd(idx))
            if output is not None:
                Path(runset.stdout_files[idx]).write_text(output)
                runset._set_retcode(idx, 0)

    return PooledModel(exe_file=program)


def _read(fit: CmdStanMCMC, job: Job) -> tuple[dict[str, Floats], dict[str, Floats]]:
    table = fit.draws().swapaxes(0, 1)  # (chain, draw, column)
    values = {}
    for name in job.monitors:
        if variable := fit.metadata.stan_vars.get(name):
            values[name] = np.ascontiguousarray(variable.extract_reshape(table))
        elif re.search(rf"\b{re.escape(name)}\b", job.code):  # an empty array has no columns
            values[name] = np.empty((*table.shape[:2], 0))
        else:
            raise EngineError(f"the Stan program has no variable {name}")
    columns = fit.column_names
    stats = {name: table[..., columns.index(column)].copy() for name, column in STATS.items() if column in columns}
    return values, stats


def _fraction(output: str) -> float:
    reports = re.findall(r"Iteration: +(\d+) / (\d+) ", output)
    return int(reports[-1][0]) / int(reports[-1][1]) if reports else 0.0


def _complaints(output: str) -> str:
    """What follows the echo of CmdStan's arguments, without the progress reports."""
    return re.sub(r"(?s:\A.*\nnum_threads = [^\n]*)|Iteration: .*", "", output)
