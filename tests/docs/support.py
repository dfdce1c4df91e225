"""The table of docs/limits.md: what each back end does with each kind of model."""

import numpy as np

from fishmodel.backends.support import refusal
from fishmodel.plan import Collapsed, make_plan
from tests.models import every_family
from tests.models.random_models import model_of

FIELD = "matern(east, north)"
MODELS = {
    "Gaussian, with group effects, processes and smooths": ("gaussian", "s(x) + (1 | g) + ar1(t | g)", "fast"),
    "Gaussian, with two large crossed factors": ("gaussian", "(1 | many) + (1 | more)", "fast"),
    "Gaussian, with a field, or independent yearly ones": ("gaussian", f"(1 | g) + {FIELD}", "fast"),
    "Gaussian, with two fields": ("gaussian", f"{FIELD} + matern(east, north, time=t)", "fast"),
    "Gaussian, with an autoregressive field": ("gaussian", "matern(east, north, time=t, process=ar1)", "fast"),
    "Other families, with no field": ("poisson", "(1 | g) + ar1(t)", "fast"),
    "Other families, with a field": ("poisson", FIELD, "fast"),
    "The plain form, with no field": ("gaussian", "(1 | g)", "plain"),
    "The plain form, with a field": ("gaussian", FIELD, "plain"),
}


def table():
    rows, rng = every_family.simulated(400), np.random.default_rng(0)
    rows = rows.assign(t=rows.index % 5, many=rows.index % 200, more=rows.index // 2)
    rows["east"], rows["north"] = rng.uniform(0, 9, (2, 400))
    lines = ["| Model | `stan` | `jags` | `laplace` |", "|---|---|---|---|"]
    for name, (family, terms, form) in MODELS.items():
        responses = {"y": {"formula": f"{family} ~ {terms}", "family": family}}
        model = model_of({"responses": responses, "space": {"crs": "none", "mesh": {"max_edge": "4"}}}, rows)
        plan = make_plan(model, form)
        done = "Integrated" if isinstance(plan, Collapsed) else "Sampled"
        engines = ["Refused" if refusal(plan, engine) else done for engine in ("stan", "jags")]
        lines.append(f"| {name} | {' | '.join(engines)} | Integrated{'' if model.gaussian else ', approximately'} |")
    return "\n".join(lines)


if __name__ == "__main__":
    print(table())
