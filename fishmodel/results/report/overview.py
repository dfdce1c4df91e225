"""Fits side by side: their criteria, and their estimates."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from fishmodel.errors import InputError
from fishmodel.results.criteria import Comparison, compare
from fishmodel.results.fit import Fit
from fishmodel.results.report.items import Item, Listing, Remark
from fishmodel.results.summaries import figure

HEADINGS = {"model": "Model", "elpd_loo": "ELPD (LOO)", "waic": "WAIC", "dic": "DIC", "p_dic": "pD", "ped": "PED"}
HEADINGS |= {"log_evidence": "Log evidence", "se": "Error"}


def _heading(column: str) -> str:
    return "Difference (se)" if "_diff" in column else HEADINGS.get(column, column)


def _groups(found: Comparison, group: str) -> Iterator[Item]:
    if found.cpo is None:
        return
    table = found.cpo.pivot_table("log_cpo", "group", "model", sort=False, dropna=False)
    values = np.vstack([table.to_numpy(), table.to_numpy().sum(axis=0)])
    rows = [
        [name, *(f"{each:.2f}" if np.isfinite(each) else "-" for each in own)]
        for name, own in zip([*table.index, "total"], values, strict=True)
    ]
    best = {(row, 1 + int(np.nanargmax(own))) for row, own in enumerate(values) if np.isfinite(own).sum() > 1}
    caption = "The log density of each group's observations given all the others'. The highest in a row is marked."
    yield Listing(f"Log CPO by {group}", caption, [group, *table.columns], rows, 1, best)


def criteria(fits: list[Fit], group: str | None) -> Iterator[Item]:
    """A `group` that cannot be used is the user's to correct; fits that cannot be compared are still reported."""
    try:
        found = compare(fits, group=group)
    except InputError as error:
        if group is not None:
            raise
        yield Remark(f"There is no table of criteria: {error.problems[0].cause}.")
        return
    caption = (
        f"Ranked by {_heading(found.ranked_by)}, best first. Higher ELPD and log evidence are better, and lower WAIC, "
        "DIC and PED. A difference is from the best fit by the criterion to its left; that of log evidence is a log "
        "Bayes factor."
    )
    yield Listing("Criteria", caption, list(map(_heading, found.ranked.columns)), found.ranked.to_numpy().tolist())
    yield from map(Remark, found.notes)
    yield from _groups(found, group or "")


def estimates(fits: list[Fit]) -> Listing:
    cells = [
        {name: f"{figure(mean, sd)} ({figure(sd, sd)})" for name, mean, sd in fit.summary().iloc[:, :3].to_numpy()}
        for fit in fits
    ]
    rows = [
        [name, *(own.get(name, "") for own in cells)] for name in dict.fromkeys(name for own in cells for name in own)
    ]
    return Listing("Estimates side by side", "Posterior mean (sd).", ["Parameter", *(fit.name for fit in fits)], rows)
