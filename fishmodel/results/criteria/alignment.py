"""Checking that fits are to the same observations, pairing those up, and choosing the scale to compare them on."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fishmodel.arrays import Floats, Ints
from fishmodel.dsl.syntax import Column
from fishmodel.errors import InputError, listing
from fishmodel.results.criteria.observed import Observed
from fishmodel.results.criteria.scales import LeftSide
from fishmodel.text import counted

TOLERANCE = 1e-9  # relative: a table may have been rounded to text on its way
SAME_ROWS = "fit every model to the same rows of one table; check their filters and missing values"


@dataclass(frozen=True)
class Alignment:
    """By fit: `orders` put the observations in one common order, and `log_jacobians` on one common scale."""

    orders: dict[str, Ints]
    log_jacobians: dict[str, Floats]
    scale: str


def _near(first: Floats, second: Floats) -> Floats:
    return np.isclose(first, second, rtol=TOLERANCE, atol=1e-15 * np.abs(first).max(initial=0))


def _stranger(values: Mapping[str, Floats]) -> str | None:
    """A fit whose values, in whatever order, are not those of the first."""
    first = np.sort(next(iter(values.values())))
    return next((name for name, own in values.items() if not _near(first, np.sort(own)).all()), None)


def _agree(keys: list[Ints]) -> bool:
    return all(np.array_equal(np.sort(keys[0]), np.sort(each)) for each in keys[1:])


def _tie_breakers(fits: Mapping[str, Observed], skipped: set[str]) -> list[list[Ints]]:
    """The columns that hold the same labels in every fit, as each fit's hashes."""
    tables, found = [each.table for each in fits.values()], []
    for name in tables[0].columns:
        if name not in skipped and all(name in table.columns for table in tables):
            views = (table.scope.columns[name] for table in tables)
            hashes = [pd.util.hash_array(view.cells.reading.labels)[view.index] for view in views]
            if np.ptp(hashes[0]) and _agree(hashes):
                found.append(hashes)
    return found


def _orders(fits: Mapping[str, Observed], values: Mapping[str, Floats], skipped: set[str]) -> dict[str, Ints]:
    """By value; equal values, as counts have, are told apart by the other columns."""
    ascending = np.sort(next(iter(values.values())))
    ranks = np.r_[0, np.cumsum(~_near(ascending[1:], ascending[:-1]))]
    keys = [pd.util.hash_array(ranks[np.argsort(np.argsort(own))]) for own in values.values()]
    breakers, used = _tie_breakers(fits, skipped) if len(fits) > 1 else [], False
    for hashes in breakers:
        joined = [pd.util.hash_array(key) ^ own for key, own in zip(keys, hashes, strict=True)]
        if _agree(joined):
            keys, used = joined, True
    if breakers and not used:
        raise InputError(f"{listing(fits)} have the same values, but in different rows", SAME_ROWS)
    return {name: np.argsort(key, kind="stable") for name, key in zip(fits, keys, strict=True)}


def _raw_columns(sides: Mapping[str, list[LeftSide]]) -> dict[LeftSide, str]:
    """Of catch / effort, the first column that every fit's left-hand sides have."""
    common = set.intersection(*({name for side in own for name in side.columns} for own in sides.values()))
    return {side: min(side.columns, key=lambda name: name not in common) for own in sides.values() for side in own}


def _check_measures(fits: Mapping[str, Observed], orders: Mapping[str, Ints]) -> None:
    discrete = {name: np.concatenate([o.discrete for o in fit.outcomes])[orders[name]] for name, fit in fits.items()}
    most, fewest = (pick(discrete, key=lambda name: discrete[name].sum()) for pick in (max, min))
    if differing := int(np.sum(discrete[most] != discrete[fewest])):
        raise InputError(
            f"{most} gives {counted(differing, 'observation')} a probability where {fewest} gives a density, "
            "and the two cannot be compared",
            "compare counts among the count families, and catches with zeros among tweedie and the delta families",
        )


def align(fits: Mapping[str, Observed]) -> Alignment:
    first = next(iter(fits))
    for name, fit in fits.items():
        if len(fit) != len(fits[first]):
            cause = f"{first} is fitted to {len(fits[first]):,} observations and {name} to {len(fit):,}"
            raise InputError(f"{cause}, so they cannot be compared", SAME_ROWS)
    sides = {name: [LeftSide(outcome) for outcome in fit.outcomes] for name, fit in fits.items()}
    values = {name: np.concatenate([outcome.values for outcome in fit.outcomes]) for name, fit in fits.items()}
    jacobians = {name: np.zeros(len(fit)) for name, fit in fits.items()}
    lefts = dict.fromkeys(str(outcome.lead.observed.spec.formula.left) for outcome in fits[first].outcomes)
    scale = f"Densities are of {listing(lefts)}."
    if _stranger(values):
        raw = _raw_columns(sides)
        values = {name: np.concatenate([s.table.numbers(Column(raw[s])) for s in own]) for name, own in sides.items()}
        if other := _stranger(values):
            cause = f"{first} and {other} are fitted to different values of {listing(dict.fromkeys(raw.values()))}"
            raise InputError(f"{cause}, so they cannot be compared", SAME_ROWS)
        jacobians = {name: np.concatenate([s.log_jacobian(raw[s], name) for s in own]) for name, own in sides.items()}
        columns = listing(dict.fromkeys(raw.values()))
        scale = f"The left-hand sides differ, so Jacobians put every density on the raw scale of {columns}."
    orders = _orders(fits, values, {name for own in sides.values() for side in own for name in side.columns})
    _check_measures(fits, orders)
    return Alignment(orders, jacobians, scale)
