"""Simulation-based calibration, as a batch of replicates."""

from __future__ import annotations

import json
from concurrent.futures import Executor
from contextlib import closing, suppress
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from fishmodel.api.batches.folders import claim, folder_name
from fishmodel.api.batches.parcels import Parcel, mesh_files
from fishmodel.api.batches.workers import Failure, Workers
from fishmodel.api.inputs import SpecLike, as_spec, name_of
from fishmodel.api.replicates import Trial, quantities, replicate
from fishmodel.api.runs import shows_progress
from fishmodel.backends.engines.cache import digest
from fishmodel.backends.support import engine_plan
from fishmodel.dsl.spec import FitSpec, Spec
from fishmodel.errors import InputError
from fishmodel.results.calibration import FILES, Calibration, Replicate
from fishmodel.results.output import PathLike, new_file
from fishmodel.results.prediction.simulation import draw_prior
from fishmodel.tables import Source, detached, load
from fishmodel.text import announce

MAX_REPLICATES = 10_000


def calibrate(
    spec: SpecLike,
    data: Source | None = None,
    *,
    replicates: int = 200,
    simulate_from: SpecLike | None = None,
    output: PathLike | None = None,
    cores: int | None = None,
    scheduler: str | Executor | None = None,
    refit: bool = False,
    progress: bool | None = None,
    **settings: object,
) -> Calibration:
    """Draws parameters from the priors and data from them, fits each data set, and tests the ranks of the truth.

    The table gives only the design: its rows and covariates, and the scale of any default prior. With `simulate_from`,
    the data come from that spec instead. Replicates that an earlier run finished are kept, unless `refit` is set.
    """
    if not 1 <= replicates <= MAX_REPLICATES:
        raise InputError(f"{replicates:,} replicates were asked for", f"ask for 1 to {MAX_REPLICATES:,}")
    fitted = source = _parcel(as_spec(spec, **settings), data)
    asked, names = fitted.spec.fit, [name_of(fitted.spec)]
    title = f"{names[0]} on {asked.backend}"
    if simulate_from is not None:
        source = _parcel(replace(as_spec(simulate_from), fit=FitSpec()), data)
        names, title = [*names, "from", name_of(source.spec)], f"{title}, fitted to data from {name_of(source.spec)}"
    _check(source, fitted)
    workers, fingerprint = Workers(cores, scheduler), digest(source.fingerprint(), fitted.fingerprint())
    folder = Path("calibration", folder_name(("-".join([*names, asked.backend]),))) if output is None else Path(output)
    claim(folder, "calibration", FILES)
    paths = {number: folder / "replicates" / f"{number}.json" for number in range(1, replicates + 1)}
    done = {number: kept for number, path in paths.items() if not refit and (kept := _read(path, fingerprint))}
    seed, failures = 1 if asked.seed is None else asked.seed, {}
    waiting = {number: Trial(source, fitted, seed, number) for number in paths if number not in done}
    with closing(workers.run(replicate, waiting)) as results:
        for number, result in results:
            if isinstance(result, Failure):
                failures[number] = result
            else:
                done[number] = result
                with new_file(paths[number]) as path:
                    path.write_text(json.dumps({"inputs": fingerprint, "result": asdict(result)}) + "\n", "utf-8")
            if shows_progress(progress) and (count := len(done) + len(failures)) % max(replicates // 20, 1) == 0:
                announce(f"[{count}/{replicates}] replicates" + f", {len(failures)} failed" * bool(failures))
    if not done:
        raise failures[1].error
    causes = {number: failures[number].cause for number in sorted(failures)}
    calibration = Calibration(title, folder, dict(sorted(done.items())), causes)
    calibration.save()
    return calibration


def _parcel(spec: Spec, data: Source | None) -> Parcel:
    return Parcel(spec, detached(load(spec.data, data)), mesh_files(spec))


def _check(source: Parcel, fitted: Parcel) -> None:
    """Raises what would make every replicate fail."""
    if not source.table.frame().equals(fitted.table.frame()):
        raise InputError("the two specs have different tables", "give both the same file and row filter")
    truth, model, rng = source.model(), fitted.model(), np.random.default_rng(0)
    engine_plan(model)
    ours = quantities(truth, *draw_prior(truth, rng, 1), truth)
    guesses = {each.name: np.full(1, each.guess) for each in model.parameters}
    if not ours.keys() & quantities(model, guesses, np.zeros((1, model.size)), truth).keys():
        raise InputError("there is no free parameter to rank", "give the two specs' responses and terms the same names")


def _read(path: Path, fingerprint: str) -> Replicate | None:
    with suppress(OSError, ValueError, KeyError, TypeError):
        stored = json.loads(path.read_text("utf-8"))
        return Replicate(**stored["result"]) if stored["inputs"] == fingerprint else None
    return None
