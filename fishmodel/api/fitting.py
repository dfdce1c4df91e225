"""Fitting one spec."""

from __future__ import annotations

import tempfile
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path

from fishmodel.api.batches.parcels import Parcel, fit_parcel, mesh_files, unpack
from fishmodel.api.batches.workers import Failure, Workers
from fishmodel.api.checking import slowness
from fishmodel.api.inputs import SpecLike, as_model, name_of
from fishmodel.api.runs import fit_model, shows_progress
from fishmodel.backends.run import Resources
from fishmodel.backends.support import engine_plan
from fishmodel.model import Model
from fishmodel.results.fit import Fit, load
from fishmodel.results.folder import check_target
from fishmodel.results.output import PathLike
from fishmodel.tables import Source, detached
from fishmodel.text import announce


def fit(
    spec: SpecLike,
    data: Source | None = None,
    *,
    output: PathLike | None = None,
    cores: int | None = None,
    scheduler: str | Executor | None = None,
    progress: bool | None = None,
    **settings: object,
) -> Fit:
    """Fits a spec to its own table, or to `data`, and saves it if an `output` folder is given.

    `settings` override the spec's `fit` section: backend, form, chains, warmup, draws, thin, seed and adapt_delta.
    A fit that is not to be trusted is still returned; see its `verdict`.
    """
    model = as_model(spec, data, **settings)
    if output is not None:
        check_target(output)
    if plan := engine_plan(model):
        for warning in slowness(plan):
            announce(warning.render("warning"))
    if scheduler:
        return _fit_elsewhere(model, Workers(cores, scheduler), output)
    found = Fit(fit_model(model, Resources(shows_progress(progress), cores)), name_of(model.spec))
    return found if output is None else found.save(output)


def _fit_elsewhere(model: Model, workers: Workers, output: PathLike | None) -> Fit:
    parcel = Parcel(model.spec, detached(model.table), mesh_files(model.spec))
    [(_, files)] = workers.run(fit_parcel, {None: parcel})
    if isinstance(files, Failure):
        raise files.error
    with tempfile.TemporaryDirectory(prefix="fishmodel-") as scratch:
        unpack(files, folder := Path(scratch, "fit") if output is None else Path(output), parcel.fingerprint())
        return replace(load(folder), name=name_of(model.spec), folder=None) if output is None else load(folder)
