"""A smooth map from N(0, 1) to each coordinate's posterior, through which Stan samples it.

The log of an sd that may be zero, or the logit of a correlation that may be one, has a narrow peak and a long
exponential tail, and no one step size suits both. A map that grows as z^2 on that side makes the tail normal.
`Warp` does the like for importance sampling, with a closed inverse; the kink in its Jacobian would cost Stan its step.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special as sf

from fishmodel.arrays import Floats
from fishmodel.numerics.mode import Normal

MATCHED = np.linspace(-2, 2, 9)  # the normal quantiles that are matched
LEAST_SLOPE = 0.3  # of the spread, so that a tail which the sample missed can still be reached


def _basis(z: Floats) -> Floats:
    return np.stack([np.ones_like(z), z, -(np.logaddexp(0, -z) ** 2), np.logaddexp(0, z) ** 2], axis=-1)


@dataclass(frozen=True)
class Bend:
    """x = a + b z - c softplus(-z)^2 + d softplus(z)^2, with b > 0 and c, d >= 0."""

    terms: Floats  # (coordinates, 4)

    @classmethod
    def straight(cls, normal: Normal) -> Bend:
        return cls(np.column_stack([normal.mean, normal.sd, np.zeros((len(normal.mean), 2))]))

    @classmethod
    def fit(cls, points: Floats, weights: Floats) -> Bend:
        from scipy.optimize import lsq_linear

        quantiles = np.quantile(points, sf.ndtr(MATCHED), axis=0, weights=weights, method="inverted_cdf").T
        precision, terms = np.exp(-(MATCHED**2) / 4), []
        for own in quantiles:
            centre, spread = np.median(own), (own[-3] - own[2]) / 2
            design, wanted = _basis(MATCHED) * precision[:, None], (own - centre) / spread * precision
            found = lsq_linear(design, wanted, ([-np.inf, LEAST_SLOPE, 0, 0], np.inf), method="bvls").x
            terms.append(found * spread + [centre, 0, 0, 0])
        return cls(np.array(terms))

    def __call__(self, standard: Floats) -> Floats:
        return np.asarray(np.einsum("dck,ck->dc", _basis(standard), self.terms))

    def inverse(self, points: Floats) -> Floats:
        """By Newton's method."""
        _, slope, left, right = self.terms.T
        z = np.zeros_like(points)
        for _ in range(100):
            rate = slope + 2 * (left * np.logaddexp(0, -z) * sf.expit(-z) + right * np.logaddexp(0, z) * sf.expit(z))
            step = (points - self(z)) / rate
            z += step
            if np.all(np.abs(step) < 1e-7):
                break
        return z
