"""A response's values on about the scale of its linear predictor."""

from __future__ import annotations

import numpy as np

from fishmodel.arrays import Floats
from fishmodel.dsl.syntax import label
from fishmodel.errors import InputError
from fishmodel.model.families import FAMILIES
from fishmodel.model.observations import Observations


def on_link_scale(observed: Observations) -> tuple[Floats, str]:
    """The values less any offset, and what to call them."""
    family, y, name = observed.spec.family, observed.y, observed.label
    if family.link == "log" and y.min() > 0:
        y, name = np.log(y), f"log({name})"
    elif family.link == "log":
        shift = float(f"{y[y > 0].min() / 2 if y.max() > 0 else 1:.2g}")
        y, name = np.log(np.maximum(y, 0) + shift), f"log({name} + {shift:g})"
    elif family.link != "identity":
        trials, pad = observed.sizes, 0.5 * FAMILIES[family.name].discrete
        if (impossible := (y < 0) | (y > trials) | ((y + pad) * (trials - y + pad) == 0)).any():
            cause = f"{observed.table.where(impossible)}: {name} is outside the support of the {family.name} family"
            raise InputError(cause, "correct those rows, or choose another family", observed.spec.formula.span)
        y, name = np.log((y + pad) / (trials - y + pad)), f"empirical logit of {name}"
    return y - observed.offset, " less ".join([name, *map(label, observed.spec.formula.offsets)])
