"""Responses, with delta families split into their two parts."""

from __future__ import annotations

from dataclasses import replace

from fishmodel.dsl.document import Mapping, Scalar
from fishmodel.dsl.expressions import read_expression
from fishmodel.dsl.families import DELTA, read_family
from fishmodel.dsl.formulas import FormulaReader
from fishmodel.dsl.limits import MAX_RESPONSES
from fishmodel.dsl.outline import Outline
from fishmodel.dsl.problems import SpecProblems
from fishmodel.dsl.spec import FamilySpec, Formula, ResponseSpec
from fishmodel.dsl.terms import check_names, read_errors
from fishmodel.errors import InputError, Span

_PART_FAMILIES = {"presence": ("bernoulli",), "positive": ("gamma", "lognormal")}


def read_responses(section: Mapping, outline: Outline) -> tuple[ResponseSpec, ...]:
    if len(section.values) > MAX_RESPONSES:
        raise InputError(f"a spec has at most {MAX_RESPONSES} responses", "fit them in batches", section.span)
    entries = {
        name: {key: value for key, value in entry.values.items() if isinstance(value, Scalar)}
        for name, entry in section.values.items()
        if isinstance(entry, Mapping)
    }
    problems, formulas = SpecProblems(), FormulaReader()
    responses: list[ResponseSpec] = []
    overrides: set[str] = set()
    for name in sorted(entries, key=len):  # y before y_presence
        if name in overrides:
            continue
        entry, parts = entries[name], {part: f"{name}_{part}" for part in _PART_FAMILIES}
        if "family" in entry and entry["family"].text.lower().startswith(DELTA):
            overrides.update(parts.values())  # even if the whole turns out to be faulty
        with problems.gather():
            response = _response(name, entry, section.keys[name].span, formulas, outline.is_sound("responses", name))
            if response and response.family.name.startswith(DELTA):
                overrides.update(parts.values())
                responses += [_part(response, part, entries.get(parts[part], {}), formulas) for part in parts]
            elif response:
                responses.append(response)
    for response in responses:
        with problems.gather():
            _check(response)
    problems.raise_any()
    order = list(entries)
    return tuple(sorted(responses, key=lambda response: order.index(response.whole_name)))


def _response(
    name: str, entry: dict[str, Scalar], span: Span, formulas: FormulaReader, sound: bool
) -> ResponseSpec | None:
    problems, formula, rows, errors = SpecProblems(), None, None, None
    with problems.gather():
        if "formula" in entry:
            formula = formulas.read(entry["formula"])
        elif sound:
            fix = "give it one; to change an inherited response, spell its name as the extended spec does"
            problems.add(f"the response {name} has no formula", fix, span)
    with problems.gather():
        family = read_family(entry.get("family"), entry.get("link"), FamilySpec(span=span))
    with problems.gather():
        rows = read_expression(entry["rows"]) if "rows" in entry else None
    with problems.gather():
        errors = read_errors(entry["errors"]) if "errors" in entry else None
    problems.raise_any()
    return ResponseSpec(name, formula, family, rows, errors, span=span) if formula else None


def default_part(formula: Formula, part: str) -> Formula:
    """Effort scales the positive catch, not the odds of any catch."""
    return replace(formula, offsets=()) if part == "presence" else formula


def _part(whole: ResponseSpec, part: str, override: dict[str, Scalar], formulas: FormulaReader) -> ResponseSpec:
    name, formula = f"{whole.name}_{part}", default_part(whole.formula, part)
    for key in ("rows", "errors"):
        if key in override:
            raise InputError(f"{name} cannot have its own {key}", "set only its formula or link", override[key].span)
    if "formula" in override:
        formula = formulas.read(override["formula"], formula)
    if formula.left != whole.formula.left:
        raise InputError(f"{name} must have the left side of {whole.name}", "write . ~ terms", formula.span)
    family = replace(whole.family, name="bernoulli")
    if part == "positive":
        family = replace(family, name=whole.family.name.removeprefix(DELTA), link="log")
    family = read_family(override.get("family"), override.get("link"), family)
    if family.name not in _PART_FAMILIES[part]:
        raise InputError(f"{name} cannot be {family.name}", f"use {' or '.join(_PART_FAMILIES[part])}", family.span)
    return replace(whole, name=name, formula=formula, family=family, whole=whole.name)


def _check(response: ResponseSpec) -> None:
    errors = response.errors
    if errors and (response.family.name != "gaussian" or response.family.se):
        fix = f"add {errors.kind}(...) to the formula instead"
        raise InputError("only a gaussian response without se= can have correlated errors", fix, errors.span)
    check_names((*response.formula.terms, errors) if errors else response.formula.terms)
