"""The verb `compare`."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from multiprocessing.pool import ThreadPool

import numpy as np
from threadpoolctl import threadpool_limits

from fishmodel.arrays import Ints
from fishmodel.backends.engines.processes import usable_cores
from fishmodel.dsl.syntax import Column
from fishmodel.errors import InputError, listing
from fishmodel.results.criteria.alignment import align
from fishmodel.results.criteria.comparison import Comparison, check_target
from fishmodel.results.criteria.observed import Observed
from fishmodel.results.criteria.scores import Groups, Scores, score
from fishmodel.results.fit import Fit, load_all
from fishmodel.results.output import PathLike

FitLike = Fit | PathLike
MAX_GROUPS = 500
FEWEST_DRAWS = 100


def _opened(given: tuple[FitLike | Iterable[FitLike], ...]) -> dict[str, Fit]:
    named = {fit.name: fit for fit in load_all(*given)}
    for name, fit in named.items():
        if len(fit.draws.kept) < FEWEST_DRAWS:
            cause = f"{name} has {len(fit.draws.kept)} draws, and the criteria need {FEWEST_DRAWS}"
            raise InputError(cause, "fit it again with more draws")
    return named


def _groups(fits: Mapping[str, Observed], orders: Mapping[str, Ints], column: str) -> dict[str, Groups]:
    found = {name: fit.table.codes(Column(column)) for name, fit in fits.items()}
    first, (codes, levels) = next(iter(found.items()))
    if not 2 <= len(levels) <= MAX_GROUPS:
        cause = f"leaving groups out takes 2 to {MAX_GROUPS} of them, and {column} has {len(levels):,}"
        raise InputError(cause, "group by another column; elpd_loo already leaves out single observations")
    for name, (own, own_levels) in found.items():
        if own_levels != levels or not np.array_equal(own[orders[name]], codes[orders[first]]):
            raise InputError(f"{column} groups the rows differently in {first} and {name}", "fit both to one table")
    return found


def _notes(scores: Mapping[str, Scores]) -> list[str]:
    """What several fits have in common is said once."""
    names: dict[str, list[str]] = {}
    for name, own in scores.items():
        for note in own.notes:
            names.setdefault(note, []).append(name)
    return [f"{listing(which, len(which))}: {note}" for note, which in names.items()]


def compare(
    *fits: FitLike | Iterable[FitLike],
    group: str | None = None,
    output: PathLike | None = None,
    seed: int | None = None,
    cores: int | None = None,
) -> Comparison:
    """Scores fits to the same observations, given as Fits or folders, and saves the tables in `output` if given.

    With `group`, each level of that column is also scored given all the others. The same fits give the same figures,
    unless `seed` is changed.
    """
    if output is not None:
        check_target(output)
    opened = _opened(fits)
    observed = {name: Observed(fit.model) for name, fit in opened.items()}
    alignment = align(observed)
    groups = {} if group is None else _groups(observed, alignment.orders, group)

    def scored(name: str) -> Scores:
        found = score(opened[name], observed[name], alignment.log_jacobians[name], groups.get(name), seed or 0)
        return replace(found, pointwise={key: each[alignment.orders[name]] for key, each in found.pointwise.items()})

    # A model's factorisations reuse their memory, so one that is listed twice cannot be scored side by side.
    distinct = len({id(fit.model) for fit in opened.values()}) == len(opened)
    workers = min(len(opened), usable_cores(cores)) if distinct else 1
    with threadpool_limits(1), warnings.catch_warnings(), ThreadPool(workers) as pool:
        scores = dict(zip(opened, pool.map(scored, opened, chunksize=1), strict=True))
    caveats = [f"{caveat}." for fit in opened.values() for caveat in fit.caveats]
    trusted = all(fit.verdict.ok for fit in opened.values())
    found = Comparison(scores, [*caveats, alignment.scale, *_notes(scores)], trusted)
    if output is not None:
        found.save(output)
    return found
