"""Drawing data from a spec or from a fit."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from fishmodel.api.inputs import SpecLike, as_spec
from fishmodel.arrays import Floats
from fishmodel.dsl.spec import Name, ResponseSpec, Spec
from fishmodel.dsl.syntax import dotted
from fishmodel.errors import InputError, listing
from fishmodel.model import Model, build_model
from fishmodel.model.families import FAMILIES
from fishmodel.results.fit import Fit
from fishmodel.results.fit import load as load_fit
from fishmodel.results.output import PathLike, new_file
from fishmodel.results.prediction import request, simulation
from fishmodel.results.prediction.filling import filled, is_recorded
from fishmodel.results.prediction.outcomes import OutOfRange
from fishmodel.results.prediction.predictor import Sample
from fishmodel.results.prediction.values import Values, given_values
from fishmodel.results.prediction.writing import check_table, in_dialect, inputs_of
from fishmodel.tables import Source, Table, load, write_csv

MAX_REPLICATES, MAX_ROWS = 10_000, 10_000_000
ATTEMPTS = 100


@dataclass(frozen=True, eq=False)
class _Replicate:
    frame: pd.DataFrame
    truth: dict[str, float]
    discarded: int


def simulate(
    source: SpecLike | Fit,
    data: Source | None = None,
    *,
    values: Values | None = None,
    fresh: bool = False,
    replicates: int = 1,
    seed: int | None = None,
    output: PathLike | None = None,
    truth: PathLike | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """The table of a spec or a fit, or else `data`, with simulated responses.

    From a spec, parameters are drawn from their priors, unless they have `values`. From a fit, each replicate is one
    posterior draw; with `fresh`, its group effects, processes and fields are new. `attrs["truth"]` has the parameters.
    Several replicates are stacked, under a column `replicate`, and each is written to a numbered file of its own.
    A simulated table cannot be told from a real one, so only `overwrite` lets it replace a different file.
    """
    if request.whole_number(replicates, "replicates", 1) > MAX_REPLICATES:
        raise InputError(f"the limit is {MAX_REPLICATES:,} replicates", "simulate in batches, with different seeds")
    rng = np.random.default_rng(request.whole_number(1 if seed is None else seed, "the seed", 0))
    is_fit = isinstance(source, Fit) or (isinstance(source, str | os.PathLike) and Path(source).is_dir())
    fit = load_fit(source) if is_fit else None  # type: ignore[arg-type]
    if fit and values is not None:
        raise InputError("a fit has its own parameter values", "give values with the spec, or with the fit's spec.yaml")
    model, blank = (fit.model, []) if fit else _design(as_spec(source), data)  # type: ignore[arg-type]
    table = request.new_rows(model, data) if fit and data is not None else model.table
    if replicates * len(table) > MAX_ROWS:
        cause = f"{replicates:,} replicates of {len(table):,} rows are past the limit of {MAX_ROWS:,} rows"
        raise InputError(cause, "simulate in batches, with different seeds")
    draw = partial(_posterior, fit, fresh) if fit else partial(_prior, model, _given(model, blank, values))
    found = [_replicate(draw, table, rng) for _ in range(replicates)]
    frames, discarded = [each.frame for each in found], sum(each.discarded for each in found)
    true = {name: np.array([each.truth[name] for each in found]) for name in found[0].truth}
    inputs = inputs_of(fit, source, data, values, model.spec.path, model.spec.data.file)
    files = _save(frames, table, model.spec, true, output, truth, inputs, overwrite)
    frame = frames[0] if replicates == 1 else _stacked(frames)
    frame.attrs = {
        "files": files,
        "truth": {name: (v if replicates > 1 else v[0]).tolist() for name, v in true.items()},
    }
    note = (
        f"{discarded:,} of {discarded + replicates:,} draws gave values too large or small to write, and were redrawn"
    )
    return request.annotated(frame, fit, [f"{note}; narrower priors would avoid that"] * bool(discarded))


def _design(spec: Spec, data: Source | None) -> tuple[Model, list[ResponseSpec]]:
    """The model, and its responses that have no values. Those get stand-ins, which only default priors would see."""
    table, fillings, blank = load(spec.data, data), [], []
    for response in {each.whole_name: each for each in spec.responses}.values():
        rows = np.flatnonzero(request.belongs(spec, response, table))
        left = response.formula.left
        seen = table.take(rows).numbers(left, missing_ok=True) if is_recorded(response, table) else rows[:0]
        if np.isfinite(seen).any():
            fillings.append((response, rows[np.isfinite(seen)], seen[np.isfinite(seen)]))
        elif len(rows):
            fillings.append((response, rows, np.full(len(rows), _stand_in(response))))
            blank += [each for each in spec.responses if each.whole_name == response.whole_name]
    return build_model(spec, filled(table, fillings) if blank else table), blank


def _stand_in(response: ResponseSpec) -> float:
    """A value that the family allows, even with no trials. A delta response's must reach its positive part."""
    values = np.array([1.0] if response.whole else [0.1, 0.0, 1.0])
    return float(values[np.argmax(FAMILIES[response.family.name].allows(values, np.zeros(1)))])


