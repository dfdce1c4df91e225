"""Models that are valid, but probably not what was meant."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from fishmodel.dsl.spec import GroupTerm, PriorSpec
from fishmodel.errors import Problem, Problems, listing
from fishmodel.model.blocks import group_codes
from fishmodel.model.design import Design, Factor, Numeric
from fishmodel.model.model import Model, Response
from fishmodel.model.parameters import Interval, Parameter
from fishmodel.model.priors import PriorBook
from fishmodel.tables import Table
from fishmodel.tables.dates import ISO_DATE

FAR_FROM_ZERO = 20  # sds; a group's level at zero and its slope then correlate beyond 0.998
MOST_DATES = 12  # fewer may well be surveys, each meant to have its own level
PRIOR_TAIL = 1e-9  # what lies further out than this, a prior rules out; for a normal, 6 sds
TOO_VAGUE = 100_000  # times the data's scale
# Where a scale may plausibly lie, in multiples of its first guess. A term may explain little, but noise is seldom tiny.
PLAUSIBLE = {"sigma": (0.2, 10), "sd": (0.02, 10), "range": (0.02, 10)}


def doubts(model: Model) -> list[Problem]:
    found = [each for response in model.responses for each in (*_columns(response), *_groups(response))]
    return list(dict.fromkeys([*_unclaimed(model), *found, *_priors(model)]))


def _unclaimed(model: Model) -> Iterator[Problem]:
    """Where responses share out a long table, a misspelt label would drop its row."""
    filters = list(dict.fromkeys(response.rows for response in model.spec.responses))
    if len(filters) > 1 and len(given := [each for each in filters if each]) == len(filters):
        unclaimed = np.flatnonzero(~np.any([model.table.mask(each) for each in given], axis=0))
        if len(unclaimed):
            cause = f"some rows pass no response's filter, and are not fitted ({model.table.where(unclaimed)})"
            yield Problem(cause, "correct their labels, or leave them out with data.rows", given[0].span)


def _numeric(design: Design) -> list[Numeric]:
    return list(dict.fromkeys(each for product in design.products for each in product if isinstance(each, Numeric)))


def _constants(design: Design, table: Table) -> dict[Numeric, Problem]:
    return {
        each: Problem(
            f"{each.expr} is {values[0]:g} in every fitted row, so its effect cannot be learned",
            "remove it, or check the row filter",
            each.expr.span,
        )
        for each in _numeric(design)
        if np.ptp(values := table.numbers(each.expr)) == 0
    }


def _columns(response: Response) -> Iterator[Problem]:
    design, observed = response.design, response.observed
    constants = _constants(design, observed.table)
    yield from constants.values()
    for each in dict.fromkeys(each for product in design.products for each in product):
        if isinstance(each, Factor) and len(each.levels) > MOST_DATES and ISO_DATE.fullmatch(each.levels[0]):
            cause = f"{each.expr} holds dates, so it is a factor with a coefficient for each of {len(each.levels)} days"
            yield Problem(cause, f"for a trend, write center(days({each.expr}))", each.expr.span)
    free = [place for place, each in enumerate(response.coefficients) if not each.fixed]
    dependent = set(design.dependent_columns(observed.table, free)) if free else set()
    if observed.with_zeros is not None and dependent:
        factors = dict.fromkeys(each for product in design.products for each in product if isinstance(each, Factor))
        for factor in factors:
            if empty := [level for level in factor.levels if level not in observed.table.codes(factor.expr)[1]]:
                dependent = set()
                yield Problem(
                    f"{factor.label} {listing(empty, 4)} has only zeros, so the size of its catches rests on a prior",
                    f"in {response.name}, write (1 | {factor.label}) or a process such as rw1(), which borrows it",
                    factor.expr.span,
                )
    for product in design.products:
        names = [name for name in Design((product,)).names if name in dependent]
        if names and not any(isinstance(each, Numeric) and each in constants for each in product):
            yield Problem(
                f"{listing(names, 4)} {'is' if len(names) == 1 else 'are'} collinear with earlier columns, or nearly, "
                "so their coefficients cannot be read one by one",
                "remove one of the terms; if they are powers or products of a year, centre the year",
                product[-1].expr.span,
            )


def _groups(response: Response) -> Iterator[Problem]:
    table, noise = response.observed.table, response.noise
    for term in response.observed.spec.formula.terms:
        if not isinstance(term, GroupTerm):
            continue
        design, keys = response.observed.learn(partial(Design.learn, term.effects)), group_codes(table, term.by)[1]
        if len(keys) == 1:
            cause = f"{term.name} has one level, {keys[0].label()}, so its sd cannot be learned"
            yield Problem(cause, "remove the term, or check the row filter", term.span)
        elif len(keys) == len(table) and () in design.products and noise and noise.sigma and not noise.serial:
            cause = f"{term.name} has a level for every row, so its sd cannot be told from {noise.sigma}"
            yield Problem(cause, "remove the term, or group by a coarser column", term.span)
        constants = _constants(design, table)
        yield from constants.values()
        for each in _numeric(design):
            values = table.numbers(each.expr)
            if each not in constants and abs(values.mean()) > FAR_FROM_ZERO * values.std():
                yield Problem(
                    f"the random slope on {each.expr} turns about zero, far from its values of {values.min():g} to "
                    f"{values.max():g}, so it mostly shifts each group's level",
                    f"write center({each.expr}), or derive a column that counts from {values.min():g}",
                    each.expr.span,
                )


def _least_squares(response: Response) -> Iterator[tuple[Parameter, Interval]]:
    """Where each coefficient may plausibly lie: three standard errors about its estimate, and room for other terms."""
    matrix, y = response.design.matrix(response.observed.table), response.observed.working
    gram = (matrix.T @ matrix).toarray()
    inverse = np.linalg.inv(gram + 1e-10 * np.diag(np.where(np.diag(gram) > 0, np.diag(gram), 1.0)))
    estimates = inverse @ (matrix.T @ y)
    errors = response.observed.scale * np.sqrt(np.abs(np.diag(inverse)))
    for each, estimate, error in zip(response.coefficients, estimates, errors, strict=True):
        yield each, (estimate - 3 * error - each.unit, estimate + 3 * error + each.unit)


def _mismatch(parameter: Parameter, plausible: Interval) -> str | None:
    with np.errstate(all="ignore"):
        lowest, lower, upper, highest = parameter.prior_quantile(np.array([PRIOR_TAIL, 0.25, 0.75, 1 - PRIOR_TAIL]))
    size = (plausible[0] + plausible[1]) / 2 if parameter.kind == "coef" else parameter.guess
    vague = parameter.prior.scale == "sd" and upper - lower > TOO_VAGUE * max(map(abs, plausible))
    return f"{parameter} (about {size:.2g})" if vague or highest < plausible[0] or lowest > plausible[1] else None


def _priors(model: Model) -> Iterator[Problem]:
    def stated(parameter: Parameter) -> bool:
        return not (parameter.prior.default or parameter.flat or parameter.fixed)

    plausible = {
        each: (each.guess * PLAUSIBLE[each.kind][0], each.guess * PLAUSIBLE[each.kind][1])
        for each in model.parameters
        if each.kind in PLAUSIBLE
    }
    for response in model.responses:
        if any(map(stated, response.coefficients)):
            plausible.update(_least_squares(response))
    book = PriorBook(model.spec, {}, Problems())
    found: dict[tuple[PriorSpec, str], list[str]] = {}
    for parameter in filter(stated, plausible):
        if (mismatch := _mismatch(parameter, plausible[parameter])) and (written := book.best(parameter.name)):
            found.setdefault((written, str(parameter.prior)), []).append(mismatch)
    for (written, prior), mismatches in found.items():
        cause = f"the prior {prior} is far off the scale that the data suggest for {listing(mismatches, 4)}"
        fix = "check its units (scales are sds, not precisions), or remove it for a default that follows the data"
        yield Problem(cause, fix, written.span)
