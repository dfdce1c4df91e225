"""Fitting a model on any back end, and the checks that every fit gets."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from fishmodel.backends import laplace, mcmc
from fishmodel.backends.run import Resources, Run
from fishmodel.backends.settings import seeded
from fishmodel.backends.support import engine_plan
from fishmodel.backends.verdict import prior_notes
from fishmodel.errors import FishmodelError, InputError, Problem
from fishmodel.model import Model, build_model
from fishmodel.model.factors import Spde
from fishmodel.numerics import arviz
from fishmodel.plan import Explicit
from fishmodel.spatial import MeshFault, assess_mesh, build_mesh

Backend = Callable[[Model, Resources], Run]

BACKENDS: dict[str, Backend] = {
    "stan": mcmc.sample,
    "jags": mcmc.sample,
    "laplace": laplace.sample,
}
REFINEMENTS = 2


def _ranges(run: Run) -> tuple[float, float]:
    """The shortest and the longest of the fields' median ranges.

    A field too faint to show its range has a vague one, and a mesh is not made fine for the sake of its short end.
    """
    fields = [block.inner for block in run.model.blocks if isinstance(block.inner, Spde)]
    medians, uppers = np.quantile([run.draws.theta[field.range.name] for field in fields], [0.5, 0.9], axis=1)
    short = float(np.maximum(medians, uppers / 3).min())
    return short, max(short, float(medians.max()))


def _mesh_fault(run: Run) -> MeshFault | None:
    model, space = run.model, run.model.space
    precise = model.spec.space.mesh is None and model.gaussian
    return assess_mesh(space.mesh, space.sites, _ranges(run), precise=precise) if space else None


def _refined(model: Model, ranges: tuple[float, float]) -> Model | None:
    """The model on an automatic mesh that suits these ranges, unless that would be past a limit."""
    assert model.space is not None
    with suppress(InputError):
        geometry = model.space.projection, build_mesh(model.space.sites, None, ranges)
        engine_plan(finer := build_model(model.spec, model.table, geometry))
        return finer
    return None


def _counting(earlier: Run | None, run: Run) -> Run:
    spent = earlier.cpu_seconds if earlier else {}
    return replace(run, cpu_seconds={name: spent.get(name, 0) + more for name, more in run.cpu_seconds.items()})


def _refining(backend: Backend, model: Model, resources: Resources) -> Run:
    run = backend(model, resources)
    for _ in range(REFINEMENTS if model.spec.space.mesh is None else 0):
        if not ((fault := _mesh_fault(run)) and (finer := _refined(model, _ranges(run)))):
            break
        resources.say(f"Fitting again on a new mesh, because {fault.cause}")
        run = _counting(run, backend(finer, resources))
    return run


def _trial(model: Model, resources: Resources) -> Run | None:
    """Sampling a field is slow, so an automatic mesh is first settled by the built-in back end."""
    if model.space and model.spec.space.mesh is None and isinstance(engine_plan(model), Explicit):
        quick = replace(model.spec.fit, chains=None, draws=None)
        with suppress(FishmodelError):
            return _refining(laplace.sample, replace(model, spec=replace(model.spec, fit=quick)), resources)
    return None


def run_model(model: Model, resources: Resources) -> Run:
    arviz.load()  # with SciPy's larger parts, before any clock starts
    model = replace(model, spec=replace(model.spec, fit=seeded(model.spec.fit)))
    with threadpool_limits(1):  # the matrices are small or sparse, and a seed must not depend on the cores
        if trial := _trial(model, resources):
            model = replace(trial.model, spec=model.spec)
        run = _counting(trial, _refining(BACKENDS[model.spec.fit.backend], model, resources))
    verdict = run.verdict.adding(notes=prior_notes(run.model, run.draws))
    if fault := _mesh_fault(run):
        problem = Problem(fault.cause, f"under space, set {fault.settings}")
        verdict = verdict.adding(faults=[problem]) if fault.severe else verdict.adding(notes=[problem])
    return replace(run, verdict=verdict)
