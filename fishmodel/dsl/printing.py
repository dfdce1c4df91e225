"""A Spec's formulas, families and priors as canonical source text."""

from __future__ import annotations

from fishmodel.dsl.families import LINKS
from fishmodel.dsl.quoting import quote_name
from fishmodel.dsl.spec import (
    FamilySpec,
    FieldTerm,
    Formula,
    GroupTerm,
    Interaction,
    PriorSpec,
    ProcessTerm,
    SmoothTerm,
    Term,
)
from fishmodel.dsl.syntax import Expr, number_text
from fishmodel.dsl.terms import default_name


def interaction_text(interaction: Interaction) -> str:
    return ":".join(map(str, interaction.variables)) or "1"


def _effects_text(effects: tuple[Interaction, ...]) -> str:
    return " + ".join([*([] if Interaction(()) in effects else ["0"]), *map(interaction_text, effects)])


def _arguments(*positional: object, **options: object) -> str:
    named = [f"{name}={value}" for name, value in options.items() if value is not None]
    return ", ".join([*map(str, positional), *named])


def _by_text(by: tuple[Expr, ...]) -> str:
    return ":".join(map(str, by))


def term_text(term: Term) -> str:
    name = None if term.name == default_name(term) else quote_name(term.name)
    match term:
        case GroupTerm():
            bar = f"|{quote_name(term.block)}|" if term.block else "|" if term.correlated else "||"
            inside = f"{_effects_text(term.effects)} {bar} {_by_text(term.by)}"
            return f"({_arguments(inside, sum_to_zero='true' if term.sum_to_zero else None, name=name)})"
        case ProcessTerm():
            return process_text(term, name)
        case FieldTerm():
            process, shared = term.process if term.time else None, term.range and quote_name(term.range)
            return f"matern({_arguments(term.x, term.y, time=term.time, process=process, range=shared, name=name)})"
        case SmoothTerm():
            return f"s({_arguments(term.x, k=term.k, name=name)})"


def process_text(term: ProcessTerm, name: str | None = None) -> str:
    inside = f"{term.time} | {_by_text(term.by)}" if term.by else term.time
    start = None if term.start is None else number_text(term.start)
    step = None if term.step == 1 else number_text(term.step)
    return f"{term.kind}({_arguments(inside, start=start, step=step, name=name)})"


def formula_text(formula: Formula) -> str:
    parts = [_effects_text(formula.fixed), *(f"offset({x})" for x in formula.offsets), *map(term_text, formula.terms)]
    return f"{formula.left} ~ {' + '.join(parts)}"


def family_text(family: FamilySpec) -> str:
    link = None if family.link == LINKS[family.name][0] else family.link
    inside = _arguments(trials=family.trials, se=family.se, link=link)
    return f"{family.name}({inside})" if inside else family.name


def prior_text(prior: PriorSpec) -> str:
    numbers = [number_text(value) for value in prior.arguments]
    text = f"{prior.distribution}({', '.join(numbers)})" if numbers else prior.distribution
    if prior.distribution.startswith("pc_"):
        text = f"pc({prior.distribution.removeprefix('pc_')}={numbers[0]}, prob={numbers[1]})"
    return text if prior.scale == "sd" else f"{prior.scale}({text})"
