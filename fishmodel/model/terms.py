"""Each kind of term that belongs to one response, as a block and a loading."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from fishmodel.dsl.spec import FieldTerm, Interaction, ProcessTerm, SmoothTerm
from fishmodel.errors import InputError, listing
from fishmodel.model.blocks import MAX_LATENT_VALUES, Block, Loading, group_codes
from fishmodel.model.design import Design, Factor, own_spreads
from fishmodel.model.factors import Independent, Ridge, Spde
from fishmodel.model.keys import Chain, Levels, Outer
from fishmodel.model.model import is_gaussian
from fishmodel.model.observations import Observations
from fishmodel.model.parameters import CORRELATION, POSITIVE, REAL, Parameter
from fishmodel.model.priors import PriorBook, default, penalised_complexity
from fishmodel.model.processes import PROCESSES
from fishmodel.model.space import Interpolation, Space
from fishmodel.model.splines import Spline


def fixed_design(observed: Observations) -> Design:
    """The formula's own columns, and the straight part of each smooth."""
    formula = observed.spec.formula
    straight = (Interaction((term.x,), span=term.span) for term in formula.terms if isinstance(term, SmoothTerm))
    design = observed.learn(partial(Design.learn, tuple(dict.fromkeys((*formula.fixed, *straight)))))
    design = design if observed.with_zeros is None else design.referenced(observed.table)
    if len(set(design.names)) < len(design.names):
        twice = next(name for name in design.names if design.names.count(name) > 1)
        raise InputError(f"two coefficients are named {twice}", "remove one, or rename its column", formula.span)
    return design


def coefficients(observed: Observations, design: Design, book: PriorBook) -> tuple[Parameter, ...]:
    """By default, what is a column's own moves the predictor by N(0, 2.5 scales), and so does the level."""

    def sets_level(variables: tuple[object, ...]) -> bool:
        return all(isinstance(each, Factor) and not each.contrasted for each in variables)

    first = next((each for each in design.products if sets_level(each)), None)
    level = np.array([each is first for each in design.products for _ in Design((each,)).names], bool)
    matrix = observed.learn(design.matrix)
    own, blurred = own_spreads(matrix)
    own[level] /= np.sqrt(matrix.mean(axis=0)[level])  # a rare level is no larger
    widths = 2.5 * (observed.scale if level.any() else np.hypot(observed.scale, observed.centre)) / own
    if observed.with_zeros is not None:  # a level with no catch is taken to be within a factor of a few of the others
        largest = abs(matrix).max(axis=0).toarray().ravel()
        unseen = (abs(design.matrix(observed.table)).sum(axis=0) == 0) & (largest > 0)
        widths[unseen] = 1 / largest[unseen]
    found = tuple(
        book.parameter(
            (observed.spec.name, "coef", name), "coef", REAL, default("normal", centre, width), centre, width / 9
        )
        for name, centre, width in zip(design.names, level * observed.centre, widths, strict=True)
    )
    if unresolved := [each.name[-1] for each, lost in zip(found, blurred, strict=True) if lost and each.prior.default]:
        cause = f"{listing(unresolved, 4)} are so nearly collinear that rounding would decide their coefficients"
        fix = "centre the variable first, as in poly(year, 3) or center(year), or remove one of them"
        raise InputError(cause, fix, observed.spec.formula.span)
    return found


def coefficient_loading(observed: Observations, design: Design, parameters: tuple[Parameter, ...]) -> Loading:
    latent = np.array([is_gaussian(each) for each in parameters])
    inner = Independent(tuple(each for each in parameters if is_gaussian(each)))
    labels = tuple((observed.spec.name, "coef", each.name[-1]) for each in inner.coefficients)
    block = Block((observed.spec.name, "coef"), "coef", Levels(), inner, labels)
    return Loading(
        observed.spec.name,
        "coef",
        block,
        design.placed(np.where(latent, np.cumsum(latent) - 1, -1).tolist(), inner.size),
    )


def _sd(observed: Observations, term: str, book: PriorBook) -> Parameter:
    prior = default("student_t", 3, 0, observed.scale)
    return book.parameter((observed.spec.name, "sd", term), "sd", POSITIVE, prior, observed.scale / 2)


def _range(observed: Observations, term: str, extent: float, book: PriorBook) -> Parameter:
    prior = replace(penalised_complexity("below", float(f"{extent / 40:.5g}"), 0.05), default=True)
    return book.parameter((observed.spec.name, "range", term), "range", POSITIVE, prior, extent / 6)


def _chain(observed: Observations, term: ProcessTerm, book: PriorBook) -> Chain:
    keys = tuple(sorted(group_codes(observed.table, term.by, term.time)[1]))
    times = observed.learn(lambda table: table.numbers(term.time))
    first, last = float(times.min()), float(times.max())
    process = PROCESSES[term.kind]
    if process.memory is None:
        return Chain(keys, process, None, term.step, first if term.start is None else term.start)
    if process.memory == "range":
        memory = _range(observed, term.name, (last - first) or 1.0, book)
    else:
        name = (observed.spec.name, "rho", term.name)
        memory = book.parameter(name, "rho", CORRELATION, default("uniform", -1, 1), 0.5)
    return Chain(keys, process, memory, term.step, term.start)


def process_loading(observed: Observations, term: ProcessTerm, book: PriorBook, sd: Parameter | None = None) -> Loading:
    name = observed.spec.name
    chain, inner = _chain(observed, term, book), Ridge(1, sd or _sd(observed, term.name, book))
    block = Block((name, term.name), "process", chain, inner, ((name, term.name, ""),))
    return Loading(name, term.name, block, Design(), term.by, term.time)


def smooth_loading(observed: Observations, term: SmoothTerm, book: PriorBook) -> Loading:
    name, spline = observed.spec.name, observed.learn(partial(Spline.learn, term))
    inner = Ridge(spline.heights.shape[1], _sd(observed, term.name, book))
    labels = tuple((name, term.name, str(i + 1)) for i in range(inner.size))
    return Loading(name, term.name, Block((name, term.name), "smooth", Levels(), inner, labels), spline)


def field_loading(observed: Observations, term: FieldTerm, space: Space, book: PriorBook) -> Loading:
    name = observed.spec.name
    inner = Spde(
        space.mesh, _sd(observed, term.name, book), _range(observed, term.range or term.name, space.extent, book)
    )
    outer: Outer = Levels(group_codes(observed.table, (), term.time)[1])
    if term.time and term.process != "iid":
        kind = "rw1" if term.process == "rw" else "unit_ar1"
        outer = _chain(observed, ProcessTerm(term.name, kind, term.time), book)
    if outer.size * inner.size > MAX_LATENT_VALUES:
        cause = (
            f"{term.name} has {outer.size:,} times on {inner.size:,} nodes; the limit is {MAX_LATENT_VALUES:,} values"
        )
        raise InputError(cause, "use a coarser time, such as the year, or a coarser mesh", term.span)
    labels = tuple((name, term.name, str(i + 1)) for i in range(inner.size))
    block = Block((name, term.name), "field", outer, inner, labels)
    return Loading(name, term.name, block, Interpolation(term, space), time=term.time)
