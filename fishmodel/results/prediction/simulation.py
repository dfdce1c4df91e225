"""Drawing from a model: parameters from their priors, and observations given those. Arrays are (draws, rows)."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from fishmodel.arrays import Floats
from fishmodel.dsl.spec import Name
from fishmodel.errors import InputError, listing
from fishmodel.model import Model, Response
from fishmodel.model.blocks import group_codes
from fishmodel.model.parameters import Theta
from fishmodel.numerics.coordinates import NOTHING, count
from fishmodel.results.prediction.filling import Filling
from fishmodel.results.prediction.fresh import draw_block
from fishmodel.results.prediction.outcomes import Target, observe, sizes_on
from fishmodel.results.prediction.predictor import Predictor, Sample, locate
from fishmodel.results.prediction.request import targets
from fishmodel.tables import Table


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
