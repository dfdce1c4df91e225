"""A model less some of its observations. Nothing is learned again: priors, levels, scaling, offsets and mesh stay."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from fishmodel.arrays import Ints
from fishmodel.model import Model, Response
from fishmodel.model.blocks import Noise, Placed
from fishmodel.model.observations import Observations


def _noise(noise: Noise, kept: Ints) -> Noise:
    """Serial errors have one state a row, so a dropped row becomes a gap in their chain."""
    if (serial := noise.serial) is None:
        return replace(noise, se=noise.se[kept])
    states, key = np.unique(serial.key[kept], return_inverse=True)
    chain = replace(serial.block.outer, keys=tuple(serial.block.outer.keys[state] for state in states))
    loading = replace(serial.loading, block=replace(serial.block, outer=chain))
    return Noise(noise.sigma, noise.se[kept], Placed(loading, key, serial.weights[kept]))


def _response(response: Response, kept: Ints) -> Response:
    whole = response.observed
    observed = Observations(whole.spec, whole.rows[kept], whole.table.take(kept), whole.y[kept])
    terms = tuple(Placed(term.loading, term.key[kept], term.weights[kept]) for term in response.terms)
    found = replace(response, observed=observed, terms=terms, noise=response.noise and _noise(response.noise, kept))
    # These are cached properties, and on fewer rows scale() and row_number() would give them other values.
    vars(observed).update(offset=whole.offset[kept], sizes=whole.sizes[kept])
    vars(found).update(sampled_matrix=response.sampled_matrix[kept])
    return found


def informed(model: Model, only_flat: bool = False) -> int:
    """How many coefficients the rows can tell apart."""
    total = 0
    for response in model.responses:
        if among := [place for place, each in enumerate(response.coefficients) if each.flat or not only_flat]:
            total += len(among) - len(response.design.dependent_columns(response.observed.table, among))
    return total


def without(model: Model, dropped: Mapping[Response, Ints]) -> Model | None:
    """None if a flat prior is left with no data to make it proper. A response with no rows left goes altogether."""
    kept = {each: np.delete(np.arange(len(each)), dropped[each]) for each in model.responses}
    reduced = replace(model, responses=tuple(_response(each, rows) for each, rows in kept.items() if len(rows)))
    lost = any(each.flat for each in set(model.parameters) - set(reduced.parameters))
    return None if lost or informed(reduced, only_flat=True) < informed(model, only_flat=True) else reduced
