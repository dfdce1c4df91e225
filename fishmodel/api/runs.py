"""What single fits and batches share."""

from __future__ import annotations

import sys
from dataclasses import replace

from fishmodel.backends.fitting import run_model
from fishmodel.backends.run import Resources, Run
from fishmodel.model import Model
from fishmodel.model.doubts import doubts


def shows_progress(asked: bool | None) -> bool:
    return sys.stderr.isatty() if asked is None else asked


def fit_model(model: Model, resources: Resources) -> Run:
    """What `check` would warn of stays with the fit, as notes."""
    notes, run = doubts(model), run_model(model, resources)
    return replace(run, verdict=run.verdict.adding(notes=notes))