def _given(model: Model, blank: list[ResponseSpec], values: Values | None) -> dict[Name, float]:
    given = given_values(model, values)
    scaled = {(each.name, kind) for each in blank for kind in ("coef", "sd")}
    scaled |= {(each.name, extra.name) for each in blank for extra in FAMILIES[each.family.name].extras if extra.scaled}
    unscaled = [
        each
        for each in (*model.coefficients, *model.parameters)
        if each.prior.default and each.name not in given and (each.name[0], each.kind) in scaled
    ]
    if unscaled:
        cause = f"the response has no values, and the default prior of {listing(unscaled)} is scaled by them"
        raise InputError(cause, "give each a prior in the spec, or a value with --value PARAMETER=NUMBER")
    return given


def _prior(model: Model, given: dict[Name, float], rng: np.random.Generator) -> Sample:
    return simulation.as_sample(model, *simulation.draw_prior(model, rng, 1, given), rng)


def _posterior(fit: Fit, fresh: bool, rng: np.random.Generator) -> Sample:
    theta, latent = fit.draws.joint(rng.integers(len(fit.draws.kept), size=1))
    if fresh:
        latent[:, len(fit.model.coefficients) :] = simulation.draw_effects(fit.model, theta, rng)
    return simulation.as_sample(fit.model, theta, latent, rng)


def _replicate(draw: Callable[[np.random.Generator], Sample], table: Table, rng: np.random.Generator) -> _Replicate:
    """Wide priors can give a catch of exp(1000), which no file holds. Such a draw is replaced."""
    for discarded in range(ATTEMPTS):
        try:
            with np.errstate(all="ignore"):
                frame = _table(sample := draw(rng), table, rng)
        except OutOfRange:
            if discarded == ATTEMPTS - 1:
                raise
        else:
            break
    reported = sample.model.reported(sample.theta, sample.coefficients)
    return _Replicate(frame, {dotted(name): float(each[0]) for name, each in reported.items()}, discarded)


def _table(sample: Sample, table: Table, rng: np.random.Generator) -> pd.DataFrame:
    """The model's own table keeps its gaps, and loses the rows that no response takes, unless rows are numbered."""
    model, targets, kept = sample.model, request.targets(sample.model), np.ones(len(table), bool)
    if table is model.table:
        places = [np.sort(each.parts[0].observed.rows) for each in targets]
        if not table.scope.fixed:
            kept = np.any([request.belongs(model.spec, each, table) for each in model.spec.responses], axis=0)
    else:
        places = [np.flatnonzero(mask) for mask in request.route(model, targets, table, named=False)]
    fillings = [
        (each.parts[0].observed.spec, rows, simulation.draw_at(sample, each, table.take(rows), rng)[0])
        for each, rows in zip(targets, places, strict=True)
        if len(rows)
    ]
    return filled(table, fillings).take(np.flatnonzero(kept)).frame()


def _stacked(frames: list[pd.DataFrame]) -> pd.DataFrame:
    numbers = np.repeat(np.arange(len(frames)) + 1, len(frames[0]))
    return request.beside(pd.concat(frames, ignore_index=True), {"replicate": numbers})


def _save(
    frames: list[pd.DataFrame],
    table: Table,
    spec: Spec,
    true: dict[str, Floats],
    output: PathLike | None,
    truth: PathLike | None,
    inputs: list[object],
    overwrite: bool,
) -> list[str]:
    """Replicates never share a file, which `fit` would take for one large sample."""
    paths = [] if output is None else [Path(output)]
    if paths and len(frames) > 1:
        numbers = (str(number + 1).zfill(len(str(len(frames)))) for number in range(len(frames)))
        paths = [paths[0].parent / f"{paths[0].stem}_{number}{paths[0].suffix}" for number in numbers]
    labels = [name for name, view in table.scope.columns.items() if view.cells.reading.is_text]
    with ExitStack() as staged:
        for frame, path in zip(frames, paths, strict=False):
            staged.enter_context(new_file(path, inputs)).write_bytes(content := in_dialect(frame, spec.data, labels))
            if not overwrite and path.is_file() and path.stat().st_size and path.read_bytes() != content:
                raise InputError(f"{path} exists, and may hold real data", "give another name, or add --overwrite")
        if truth is not None:
            rows = [(i + 1, name, each[i]) for i in range(len(frames)) for name, each in true.items()]
            frame = pd.DataFrame(rows, columns=["replicate", "parameter", "value"])
            if Path(truth).resolve() in [path.resolve() for path in paths]:
                raise InputError(f"{truth} is named for both the table and the truth", "give each its own file")
            write_csv(frame, staged.enter_context(new_file(truth, inputs)))
            check_table(truth, "a table of true values", list(frame.columns))
    return [str(each) for each in (*paths, truth) if each is not None]
