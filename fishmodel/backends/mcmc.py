"""Fitting on Stan or JAGS: pilot, chains, completion and verdict, with further tries where the remedy is plain."""

from __future__ import annotations

from dataclasses import asdict, replace

import numpy as np

from fishmodel.backends.completion import check_table, complete
from fishmodel.backends.draws import Draws, choose_kept
from fishmodel.backends.engines import Chains, run_jags, run_stan
from fishmodel.backends.engines.processes import cpu_seconds
from fishmodel.backends.mixing import Mixing
from fishmodel.backends.pilot import Pilot, run_pilot
from fishmodel.backends.program import Program
from fishmodel.backends.run import Resources, Run
from fishmodel.backends.settings import Settings, choose_settings
from fishmodel.backends.support import supported_plan
from fishmodel.model import Model
from fishmodel.plan import Collapsed, Explicit

ENGINES = {"stan": run_stan, "jags": run_jags}
TRIES = 3


def _chains(program: Program, pilot: Pilot, settings: Settings, resources: Resources) -> tuple[Chains, float]:
    """With the CPU seconds that preparing their data took."""
    if isinstance(program.plan, Collapsed) and not program.plan.model.free:
        return Chains({}, {}, 0.0, 0.0, {}, adapted=True), 0.0
    start = cpu_seconds()
    job = program.job(pilot, settings)
    preparing = cpu_seconds() - start
    return ENGINES[program.engine](job, progress=resources.progress, cores=resources.cores), preparing


def _draws(program: Program, pilot: Pilot, settings: Settings, chains: Chains) -> Draws:
    model, total = program.plan.model, settings.chains * settings.draws
    theta = pilot.marginal.coordinates.complete(program.read_parameters(chains, total))
    if isinstance(program.plan, Collapsed):
        rng = np.random.default_rng([settings.seed, 2])
        return replace(complete(pilot.marginal, pilot.tabulated, theta, settings.chains, rng), stats=chains.stats)
    latent, size = program.read_latent(chains, total), len(model.coefficients)
    kept = choose_kept(settings.chains, settings.draws, model.size)
    effects = latent[kept, size:].astype(np.float32)
    return Draws(settings.chains, theta, latent[:, :size].copy(), kept, effects, chains.stats)


def sample(model: Model, resources: Resources) -> Run:
    asked = model.spec.fit
    plan = supported_plan(model)
    program, settings = Program.of(plan, asked.backend), choose_settings(plan, asked)
    seconds, strictness, pilot = {"compile": 0.0, "sample": 0.0}, 1.0, None
    for tried in range(1, TRIES + 1):
        start = cpu_seconds()
        with resources.working("Making a pilot fit"):
            pilot = pilot or run_pilot(plan, strictness)
        piloting = cpu_seconds() - start
        chains, preparing = _chains(program, pilot, settings, resources)
        start = cpu_seconds()
        draws = _draws(program, pilot, settings, chains)
        error, faults = check_table(pilot.marginal, pilot.tabulated, draws.theta) if pilot.tabulated else (None, [])
        seconds["compile"] += chains.compile_seconds
        seconds["sample"] += piloting + preparing + chains.sample_seconds + cpu_seconds() - start
        mixing = Mixing.of(model, draws, isinstance(plan, Explicit))
        verdict, better = mixing.verdict(settings, asked).adding(faults), mixing.remedy(settings, asked)
        if tried == TRIES or not (better or faults):
            break
        resources.say(f"Sampling again, more thoroughly, because {verdict.faults[0].cause}")
        settings = better or settings
        if faults:
            strictness, pilot = 1.5 * strictness, None
    used = replace(model, spec=replace(model.spec, fit=replace(asked, **asdict(settings))))
    diagnostics = mixing.diagnostics | {"tries": tried} | ({} if error is None else {"table_error": error})
    method = tuple(plan.describe())
    return Run(
        used, draws, mixing.convergence, verdict, method, seconds, program.code, chains.versions, False, diagnostics
    )
