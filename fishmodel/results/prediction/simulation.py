"""Drawing from a model: parameters from their priors, and observations given those. Arrays are (draws, rows)."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from fishmodel.arrays import Floats, Ints
from fishmodel.dsl.spec import Name, ResponseSpec
from fishmodel.dsl.syntax import Column, Expr, written_out
from fishmodel.errors import InputError, listing
from fishmodel.model import Model, Response
from fishmodel.model.blocks import group_codes
from fishmodel.model.families import FAMILIES
from fishmodel.model.observations import known_sizes
from fishmodel.model.parameters import Theta
from fishmodel.numerics.coordinates import NOTHING, count
from fishmodel.results.prediction.fresh import draw_block
from fishmodel.results.prediction.inverse import Inverse, peel, subject
from fishmodel.results.prediction.outcomes import OutOfRange, Target, observe, sizes_on
from fishmodel.results.prediction.predictor import Predictor, Sample, locate
from fishmodel.results.prediction.request import targets
from fishmodel.tables import Table
from fishmodel.tables.spelling import matches

Filling = tuple[ResponseSpec, Ints, Floats]  # a response, some rows of a table, and its left side's values there


def draw_prior(
    model: Model, rng: np.random.Generator, size: int, given: Mapping[Name, float] | None = None
) -> tuple[Theta, Floats]:
    """The parameters and the (size, model.size) latent values. Those `given` a value are not drawn."""
    given, scalars = given or {}, (*model.parameters, *model.coefficients)
    if flat := [each for each in scalars if each.flat and each.name not in given]:
        raise InputError(
            f"nothing can be drawn from the flat prior of {listing(flat)}", "give a proper prior or a value"
        )
    drawn = {
        each.name: np.full(size, given[each.name]) if each.name in given else each.prior_quantile(rng.random(size))
        for each in scalars
    }
    theta = {NOTHING: np.zeros(size)} | {each.name: drawn[each.name] for each in model.parameters}
    coefficients = np.reshape([drawn[each.name] for each in model.coefficients], (-1, size)).T
    return theta, np.hstack([coefficients, draw_effects(model, theta, rng)])


def draw_effects(model: Model, theta: Theta, rng: np.random.Generator) -> Floats:
    """The latent values after the coefficients."""
    blocks = (draw_block(block, theta, rng) for block in model.effect_blocks)
    return np.hstack([np.zeros((count(theta), 0)), *blocks])


def _observations(response: Response, theta: Theta, eta: Floats, table: Table, rng: np.random.Generator) -> Floats:
    """Serial errors are a new series, which owes nothing to the fitted residuals."""
    if (serial := response.serial) is None:
        return observe(response, eta, response.given(theta, sizes_on(response, table)), rng)
    locate(serial.loading, table)  # for its checks
    codes, keys = group_codes(table, serial.loading.by, serial.loading.time)
    order = sorted(range(len(keys)), key=keys.__getitem__)
    block = replace(serial.block, outer=replace(serial.block.outer, keys=tuple(keys[i] for i in order)))
    return np.asarray(eta + draw_block(block, theta, rng)[:, np.argsort(order)[codes]])


def draw_responses(model: Model, theta: Theta, latent: Floats, rng: np.random.Generator) -> dict[Response, Floats]:
    """On the scale of the left side, at each response's fitted rows."""
    found = {}
    for response in model.responses:
        eta = model.predictor(response, theta, latent) + np.zeros((count(theta), 1))
        found[response] = _observations(response, theta, eta, response.observed.table, rng)
    return found


def as_sample(model: Model, theta: Theta, latent: Floats, rng: np.random.Generator) -> Sample:
    head = len(model.coefficients)
    return Sample(model, theta, latent[:, :head], latent[:, head:], int(rng.integers(2**31)))


def draw_at(sample: Sample, target: Target, table: Table, rng: np.random.Generator) -> Floats:
    """The left side at any rows."""
    values = np.ones(1)
    for part in target.parts:
        eta = Predictor(sample, part, table).at(np.arange(len(table))).T
        values = values * _observations(part, sample.theta, eta, table, rng)
    return values


def draw_fillings(model: Model, theta: Theta, latent: Floats, rng: np.random.Generator) -> list[Filling]:
    """New values for the fitted rows, from one draw. A delta response may be positive where its data were zero."""
    fillings = []
    for target in targets(model):
        lead, *others = target.parts
        observed, eta = lead.observed, model.predictor(lead, theta, latent)
        values = _observations(lead, theta, eta, observed.table, rng)
        for part in others:
            values = values * draw_at(as_sample(model, theta, latent, rng), Target("", (part,)), observed.table, rng)
        fillings.append((observed.spec, observed.rows, values[0]))
    return fillings


def is_recorded(spec: ResponseSpec, table: Table) -> bool:
    """Whether the table has the response's own column."""
    column = subject(spec, written_out(spec.formula.left, table.scope.derive))
    return column is None or bool(matches(column.name, table.columns))


def filled(table: Table, fillings: list[Filling]) -> Table:
    """The table whose left sides have these values. The other cells of the responses' columns are emptied."""
    bare, columns = Table(replace(table.scope, derive=())), dict[str, Floats]()
    for spec, rows, values in fillings:
        left, own = written_out(spec.formula.left, table.scope.derive), bare.take(rows)
        column, (raw, steps) = subject(spec, left), peel(spec, left, own)
        with np.errstate(all="ignore"):
            cells = Inverse.on(steps, own).apply(values[:, None], np.arange(len(rows)))[:, 0]
        if column is None or (raw != column and not _gives_itself(raw, column, own, cells)):
            fix = "put a column on the left, or a transformation of one that can be undone"
            raise InputError(f"{left} cannot be turned back into a column", fix, spec.formula.left.span)
        allowed = bool(spec.whole) or FAMILIES[spec.family.name].allows(values, known_sizes(spec, table.take(rows)))
        if (lost := ~(np.isfinite(cells) & allowed) | ((cells == 0) & (values < -700) & ("exp" in dict(steps)))).any():
            cause = f"the simulated {spec.formula.left} gives no usable {column} ({own.where(lost)})"
            raise OutOfRange(cause, "narrow the priors, or give the parameters values")
        name = next(iter(matches(column.name, table.columns)), column.name)
        if not np.isnan(columns.setdefault(name, np.full(len(table), np.nan))[rows]).all():
            cause = f"{spec.whole_name} and another response would both fill {name} in the same rows"
            raise InputError(
                cause, "add the columns that their rows filters use, or give each its own column", spec.span
            )
        columns[name][rows] = cells
    for name, cells in columns.items():
        is_whole = bool(np.all((cells == np.round(cells)) & (np.abs(cells) < 2**53)))
        table = _with_column(table, name, cells.astype(np.int64) if is_whole else cells)
    return table


def _with_column(table: Table, name: str, cells: Floats) -> Table:
    """Sets a column of the source, even one that a derived column hides."""
    scope = Table(replace(table.scope, derive=())).assign(name, cells).scope
    return Table(replace(scope, derive=table.scope.derive))


def _gives_itself(expr: Expr, column: Column, table: Table, cells: Floats) -> bool:
    """As round(y) of a count does, or y > 0 of a zero or one."""
    try:
        return bool(np.array_equal(table.assign(column.name, cells).numbers(expr), cells))
    except InputError:
        return False
