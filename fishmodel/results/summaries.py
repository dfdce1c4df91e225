"""The tables of a fit: its parameters, its latent effects and its residuals."""

from __future__ import annotations

import numpy as np
import pandas as pd

from fishmodel.arrays import Floats
from fishmodel.backends.draws import CHUNK_CELLS, Draws
from fishmodel.backends.run import Run
from fishmodel.dsl.syntax import dotted
from fishmodel.model import Model
from fishmodel.model.blocks import Block
from fishmodel.numerics.residuals import standardised

RESIDUAL_DRAWS = 400
STATISTICS = ("mean", "sd", "q2.5", "q50", "q97.5")
FORMATS = {"p_positive": ".3f", "ess_bulk": ".0f", "ess_tail": ".0f", "r_hat": ".3f"}  # of a parameter's other columns


def describe(values: Floats) -> dict[str, Floats]:
    """mean, sd, q2.5, q50 and q97.5 of each column of (draws, columns)."""
    draws, step = len(values), max(1, CHUNK_CELLS // len(values))
    below, fraction = np.divmod(np.array([0.025, 0.5, 0.975]) * (draws - 1), 1)
    lower, upper = below.astype(int), np.minimum(below.astype(int) + 1, draws - 1)
    found = np.empty((5, values.shape[1]))
    for first in range(0, values.shape[1], step):
        part, own = np.array(values[:, first : first + step].T, order="C"), found[:, first : first + step]
        own[0], own[1] = part.mean(axis=1, dtype=float), part.std(axis=1, ddof=min(1, draws - 1), dtype=float)
        part.sort(axis=1)  # several times quicker than NumPy's quantile
        own[2:] = (part[:, lower] * (1 - fraction) + part[:, upper] * fraction).T
    return dict(zip(STATISTICS, found, strict=True))


def _with_sign(values: Floats) -> dict[str, Floats]:
    return describe(values) | {"p_positive": np.mean(values > 0, axis=0)}


def parameter_table(run: Run) -> pd.DataFrame:
    reported = run.model.reported(run.draws.theta, run.draws.coefficients)
    values = np.array(list(reported.values())).reshape(len(reported), len(run.draws)).T
    return pd.DataFrame({"parameter": [dotted(name) for name in reported], **_with_sign(values), **run.convergence})


def figure(value: float, spread: float) -> str:
    """The value, to the third digit of its spread."""
    digits = 2 - int(np.floor(np.log10(spread))) if 0 < spread < np.inf else 3
    if -6 < digits < 7:
        return f"{value:.{max(digits, 0)}f}"
    return f"{value:.{int(np.clip(np.floor(np.log10(abs(value) or 1)) + digits + 1, 3, 15))}g}"


def parameter_cells(table: pd.DataFrame) -> tuple[list[str], list[list[str]]]:
    """The headings and the rows of a parameter table as text, without the columns that are empty."""
    shown = [name for name in table.columns[1:] if table[name].notna().any()]
    rows = [
        [row["parameter"], *(format(row[c], FORMATS[c]) if c in FORMATS else figure(row[c], row["sd"]) for c in shown)]
        for row in table.to_dict("records")
    ]
    return ["parameter", *shown], rows


def block_effects(model: Model, draws: Draws, block: Block) -> Floats:
    """(kept draws, keys, the block's inner size)"""
    place, head = model.slices[block], len(model.coefficients)
    return block.effects(draws.effects[:, place.start - head : place.stop - head])


def effect_table(model: Model, draws: Draws) -> pd.DataFrame:
    """`effect` is a group term's covariate, a field's node or a smooth's basis function."""
    timed = {term.block for term in model.terms if term.loading.time}
    parts = []
    for block in model.effect_blocks:
        keys, size = block.outer.keys, block.inner.size
        labels = np.tile(np.array(block.labels, dtype=object), (len(keys), 1))
        named = dict(zip(("response", "term", "effect"), labels.T, strict=True))
        named["group"] = np.repeat(np.array([key.label() for key in keys], dtype=object), size)
        named["time"] = np.repeat([key.time if block in timed else np.nan for key in keys], size)
        values = block_effects(model, draws, block)
        parts.append(pd.DataFrame(named | _with_sign(values.reshape(len(values), -1))))
    empty = ["response", "term", "effect", "group", "time", *_with_sign(np.zeros((2, 0)))]
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=empty)


def residual_table(model: Model, draws: Draws) -> pd.DataFrame:
    """On the scale of the left-hand side. `standardised` is taken at one draw, so under the model it is N(0, 1)."""
    parts, rng = [], np.random.default_rng(model.spec.fit.seed)
    theta, latent = draws.joint(slice(-1, None))
    for response in model.responses:
        observed, total = response.observed, np.zeros(len(response))
        for some in draws.chunks(len(response), RESIDUAL_DRAWS):
            total += response.link.inverse(model.predictor(response, *some)).sum(axis=0)
        fitted = total / len(draws.spaced(RESIDUAL_DRAWS)) * (observed.sizes if observed.spec.family.trials else 1)
        table = {"response": response.name, "row": observed.rows + 1, "observed": observed.y, "fitted": fitted}
        table["residual"] = observed.y - fitted
        table["standardised"] = standardised(response, theta, model.predictor(response, theta, latent), rng)[0]
        parts.append(pd.DataFrame(table).sort_values("row"))
    return pd.concat(parts, ignore_index=True)
