"""How far Laplace's approximation is off, judged by the next term of its expansion, and the correction for that.

A constant error in the log likelihood does not move the posterior. What does is how the error varies over it.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fishmodel.arrays import Floats
from fishmodel.numerics.expansion import Expansion
from fishmodel.numerics.marginal import Marginal
from fishmodel.numerics.mode import Normal

PAIRS = 12
PROBED, REACH = 1.0, 3.0  # in sds: where the term is measured, and how far it is extrapolated
MAX_SHIFT, MAX_ERROR = 3.0, 0.15  # in sds
RATIO = 5.0  # against quadrature, the error left is about this times the shift times the term per determined value


@dataclass(frozen=True)
class Correction:
    """The next term is taken as linear along each side of each of the mode's axes."""

    normal: Normal
    rises: Floats  # (2, dimensions): per sd, downward and upward
    smallness: float  # the term for each latent value that the rows determine
    skewness: Floats  # of each coefficient, at the mode

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, marginal: Marginal, normal: Normal, rng: np.random.Generator) -> Correction:
        """Every point gets the same random signs, so most of the noise cancels between them."""
        signs = rng.choice([-1.0, 1.0], (2 * PAIRS, 1, marginal.model.size))
        moves = PROBED * np.linalg.cholesky(normal.covariance).T
        terms = []
        for point in [*(normal.mean - moves), *(normal.mean + moves), normal.mean]:
            theta = marginal.coordinates.constrain(point[None])[0]
            expansion = Expansion(marginal, theta, marginal.conditional(theta, normalised=False))
            deviations = expansion.conditional.cholesky.draw(signs)
            terms.append(expansion.next_term(deviations[:PAIRS], deviations[PAIRS:])[0])
        smallness = np.abs(terms).mean() / max(expansion.determined(deviations)[0], 1)
        skewness = [expansion.skewness(place)[0] for place in range(len(marginal.model.coefficients))]
        return cls(normal, (np.reshape(terms[:-1], (2, -1)) - terms[-1]) / PROBED, float(smallness), np.array(skewness))

    @property
    def shifts(self) -> Floats:
        """How far the term moves each parameter, in its own sds."""
        slope = (self.rises[1] - self.rises[0]) / 2
        return np.asarray(np.linalg.cholesky(self.normal.covariance) @ slope / self.normal.sd)

    @property
    def size(self) -> float:
        return float(np.nan_to_num(np.abs(self.shifts).max(initial=0), nan=np.inf, posinf=np.inf))

    @property
    def error(self) -> float:
        """Roughly, by how many sds the terms after it would move a parameter."""
        return RATIO * self.size * self.smallness

    @property
    def usable(self) -> bool:
        return self.size < MAX_SHIFT

    @property
    def sound(self) -> bool:
        return self.usable and self.error <= MAX_ERROR

    @property
    def moved(self) -> Normal:
        return Normal(self.normal.mean + self.shifts * self.normal.sd, self.normal.covariance)

    def __call__(self, points: Floats) -> Floats:
        standard = np.clip(self.normal.standard(points), -REACH - self.size, REACH + self.size)
        return np.asarray(np.sum(np.abs(standard) * np.where(standard < 0, *self.rises), axis=1))
