"""Plan -> program text."""

from __future__ import annotations

from functools import cache
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from fishmodel.dsl.syntax import dotted
from fishmodel.model.describe import equations
from fishmodel.model.keys import Chain
from fishmodel.plan import Collapsed, Explicit, Plan
from fishmodel.templates.folding import folded
from fishmodel.templates.names import Names
from fishmodel.templates.priors import PriorText


def _one_line(text: object) -> str:
    """Users' text stays inside its comment."""
    return "".join(character if character.isprintable() else " " for character in str(text))


@cache
def environment() -> Environment:
    """For programs, and for the report, whose text it escapes."""
    jinja = Environment(
        loader=PackageLoader("fishmodel"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        autoescape=select_autoescape(["html"]),
    )
    jinja.filters |= {
        "comment": _one_line,
        "folded": folded,
        "dotted": dotted,
        "named": lambda owner, names: names(owner),
    }
    return jinja


def _has_functions(family: str) -> bool:
    """A family that Stan lacks has a file of its name."""
    return (Path(__file__).parent / "stan" / "functions" / f"{family}.stan").is_file()


def _stan_functions(plan: Plan) -> list[str]:
    """The files of functions that the program calls."""
    model = plan.model
    needs = {
        "bend": plan.fast and bool(model.free),
        "covariance": any(block.correlated for block in model.blocks),
    }
    needs |= {each.family.name: _has_functions(each.family.name) for each in model.responses}
    if isinstance(plan, Collapsed):
        needs |= {
            "filter": any(stage.kind == "filter" for stage in plan.stages),
            "table": bool(plan.tables),
            "chain_precision": any(isinstance(block.outer, Chain) for block in plan.dense),
            "local": bool(plan.local),
            "global": bool(plan.dense),
        }
    else:
        rescaled = {block.kind for block in model.blocks if plan.is_rescaled(block)}
        needs |= {
            "rescale": bool(rescaled - {"coef", "process"}),
            "rescale_effects": "group" in rescaled and needs["covariance"],
            "rescale_chain": "process" in rescaled,
            "rescale_modes": "field" in rescaled,
            "spde": any(block.kind == "field" and not plan.is_rescaled(block) for block in model.blocks),
        }
    return [name for name, needed in needs.items() if needed]


def render(plan: Plan, engine: str, names: Names) -> str:
    template = f"{engine}/{'explicit' if isinstance(plan, Explicit) else 'collapsed'}.j2"
    return (
        environment()
        .get_template(template)
        .render(
            plan=plan,
            model=plan.model,
            n=names,
            equations=equations(plan.model),
            priors=[PriorText(parameter, names) for parameter in plan.model.free],
            constants=[parameter for parameter in plan.model.parameters if parameter.fixed],
            functions=_stan_functions(plan),
        )
    )
