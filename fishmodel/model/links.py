"""Link functions."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special as sf

from fishmodel.arrays import Floats

Map = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Link:
    """`log_mean` and `log_complement` are log(mean) and log(1 - mean), without overflow."""

    name: str
    forward: Map
    inverse: Map
    log_mean: Map = np.log
    log_complement: Map = np.negative


def softplus(x: Floats) -> Floats:
    """log(1 + exp(x)), several times quicker than np.logaddexp."""
    return np.asarray(np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x))))


LINKS = {
    link.name: link
    for link in (
        Link("identity", np.asarray, np.asarray),
        Link("log", np.log, np.exp, np.asarray),
        Link("logit", sf.logit, sf.expit, lambda eta: -softplus(-eta), lambda eta: -softplus(eta)),
        Link("probit", sf.ndtri, sf.ndtr, sf.log_ndtr, lambda eta: sf.log_ndtr(-eta)),
        Link(
            "cloglog",
            lambda mean: np.log(-np.log1p(-mean)),
            lambda eta: -np.expm1(-np.exp(eta)),
            lambda eta: np.log(-np.expm1(-np.exp(np.maximum(eta, -700)))),
            lambda eta: -np.exp(np.minimum(eta, 700)),
        ),
    )
}
