"""Joining the fits of a model's independent parts.

Importance sampling weakens quickly as parameters are added, so a delta model's parts, or species, go apart.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fishmodel.arrays import Floats, Ints
from fishmodel.backends.draws import Draws, choose_kept
from fishmodel.backends.run import Run
from fishmodel.backends.verdict import Verdict
from fishmodel.dsl.spec import Name
from fishmodel.model import Model


def _order(draws: Draws, size: int, kept: Ints) -> Ints:
    """`size` of the draws, with the first of those that have latent values at the places `kept`."""
    order, whole = np.empty(size, int), draws.kept[: len(kept)]
    order[kept] = whole
    order[np.setdiff1d(np.arange(size), kept)] = np.setdiff1d(np.arange(len(draws)), whole)[: size - len(kept)]
    return order


def _joined_draws(model: Model, runs: list[Run]) -> Draws:
    """Each part's draws are in random order, so any pairing of them is a joint draw."""
    size = min(len(run.draws) for run in runs)
    kept = choose_kept(1, size, model.size, min(len(run.draws.kept) for run in runs))
    head = len(model.coefficients)
    theta: dict[Name, Floats] = {}
    coefficients, effects = np.empty((size, head)), np.empty((len(kept), model.size - head), np.float32)
    for run in runs:
        order, own_head = _order(run.draws, size, kept), len(run.model.coefficients)
        theta |= {name: values[order] for name, values in run.draws.theta.items()}
        places = np.concatenate([np.zeros(0, int), *(np.r_[model.slices[block]] for block in run.model.blocks)])
        coefficients[:, places[:own_head]] = run.draws.coefficients[order]
        effects[:, places[own_head:] - head] = run.draws.effects[: len(kept)]
    return Draws(1, theta, coefficients, kept, effects)


def joined(model: Model, runs: list[Run]) -> Run:
    """The verdict's evidence, and each diagnostic, is the worst part's."""
    draws, first = _joined_draws(model, runs), runs[0]
    names = (name for run in runs for name in run.model.reported(run.draws.theta, run.draws.coefficients))
    places = {name: place for place, name in enumerate(names)}
    order = [places[name] for name in model.reported(draws.theta, draws.coefficients)]
    convergence = {
        name: np.minimum(np.concatenate([run.convergence[name] for run in runs])[order], len(draws))
        for name in first.convergence
    }
    diagnostics = {
        name: (min if name == "importance_ess" else max)(
            run.diagnostics[name] for run in runs if name in run.diagnostics
        )
        for name in dict.fromkeys(name for run in runs for name in run.diagnostics)
    }
    worst = min(runs, key=lambda run: (run.verdict.ok, run.diagnostics["importance_ess"]))
    evidence = f"It has {len(runs)} independent parts, and this is of the least exact. {worst.verdict.evidence}"
    return Run(
        replace(model, spec=min(runs, key=lambda run: len(run.draws)).model.spec),
        draws,
        convergence,
        Verdict(evidence, tuple(fault for run in runs for fault in run.verdict.faults)),
        tuple(f"{', '.join(r.name for r in run.model.responses)}: {line}" for run in runs for line in run.method),
        {name: sum(run.cpu_seconds[name] for run in runs) for name in first.cpu_seconds},
        approximate=any(run.approximate for run in runs),
        diagnostics=diagnostics,
    )
