"""What each engine declines to sample, and which back end to use instead."""

from __future__ import annotations

from dataclasses import replace

from fishmodel.choices import ENGINES
from fishmodel.dsl.syntax import dotted
from fishmodel.errors import InputError
from fishmodel.model import Model
from fishmodel.plan import Explicit, Plan, make_plan

MAX_SAMPLED_NODES = 6_000  # Stan's field needs every eigenvalue of the mesh, which takes a dense decomposition


def refusal(plan: Plan, engine: str) -> InputError | None:
    fields = [block for block in plan.model.blocks if block.kind == "field"]
    if not (fields and isinstance(plan, Explicit)):
        return None
    name, nodes = dotted(fields[0].name), fields[0].inner.size
    if engine == "jags":
        cause = f"JAGS would take days to sample the field {name}, which is not integrated out because {plan.reason}"
        return InputError(cause, "use --backend stan, or --backend laplace")
    if nodes > MAX_SAMPLED_NODES:
        cause = f"Stan samples a field on at most {MAX_SAMPLED_NODES:,} nodes, and {name} has {nodes:,}"
        return InputError(f"{cause}; it is not integrated out because {plan.reason}", "use --backend laplace")
    return None


def supported_plan(model: Model) -> Plan:
    plan = make_plan(model, model.spec.fit.form)
    if error := refusal(plan, model.spec.fit.backend):
        raise error
    if isinstance(plan, Explicit) and model.spec.fit.backend == "jags":
        # Its block sampler does best on the model as it is written, but is exact only for Gaussian responses.
        return replace(plan, fast=False, sheared=plan.fast and not model.gaussian and bool(model.coefficients))
    return plan


def engine_plan(model: Model) -> Plan | None:
    """None for a built-in back end, which runs no program and has none of an engine's limits."""
    return supported_plan(model) if model.spec.fit.backend in ENGINES else None
