"""`index`: expected values summed over a grid, time by time."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from fishmodel.arrays import Bools, Floats, Ints
from fishmodel.dsl.syntax import Expr
from fishmodel.errors import InputError, listing
from fishmodel.model.design import Design, Factor
from fishmodel.model.space import Interpolation, coordinates
from fishmodel.model.splines import Spline
from fishmodel.results.fit import Fit, load
from fishmodel.results.output import PathLike, new_file
from fishmodel.results.prediction import request
from fishmodel.results.prediction.grid import areas, check_times, timed
from fishmodel.results.prediction.outcomes import Outcome, Target
from fishmodel.results.prediction.predictor import fixed_names
from fishmodel.results.prediction.writing import check_table, inputs_of, rounded
from fishmodel.results.summaries import STATISTICS, describe, figure
from fishmodel.tables import Source, Table, write_csv
from fishmodel.text import columns

RESULTS = (*STATISTICS, "cog_x", "cog_y", "share_outside")


def index(
    fit: Fit | PathLike,
    grid: Source | Table,
    *,
    time: str,
    area: str | float,
    set: Mapping[str, object] | None = None,
    exclude: request.Names = (),
    response: request.Names = None,
    output: PathLike | None = None,
    plot: bool = True,
    seed: int | None = None,
    draws: int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
) -> pd.DataFrame:
    """For each time, the sum over the grid's cells of area times expected response.

    The columns are the time, mean, sd, q2.5, q50, q97.5, the centre of gravity cog_x and cog_y, and share_outside:
    the share of the mean from cells outside the sampled range of a covariate. A grid without times is crossed
    with the fitted ones.
    """
    fit = load(fit)
    model, sample, dropped = fit.model, request.sample_of(fit, seed, draws), request.excluded(fit.model, exclude)
    target, *others = chosen = request.targets(model, response)
    if others:
        raise InputError(f"an index is of one response, not {listing(e.name for e in chosen)}", "give one --response")
    if time in RESULTS:
        raise InputError(f"the time column cannot be named {time}, as a result is", "rename it")
    sampled = request.fitted_rows(model, target).table
    cells = request.with_values(model, request.new_rows(model, grid, separator, decimal), set)
    cells = cells.take(np.flatnonzero(request.route(model, chosen, cells, named=bool(response))[0]))
    table, codes, times = timed(cells, sampled, time)
    check_times(model, cells, sampled, time)
    outcome, field = Outcome(sample, target, table, dropped), _field(target, table)
    sites = field.space.projection.apply(coordinates(field.term, table)) if field else np.zeros((len(table), 2))
    middle, outside = sites.mean(axis=0), _outside(target, table, sampled, dropped)
    weights = areas(table, area) * np.vstack([np.ones(len(table)), outside, (sites - middle).T])
    sums = _sums(outcome, weights, codes, len(sample))  # of all cells, those outside, x and y
    found = describe(sums[0].T)
    with np.errstate(all="ignore"):
        centres = np.mean(sums[2:] / sums[0], axis=2).T + middle
        centres = field.space.projection.invert(centres) if field else np.full_like(centres, np.nan)
        share = sums[1].mean(axis=1) / found["mean"]
    results = [
        *rounded(np.array(list(found.values())), found["sd"]),
        *rounded(np.vstack([centres.T, share]), np.zeros(1)),
    ]
    frame = pd.DataFrame({time: times, **dict(zip(RESULTS, results, strict=True))})
    if output is not None:
        axes = (str(field.term.x), str(field.term.y)) if field else None
        frame.attrs["files"] = _save(frame, Path(output), fit, grid, target.name if plot else None, axes)
    return request.annotated(frame, fit, outcome.notes + outcome.doubts(np.array(results)))


def _sums(outcome: Outcome, weights: Floats, times: Ints, draws: int) -> Floats:
    """(weights, times, draws)"""
    sums = np.zeros((len(weights), times.max() + 1, draws))
    with threadpool_limits(1), np.errstate(all="ignore"):  # the products are too small to share
        for time, own in enumerate(np.split(np.argsort(times, kind="stable"), np.cumsum(np.bincount(times))[:-1])):
            for rows, values in outcome.chunks(own):
                sums[:, time] += weights[:, rows].astype(values.dtype) @ values
                if not np.isfinite(sums[0, time]).all():
                    outcome.check(values.sum(axis=1) * weights[0, rows], rows)
    return sums


def _field(target: Target, table: Table) -> Interpolation | None:
    bases = (term.loading.basis for part in target.parts for term in part.terms)
    fields = (each for each in bases if isinstance(each, Interpolation))
    return next((each for each in fields if table.has(each.term.x) and table.has(each.term.y)), None)


def _outside(target: Target, table: Table, sampled: Table, dropped: Collection[tuple[str, str]]) -> Bools:
    """The rows where some numeric covariate is beyond its range in the sampled rows."""
    covariates: list[Expr] = []
    for part in target.parts:
        products = list(zip(fixed_names(part), part.design.products, strict=True))
        for loading in (term.loading for term in part.terms if term.block.kind != "coef"):
            if isinstance(loading.basis, Design):
                products += [(loading.term, each) for each in loading.basis.products]
            elif isinstance(loading.basis, Spline) and (part.name, loading.term) not in dropped:
                covariates.append(loading.basis.x)
        variables = (each for name, product in products if (part.name, name) not in dropped for each in product)
        covariates += [each.expr for each in variables if not isinstance(each, Factor)]
    outside = np.zeros(len(table), bool)
    for expr in dict.fromkeys(covariates):
        values, seen = table.numbers(expr), sampled.numbers(expr, missing_ok=True)
        outside |= (values < np.nanmin(seen)) | (values > np.nanmax(seen))
    return outside


def _save(
    frame: pd.DataFrame, output: Path, fit: Fit, grid: object, name: str | None, axes: tuple[str, str] | None
) -> list[str]:
    """Writes the table, and a plot of the named response unless the output is a pipe."""
    files = [output]
    with new_file(output, inputs_of(fit, grid)) as path:
        check_table(output, "an index", RESULTS)
        write_csv(frame, path)
        if name and path != output:
            from fishmodel.results.prediction.index_figure import plot_index

            files.append(output.with_suffix(".plot.png" if output.suffix.lower() == ".png" else ".png"))
            plot_index(frame, name, axes, fit.caveats, files[-1])
    return list(map(str, files))


def index_lines(frame: pd.DataFrame) -> list[str]:
    def cell(row: Floats, place: int) -> str:
        name, value = frame.columns[place], row[place]
        return figure(value, row[2]) if name in STATISTICS else format(value, ".1%" if name == RESULTS[-1] else ".6g")

    shown = [place for place in range(1, frame.shape[1]) if frame.iloc[:, place].notna().any()]
    rows = [[str(row[0]), *(cell(row, place) for place in shown)] for row in frame.to_numpy(object)]
    return columns([[str(frame.columns[place]) for place in (0, *shown)], *rows], labels=1)
