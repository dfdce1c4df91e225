"""A fit from start to finish."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fishmodel.backends.engines.processes import cpu_seconds
from fishmodel.backends.laplace.correction import Correction
from fishmodel.backends.laplace.effort import CHEAP, Effort
from fishmodel.backends.laplace.integration import Integration, by_table, directly
from fishmodel.backends.laplace.judgement import Judgement
from fishmodel.backends.laplace.modes import find_modes
from fishmodel.backends.laplace.parts import joined
from fishmodel.backends.run import Resources, Run
from fishmodel.model import Model
from fishmodel.model.model import independent_parts
from fishmodel.numerics.importance import Mixture
from fishmodel.numerics.marginal import Marginal
from fishmodel.plan import Collapsed, make_plan
from fishmodel.text import counted


def _method(model: Model, integration: Integration, corrected: bool) -> tuple[str, ...]:
    how = "exactly" if model.gaussian else "by Laplace's method" + ", corrected to the next order" * corrected
    through = "a table of the field" if integration.table_error is not None else "one sparse factorisation"
    lines = [f"integrate out {counted(model.size, 'latent value')} {how}, through {through}"] * bool(model.size)
    sampled = f"importance sample {counted(len(model.free), 'parameter')}, at {len(integration.sample.points):,} points"
    return (*lines, *[sampled] * bool(model.free))


def sample(model: Model, resources: Resources) -> Run:
    rng, parts = np.random.default_rng(model.spec.fit.seed), independent_parts(model)
    with resources.working("Fitting"):
        runs = [_sample_whole(part, rng) for part in (parts if len(parts) > 1 else [model])]
    return runs[0] if len(runs) == 1 else joined(model, runs)


def _sample_whole(model: Model, rng: np.random.Generator) -> Run:
    start, asked = cpu_seconds(), model.spec.fit
    marginal, plan = Marginal(model), make_plan(model) if model.space else None
    tabulable = isinstance(plan, Collapsed) and bool(plan.tables and model.free)
    effort = Effort.of(marginal, asked, tabulable)
    modes = find_modes(marginal, effort, rng)
    normals = [mode.normal for mode in modes]
    correction = Correction.of(marginal, normals[0], rng) if model.size and not model.gaussian else None
    corrected = correction is not None and correction.usable and len(modes) == 1  # it is measured about one mode
    if tabulable and isinstance(plan, Collapsed) and len(modes) == 1 and effort.cost > CHEAP:
        integration = by_table(marginal, plan, normals[0], effort, rng)
    elif correction and corrected:
        integration = directly(marginal, Mixture.around(correction.moved), correction, effort, rng)
    else:
        integration = directly(marginal, Mixture.around(*normals), None, effort, rng)
    judgement = Judgement(model, effort, modes, correction, corrected, integration)
    used = replace(asked, chains=effort.settings.chains, draws=effort.settings.draws, seed=effort.settings.seed)
    return Run(
        replace(model, spec=replace(model.spec, fit=used)),
        integration.draws,
        judgement.convergence,
        judgement.verdict,
        _method(model, integration, corrected),
        {"compile": 0.0, "sample": cpu_seconds() - start},
        approximate=correction is not None,
        diagnostics=judgement.diagnostics,
    )
