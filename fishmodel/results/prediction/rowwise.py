"""`predict`: a summary for each row."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pandas as pd

from fishmodel.arrays import Floats
from fishmodel.errors import InputError, suggest
from fishmodel.results.fit import Fit, load
from fishmodel.results.output import PathLike
from fishmodel.results.prediction import request
from fishmodel.results.prediction.outcomes import Outcome
from fishmodel.results.prediction.writing import rounded, save
from fishmodel.results.summaries import STATISTICS, describe
from fishmodel.tables import Source, Table

SCALES = ("response", "link")


def predict(
    fit: Fit | PathLike,
    data: Source | Table | None = None,
    *,
    scale: str = "response",
    noise: bool = False,
    set: Mapping[str, object] | None = None,
    exclude: request.Names = (),
    response: request.Names = None,
    output: PathLike | None = None,
    seed: int | None = None,
    draws: int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
) -> pd.DataFrame:
    """The input's columns, then response, mean, sd, q2.5, q50 and q97.5: a row for each row and response, in order.

    Without `data` the fitted rows are predicted. What is summarised is the expected raw response, or the linear
    predictor with `scale="link"`, or a new observation with `noise`. `set` fixes columns, and `exclude` drops terms.
    """
    if scale not in SCALES:
        raise InputError(f"there is no scale {scale}", suggest(str(scale), SCALES))
    fit = load(fit)
    model, sample = fit.model, request.sample_of(fit, seed, draws)
    chosen, dropped = request.targets(model, response, apart=scale == "link"), request.excluded(model, exclude)
    given = model.table if data is None else request.new_rows(model, data, separator, decimal)
    table = request.with_values(model, given, set)
    if data is None:
        places = [np.sort(request.fitted_rows(model, each).rows) for each in chosen]
    else:
        places = [np.flatnonzero(mask) for mask in request.route(model, chosen, table, named=bool(response))]
    summaries, notes = [], []
    for target, rows in zip(chosen, places, strict=True):
        if len(rows):
            outcome = Outcome(sample, target, table.take(rows), dropped, scale == "link", noise)
            summaries.append(_summarise(outcome, len(rows)))
            notes += outcome.notes + outcome.doubts(summaries[-1], np.arange(len(rows)))
    order = np.argsort(rows := np.concatenate(places), kind="stable")
    names = np.repeat(np.array([each.name for each in chosen], object), [len(each) for each in places])
    found = {"response": names[order], **dict(zip(STATISTICS, np.hstack(summaries)[:, order], strict=True))}
    frame = request.beside(table.take(rows[order]).frame()[list(given.columns)], found)
    if output is not None:
        save(frame, output, "a table of predictions", list(found), fit, data)
    return request.annotated(frame, fit, notes)


def _summarise(outcome: Outcome, size: int) -> Floats:
    found, everything = np.empty((len(STATISTICS), size)), np.arange(size)
    with np.errstate(invalid="ignore"):
        for rows, values in outcome.chunks(everything):
            found[:, rows] = list(describe(values.T).values())
    outcome.check(found[0], everything)
    return rounded(found, found[1])
