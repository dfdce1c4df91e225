"""What single fits and batches share."""

from __future__ import annotations

import sys
from dataclasses import replace

from numpy.linalg import LinAlgError

from fishmodel.backends.degeneracy import refuse_exact_fits, vanished_noise
from fishmodel.backends.fitting import run_model
from fishmodel.backends.run import Resources, Run
from fishmodel.errors import FishmodelError
from fishmodel.model import Model
from fishmodel.model.doubts import doubts


def shows_progress(asked: bool | None) -> bool:
    return sys.stderr.isatty() if asked is None else asked


def fit_model(model: Model, resources: Resources) -> Run:
    """What `check` would warn of stays with the fit, as notes."""
    refuse_exact_fits(model)
    try:
        notes, run = doubts(model), run_model(model, resources)
    except LinAlgError as error:
        fix = "run `check` for doubtful terms, and give the sds proper priors on the data's scale"
        raise FishmodelError(f"the posterior is too near singular to compute ({error})\n  fix: {fix}") from error
    return replace(run, verdict=run.verdict.adding(vanished_noise(run.model, run.draws), notes))
