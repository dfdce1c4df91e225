"""Fitting many specs, or one for each stock, and taking up where an earlier run stopped."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from fishmodel.api.batches.folders import FITS, SUMMARY, claim, folder_name, named
from fishmodel.api.batches.outcomes import Batch, Outcome
from fishmodel.api.batches.parcels import Files, Parcel, fit_parcel, is_current, mesh_files, unpack
from fishmodel.api.batches.workers import Failure, Workers
from fishmodel.api.inputs import SpecLike, as_spec
from fishmodel.api.runs import shows_progress
from fishmodel.errors import InputError, Problems
from fishmodel.results.folder import check_target, read_record
from fishmodel.results.output import PathLike
from fishmodel.tables import Source, load, split
from fishmodel.text import announce


def fit_many(
    specs: SpecLike | Iterable[SpecLike] | Mapping[str, SpecLike],
    data: Source | None = None,
    *,
    by: str | Sequence[str] | None = None,
    output: PathLike | None = None,
    cores: int | None = None,
    scheduler: str | Executor | None = None,
    refit: bool = False,
    progress: bool | None = None,
    **settings: object,
) -> Batch:
    """Fits each spec, or with `by` each spec to each stock, and saves the fits and their combined tables in `output`.

    A fit that fails does not stop the others. One whose spec, rows, mesh and settings are unchanged since an earlier
    run is kept, unless `refit` is set. `scheduler` is a Dask scheduler's address, or any `concurrent.futures` executor.
    """
    columns, by_name = tuple(dict.fromkeys([by] if isinstance(by, str) else by or ())), named(specs)
    root = Path(output) if output is not None else _default_folder(list(by_name), columns)
    workers, jobs = Workers(cores, scheduler), _jobs(by_name, data, columns, root, settings)
    claim(root, "fits", (SUMMARY, FITS))
    fingerprints = {place: parcel.fingerprint() for place, (_, parcel) in enumerate(jobs) if parcel}
    outcomes, waiting = [outcome for outcome, _ in jobs], {}
    for place, (outcome, parcel) in enumerate(jobs):
        if parcel and not refit and is_current(outcome.folder, fingerprints[place]):
            outcomes[place] = replace(outcome, reused=True, record=read_record(outcome.folder) or {})
        elif parcel:
            try:
                check_target(outcome.folder)
                waiting[place] = parcel
            except InputError as error:
                outcomes[place] = replace(outcome, failure=Failure.of(error))
    with closing(workers.run(fit_parcel, waiting)) as results:
        for done, (place, result) in enumerate(results, len(jobs) - len(waiting) + 1):
            outcomes[place] = outcome = _saved(outcomes[place], result, fingerprints[place])
            if shows_progress(progress):
                announce(f"[{done}/{len(jobs)}] {outcome.name}: {outcome.status}")
    batch = Batch(root, columns, tuple(outcomes))
    batch.save()
    return batch


def _default_folder(names: list[str], by: tuple[str, ...]) -> Path:
    prefix = names if len(names) == 1 else []
    return Path("fits", folder_name(("-".join([*prefix, "by", *by]),))) if by else Path("fits")


def _jobs(
    specs: dict[str, SpecLike], data: Source | None, by: tuple[str, ...], root: Path, settings: Mapping[str, object]
) -> list[tuple[Outcome, Parcel | None]]:
    """A spec that cannot be read is one failed job. If none can be, that is an error."""
    jobs: list[tuple[Outcome, Parcel | None]] = []
    problems = Problems()
    for name, given in specs.items():
        home = root if by and len(specs) == 1 else root / folder_name((name,))
        try:
            spec = as_spec(given, **settings)
            mesh, parts = mesh_files(spec), split(load(spec.data, data), by)
        except InputError as error:
            problems.found += error.problems
            jobs.append((Outcome(name, (), home, Failure.of(error)), None))
        else:
            for labels, table in parts.items():
                jobs.append(
                    (Outcome(name, labels, home / folder_name(labels) if by else home), Parcel(spec, table, mesh))
                )
    if not any(parcel for _, parcel in jobs):
        problems.raise_any()
    return jobs


def _saved(outcome: Outcome, result: Files | Failure, fingerprint: str) -> Outcome:
    if isinstance(result, Failure):
        return replace(outcome, failure=result)
    try:
        unpack(result, outcome.folder, fingerprint)
    except InputError as error:
        return replace(outcome, failure=Failure.of(error))
    return replace(outcome, record=read_record(outcome.folder) or {})
