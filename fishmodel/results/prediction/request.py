"""What a user asks of a fit, checked: the rows, the responses, fixed columns and excluded terms."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass, replace

import numpy as np
import pandas as pd

from fishmodel.arrays import Bools, Floats
from fishmodel.dsl.spec import ResponseSpec, Spec
from fishmodel.dsl.syntax import Binary, Call, Column, Expr, columns_of, walk
from fishmodel.errors import InputError, suggest
from fishmodel.model import Model
from fishmodel.model.observations import Observations
from fishmodel.results.fit import Fit
from fishmodel.results.prediction.inverse import subject
from fishmodel.results.prediction.outcomes import Target
from fishmodel.results.prediction.predictor import Sample, fixed_names
from fishmodel.tables import Source, Table, load_new
from fishmodel.tables.spelling import matches

Names = str | Iterable[str] | None
DRAWS = 4000


def _listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(dict.fromkeys(names or ()))


def whole_number(value: object, name: str, least: int) -> int:
    if not isinstance(value, int | np.integer) or value < least:
        raise InputError(f"{name} cannot be {value!r}", f"give a whole number from {least} up")
    return int(value)


def sample_of(fit: Fit, seed: int | None, most: int | None) -> Sample:
    seed = whole_number((fit.model.spec.fit.seed or 0) if seed is None else seed, "the seed", 0)
    return Sample.of(fit.model, fit.draws, seed, whole_number(DRAWS if most is None else most, "draws", 2))


def annotated(frame: pd.DataFrame, fit: Fit | None, notes: Iterable[str] = ()) -> pd.DataFrame:
    frame.attrs |= {"caveats": fit.caveats if fit else [], "notes": list(dict.fromkeys(notes))}
    frame.attrs["trusted"] = not fit or fit.verdict.ok
    if fit and not fit.verdict.ok:
        warnings.warn(fit.caveats[0], stacklevel=3)
    return frame


def beside(frame: pd.DataFrame, results: dict[str, Floats]) -> pd.DataFrame:
    """An input column with a result's name is kept, under another."""
    for name in results:
        spare = name
        while spare in frame:
            spare = f"input_{spare}"
        frame = frame.rename(columns={name: spare})
    return frame.assign(**results)


def targets(model: Model, names: Names = None, apart: bool = False) -> list[Target]:
    """Those named, or all. With `apart`, a delta response gives its two parts."""
    known = {each.name: (each,) for each in model.responses} | model.wholes
    found = []
    for name in _listed(names) or model.wholes:
        if name not in known:
            raise InputError(f"the fit has no response {name}", suggest(name, known))
        found += [Target(each.name, (each,)) for each in known[name]] if apart else [Target(name, known[name])]
    return list({each.name: each for each in found}.values())


def fitted_rows(model: Model, target: Target) -> Observations:
    """For a part of a delta response, those of the whole, zeros included."""
    return model.wholes[target.parts[0].observed.spec.whole_name][0].observed


def excluded(model: Model, names: Names) -> set[tuple[str, str]]:
    """(response, term) pairs. A term is named alone, or after its response and a dot."""
    known: dict[str, set[tuple[str, str]]] = {}
    for response in model.responses:
        spec = response.observed.spec
        terms = [term.name for term in (*spec.formula.terms, spec.errors) if term] + fixed_names(response)
        for term in filter(None, terms):
            for name in term, f"{spec.name}.{term}", f"{spec.whole_name}.{term}":
                known.setdefault(name, set()).add((spec.name, term))
    for name in _listed(names):
        if name not in known:
            raise InputError(f"the fit has no term {name} to exclude", suggest(name, known))
    return {pair for name in _listed(names) for pair in known[name]}


def _expressions(record: object) -> Iterator[Expr]:
    if isinstance(record, Expr):
        yield record
    elif isinstance(record, tuple) or is_dataclass(record):
        for part in record if isinstance(record, tuple) else (getattr(record, each.name) for each in fields(record)):
            yield from _expressions(part)


def used_columns(spec: Spec, record: object) -> set[str]:
    """The columns behind some part of the spec, derived or not."""
    names = {name for expr in _expressions(record) for name in columns_of(expr)}
    for name, expr in reversed(spec.data.derive):
        names |= columns_of(expr) if name in names else set()
    return names


def new_rows(model: Model, source: Source | Table, separator: str | None = None, decimal: str | None = None) -> Table:
    if isinstance(source, Table):
        return source
    table = load_new(model.spec.data, source, separator, decimal)
    used = used_columns(model.spec, model.spec.responses)
    for name, expr in model.spec.data.derive:
        if name in used and any(isinstance(node, Call) and node.function == "row_number" for node in walk(expr)):
            table = _with_own_numbers(model, table, name)
    return table


def _with_own_numbers(model: Model, table: Table, name: str) -> Table:
    """A row's number would depend on the rows around it, so it is counted only in a table that extends the fit's."""
    if not matches(name, table.columns):
        new, old = (each.frame().astype(str) for each in (table, model.table))
        shared = [column for column in old if column in new]
        if new[shared][: len(old)].equals(old[shared]):
            return table
    scope = table.scope
    derive = tuple(each for each in scope.derive if each[0] != name)
    return Table(replace(scope, derive=derive))


def with_values(model: Model, table: Table, values: Mapping[str, object] | None) -> Table:
    used = used_columns(model.spec, model.spec.responses)
    for name, value in (values or {}).items():
        if not (found := matches(name, used)):
            raise InputError(f"the model does not use a column {name}, so setting it does nothing", suggest(name, used))
        if np.ndim(value):  # type: ignore[arg-type]
            raise InputError(f"{name} is set to several values", "give one, or put the column in the table")
        table = table.assign(found[0], value)
    return table


def _conditions(expr: Expr) -> list[Expr]:
    is_pair = isinstance(expr, Binary) and expr.operator == "and"
    return [each for side in expr.children for each in _conditions(side)] if is_pair else [expr]


def belongs(spec: Spec, response: ResponseSpec, table: Table) -> Bools:
    """The rows that pass the response's filter, as far as the table can say without the response's own value."""
    own, mask = (subject(response, response.formula.left) or Column("")).name, np.ones(len(table), bool)
    for condition in _conditions(response.rows) if response.rows else ():
        if table.has(condition) and own not in used_columns(spec, condition):
            mask &= table.mask(condition)
    return mask


def route(model: Model, chosen: list[Target], table: Table, named: bool) -> list[Bools]:
    """Each target's rows. A row that no response claims is an error, unless the responses were `named`."""
    stray = ~np.any([belongs(model.spec, each, table) for each in model.spec.responses], axis=0)
    if stray.any() and not named:
        cause = f"no response's rows filter takes these rows ({table.where(stray)})"
        raise InputError(cause, "correct or remove them, or say which response they are for with --response")
    masks = [belongs(model.spec, each.parts[0].observed.spec, table) | stray for each in chosen]
    if not np.any(masks):
        cause = f"every row of {table.source} belongs to another response"
        raise InputError(cause, "remove the columns that the rows filters use, or choose another --response")
    return masks
