"""One response's observed rows, read from the table without building the model."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fishmodel.arrays import Floats
from fishmodel.dsl.spec import ResponseSpec
from fishmodel.dsl.syntax import label
from fishmodel.errors import InputError
from fishmodel.tables import Table


@dataclass(frozen=True)
class Observations:
    response: ResponseSpec
    table: Table
    values: Floats  # of the formula's left-hand side
    label: str

    def on_link_scale(self) -> tuple[Floats, str]:
        """Values on about the scale of the linear predictor, less any offset, and what to call them."""
        family, y, name = self.response.family, self.values, self.label
        if family.link == "log":
            if y.min() > 0:
                y, name = np.log(y), f"log({name})"
            else:
                shift = float(f"{y[y > 0].min() / 2 if y.max() > 0 else 1:.2g}")
                y, name = np.log(np.maximum(y, 0) + shift), f"log({name} + {shift:g})"
        elif family.link != "identity":
            trials = 1 if family.trials is None else self.table.numbers(family.trials)
            pad = 0 if family.name == "beta" else 0.5
            if (impossible := (y < 0) | (y > trials) | ((y + pad) * (trials - y + pad) == 0)).any():
                cause = f"{self.table.where(impossible)}: {name} is outside the support of the {family.name} family"
                raise InputError(cause, "correct those rows, or choose another family", self.response.formula.span)
            y, name = np.log((y + pad) / (trials - y + pad)), f"empirical logit of {name}"
        for offset in self.response.formula.offsets:
            y, name = y - self.table.numbers(offset), f"{name} less {label(offset)}"
        return y, name


def observe(response: ResponseSpec, table: Table) -> Observations:
    if response.rows is not None:
        table = table.take(np.flatnonzero(table.mask(response.rows)))
    values = table.numbers(response.formula.left, missing_ok=True)
    kept = ~np.isnan(values)
    name = label(response.formula.left)
    if response.whole and (values < 0).any():
        cause = f"{table.where(values < 0)}: a delta family needs zero or positive numbers in {name}"
        raise InputError(cause, "correct or filter those rows", response.formula.left.span)
    if response.whole and response.family.name == "bernoulli":
        values, name = (values > 0).astype(float), f"({name} > 0)"
    elif response.whole:
        kept &= values > 0
    present = np.flatnonzero(kept)
    if not len(present):
        fix = "check its rows filter and its column"
        raise InputError(f"{table.source} has no observation of {response.name}", fix, response.formula.span)
    return Observations(response, table.take(present), values[present], name)
