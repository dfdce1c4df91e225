"""Parameter values that a user gives in place of priors."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from fishmodel.dsl.quoting import undotted
from fishmodel.dsl.spec import DataSpec, Name, PriorSpec, Reference
from fishmodel.dsl.syntax import Column
from fishmodel.errors import InputError, Problems, listing
from fishmodel.model import Model
from fishmodel.model.factors import Covariance
from fishmodel.model.parameters import Prior
from fishmodel.model.priors import PriorBook
from fishmodel.tables import Source, load_new

Values = Mapping[str, float | str] | Source


def _pairs(values: Values) -> list[tuple[str, float | str]]:
    if isinstance(values, Mapping):
        return list(values.items())
    table = load_new(DataSpec(), values)
    codes, names = table.codes(Column("parameter"))
    if len(names) < len(table):
        cause = f"a parameter has several values ({table.where(np.bincount(codes)[codes] > 1)})"
        raise InputError(cause, "keep one row for each")
    is_summary = table.has(Column("mean")) and not table.has(Column("value"))
    numbers = table.numbers(Column("mean" if is_summary else "value"))
    return [(names[code], number) for code, number in zip(codes, numbers.tolist(), strict=True)]


def _as_prior(key: str, value: float | str) -> PriorSpec:
    if (parts := undotted(str(key))) is None:
        raise InputError(f"{key} is not a parameter name", "join the parts with dots, as in catch.coef.depth")
    try:
        return PriorSpec(Reference(parts), "fixed", (float(value),))
    except (TypeError, ValueError):
        raise InputError(f"the value of {key}, {value}, is not a number", "write a plain number") from None


def given_values(model: Model, values: Values | None) -> dict[Name, float]:
    """Keys match parameters as those of priors do, and override the spec's priors whatever their length."""
    problems, keys = Problems(), tuple(_as_prior(*pair) for pair in ([] if values is None else _pairs(values)))
    book, given = PriorBook(replace(model.spec, priors=keys), {}, problems), {}
    for each in (*model.coefficients, *model.parameters):
        if (found := book.parameter(each.name, each.kind, each.support, Prior("flat"), each.guess)).fixed:
            given[each.name] = found.prior.arguments[0]
    book.used()
    problems.raise_any()
    for inner in (block.inner for block in model.blocks):
        if isinstance(inner, Covariance) and inner.size > 2 and any(each.name in given for each in inner.partials):
            given |= _partials(inner, given)
    return given


def _partials(inner: Covariance, given: Mapping[Name, float]) -> dict[Name, float]:
    """Users give correlations, and the model holds partial ones."""
    if lacking := [each for each in inner.partials if each.name not in given]:
        raise InputError(f"{listing(lacking)} has no value", "give all the correlations of a block, or none")
    lower, matrix = np.tril_indices(inner.size, -1), np.eye(inner.size)
    matrix[lower] = [given[each.name] for each in inner.partials]
    try:
        root = np.linalg.cholesky(matrix)  # which reads only the lower triangle
    except np.linalg.LinAlgError:
        cause = f"no correlation matrix has those values of {listing(inner.partials, 3)}"
        raise InputError(cause, "move them towards zero") from None
    partials = root[lower] / np.sqrt((1 - np.cumsum(root**2, axis=1) + root**2)[lower])
    return {each.name: value for each, value in zip(inner.partials, partials.tolist(), strict=True)}
