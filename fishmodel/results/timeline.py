"""What a response's formula treats as time, and as a series."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from fishmodel.dsl.spec import FieldTerm, GroupTerm, Interaction, ProcessTerm
from fishmodel.dsl.syntax import Call, Expr, label
from fishmodel.model.observations import Observations
from fishmodel.model.processes import PROCESSES

TIME_NAME = re.compile(r"(.*_)?(t|time|year|yr|quarter|month|week|day|age)s?(_.*)?", re.IGNORECASE)
WRAPPERS = ("I", "center", "factor", "poly", "scale")


@dataclass(frozen=True)
class Timeline:
    time: Expr
    by: tuple[Expr, ...]
    step: float | None = None  # where the spec sets one
    uneven: bool = False


def timeline_of(observed: Observations) -> Timeline | None:
    return next(_candidates(observed), None)


def _candidates(observed: Observations) -> Iterator[Timeline]:
    """The clearest evidence first."""
    formula = observed.spec.formula
    for term in (observed.spec.errors, *formula.terms):
        if isinstance(term, ProcessTerm):
            yield Timeline(term.time, term.by, term.step, PROCESSES[term.kind].uneven)
    groups = [term for term in formula.terms if isinstance(term, GroupTerm)]
    for group in groups:
        for variable in _numeric(observed, (*group.effects, *formula.fixed)):
            if TIME_NAME.fullmatch(label(variable)):
                yield Timeline(variable, group.by)
    for group in groups:
        for variable in _numeric(observed, group.effects):
            yield Timeline(variable, group.by)
    for term in formula.terms:
        if isinstance(term, FieldTerm) and term.time is not None and not observed.table.is_text(term.time):
            yield Timeline(term.time, ())


def _numeric(observed: Observations, effects: tuple[Interaction, ...]) -> Iterator[Expr]:
    for effect in effects:
        for variable in effect.variables:
            while isinstance(variable, Call) and variable.function in WRAPPERS:
                variable = variable.arguments[0]
            if not observed.table.is_text(variable):
                yield variable
