"""Fitting one spec."""

from __future__ import annotations

import sys

from fishmodel.api.inputs import SpecLike, as_model, name_of
from fishmodel.backends.fitting import run_model
from fishmodel.backends.run import Resources
from fishmodel.results.fit import Fit
from fishmodel.results.folder import check_target
from fishmodel.results.output import PathLike
from fishmodel.tables import Source


def fit(
    spec: SpecLike,
    data: Source | None = None,
    *,
    output: PathLike | None = None,
    cores: int | None = None,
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
    run = run_model(model, Resources(sys.stderr.isatty() if progress is None else progress, cores))
    found = Fit(run, name_of(model.spec))
    return found if output is None else found.save(output)
