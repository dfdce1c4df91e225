"""Correlation functions, at lags measured in each one's own range."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fishmodel.arrays import Floats


def matern_correlation(lag: Floats) -> Floats:
    """Smoothness 1, where the range is sqrt(8) / kappa."""
    from scipy.special import k1

    scaled = np.maximum(np.sqrt(8) * lag, 1e-300)
    return np.asarray(scaled * k1(scaled))


def _spherical(lag: Floats) -> Floats:
    h = np.minimum(lag, 1)
    return np.asarray(1 - 1.5 * h + 0.5 * h**3)


def _cubic(lag: Floats) -> Floats:
    h = np.minimum(lag, 1)
    return np.asarray(1 - 7 * h**2 + 8.75 * h**3 - 3.5 * h**5 + 0.75 * h**7)


@dataclass(frozen=True)
class Shape:
    correlation: Callable[[Floats], Floats]
    range_definition: str


SHAPES = {
    "matern": Shape(matern_correlation, "sqrt(8)/kappa, where the correlation is 0.14, as in matern() and INLA"),
    "spherical": Shape(_spherical, "where the correlation reaches 0"),
    "exponential": Shape(lambda lag: np.exp(-3 * lag), "three times the scale, where the correlation is 0.05"),
    "cubic": Shape(_cubic, "where the correlation reaches 0"),
}
