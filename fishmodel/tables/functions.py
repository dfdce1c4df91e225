"""The fixed table of numeric operators and functions."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from fishmodel.arrays import Floats


def _boxcox(x: Floats, power: Floats) -> Floats:
    return np.where(power == 0, np.log(x), np.expm1(power * np.log(x)) / power)


ORDERINGS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}

FUNCTIONS: dict[str, Callable[..., Floats | float]] = {
    **ORDERINGS,
    "+": np.add,
    "-": lambda x, y=None: -x if y is None else x - y,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "%": np.mod,
    "log": np.log,
    "log10": np.log10,
    "log1p": np.log1p,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "floor": np.floor,
    "ceil": np.ceil,
    "round": np.rint,  # halves go to the even neighbour, as in R
    "sin": np.sin,
    "cos": np.cos,
    "pi": lambda: np.pi,
    "min": np.minimum,
    "max": np.maximum,
    "boxcox": _boxcox,
}
