"""A fit from start to finish."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fishmodel.backends.completion import complete
from fishmodel.backends.engines.processes import cpu_seconds
from fishmodel.backends.run import Resources, Run
from fishmodel.backends.settings import Settings
from fishmodel.backends.verdict import Verdict
from fishmodel.errors import Problem
from fishmodel.model import Model
from fishmodel.numerics.importance import Mixture, Sampler
from fishmodel.numerics.marginal import Marginal
from fishmodel.numerics.mode import find_mode
from fishmodel.plan import Collapsed, make_plan
from fishmodel.plan.tabulated import tabulate


def sample(model: Model, resources: Resources) -> Run:
    start, asked = cpu_seconds(), model.spec.fit
    settings = Settings(draws=1000 if model.gaussian else 250).given(asked)
    rng = np.random.default_rng(settings.seed)
    marginal, plan, tabulated = Marginal(model), make_plan(model, "fast"), None
    mode = find_mode(marginal.log_posterior, marginal.coordinates.start, marginal.coordinates.units)
    if isinstance(plan, Collapsed) and plan.tables:
        tabulated, found = tabulate(plan, mode)
    else:
        budget = (512, 1500, 8192) if model.gaussian else (128, 200, 1024)
        found = Sampler(marginal.log_posterior, Mixture.around(mode), rng).run(*budget)
    chosen = rng.permutation(found.resample(rng, settings.chains * settings.draws))
    draws = complete(marginal, tabulated, marginal.coordinates.constrain(found.points[chosen])[0], 1, rng)
    size, effective = len(model.reported(draws.theta, draws.coefficients)), found.effective_size
    convergence = {"ess_bulk": np.full(size, effective), "ess_tail": np.full(size, effective)}
    faults = (Problem("too few effective draws", "use --backend stan"),) if effective < 100 else ()
    return Run(
        replace(model, spec=replace(model.spec, fit=replace(asked, chains=settings.chains, draws=settings.draws))),
        draws,
        convergence | {"r_hat": np.full(size, np.nan)},
        Verdict(f"The importance sample's effective size is {effective:.0f}.", faults),
        ("importance sampling of the parameters",),
        {"compile": 0.0, "sample": cpu_seconds() - start},
        approximate=not model.gaussian,
    )
