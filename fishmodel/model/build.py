"""Spec + table -> Model."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from fishmodel.dsl.spec import FieldTerm, GroupTerm, ProcessTerm, SmoothTerm, Spec
from fishmodel.errors import InputError, Problems, listing
from fishmodel.model import terms
from fishmodel.model.blocks import Noise, Placed
from fishmodel.model.design import Design
from fishmodel.model.families import FAMILIES
from fishmodel.model.groups import Effects, group_terms
from fishmodel.model.model import Model, Response, is_gaussian
from fishmodel.model.observations import Observations
from fishmodel.model.parameters import Parameter, Prior
from fishmodel.model.priors import PriorBook
from fishmodel.model.space import Space, lay_out
from fishmodel.spatial import Mesh, Projection
from fishmodel.tables import Table


def build_model(
    spec: Spec,
    table: Table,
    geometry: tuple[Projection, Mesh] | None = None,
    defaults: Mapping[str, Prior] | None = None,
) -> Model:
    """`geometry` and `defaults` replace the mesh and the default priors that would be derived from the table."""
    problems = Problems()
    book = PriorBook(spec, defaults or {}, problems)
    observations, effects, space = [], [], None
    for response in spec.responses:
        with problems.gather():
            observations.append(Observations.of(response, table))
    fields = []
    for observed in observations:
        for term in observed.spec.formula.terms:
            if isinstance(term, FieldTerm):
                fields.append((term, observed.table))
            elif isinstance(term, GroupTerm):
                with problems.gather():
                    effects.append(Effects(observed, term, observed.learn(partial(Design.learn, term.effects))))
    groups: list[tuple[Observations, Placed]] = []
    with problems.gather():
        space = lay_out(spec.space, fields, geometry) if fields else None
    if not problems.found:
        with problems.gather():
            groups = group_terms(effects, spec.correlations, book)
    responses = []
    for observed in observations:
        with problems.gather():
            own = [placed for owner, placed in groups if owner is observed]
            responses.append(_response(observed, own, space, book, problems))
    problems.raise_any()
    spec = replace(spec, priors=book.used())
    problems.raise_any()  # of keys that matched nothing, which is known only of a sound model
    return Model(spec, table, tuple(responses), space)


def _response(
    observed: Observations, groups: list[Placed], space: Space | None, book: PriorBook, problems: Problems
) -> Response:
    placed = list(groups)
    for term in observed.spec.formula.terms:
        with problems.gather():
            if isinstance(term, ProcessTerm):
                placed.append(Placed.on(terms.process_loading(observed, term, book), observed.table))
            elif isinstance(term, SmoothTerm):
                placed.append(Placed.on(terms.smooth_loading(observed, term, book), observed.table))
            elif isinstance(term, FieldTerm) and space:
                placed.append(Placed.on(terms.field_loading(observed, term, space, book), observed.table))
    design = terms.fixed_design(observed)
    coefficients = terms.coefficients(observed, design, book)
    if any(map(is_gaussian, coefficients)):
        placed.insert(0, Placed.on(terms.coefficient_loading(observed, design, coefficients), observed.table))
    _check_identified(observed, design, coefficients)
    family = observed.spec.family
    linear = (family.name, family.link) == ("gaussian", "identity")
    values = observed.working if family.link == "identity" else observed.y
    extras = tuple(
        book.parameter((observed.spec.name, extra.name), extra.name, extra.support, *extra.prior(values))
        for extra in FAMILIES[family.name].extras
        if not family.se
    )
    if observed.spec.errors and not linear:
        cause = "errors: needs the gaussian family with the identity link"
        raise InputError(cause, "put the term in the formula instead", observed.spec.errors.span)
    noise = _noise(observed, extras[0] if extras else None, book) if linear else None
    return Response(observed, design, coefficients, tuple(placed), extras, noise)


def _noise(observed: Observations, sigma: Parameter | None, book: PriorBook) -> Noise:
    errors = observed.spec.errors
    if errors is None:
        return Noise(sigma, observed.sizes)
    serial = Placed.on(terms.process_loading(observed, errors, book, sigma), observed.table)
    if (shared := np.bincount(serial.key)[serial.key] > 1).any():
        raise InputError(
            f"serial errors need one row at each time of a series, but some share one ({observed.table.where(shared)})",
            f"name every column that tells series apart after the |, or put {errors.kind}(...) in the formula instead",
            errors.span,
        )
    return Noise(sigma, observed.sizes, serial)


def _check_identified(observed: Observations, design: Design, coefficients: tuple[Parameter, ...]) -> None:
    flat = [place for place, each in enumerate(coefficients) if each.flat]
    if flat and (redundant := design.dependent_columns(observed.table, flat)):
        raise InputError(
            f"{listing(redundant)} is a combination of other columns, so under flat priors there is no posterior",
            "remove it, or give the coefficients normal priors",
            observed.spec.formula.span,
        )
