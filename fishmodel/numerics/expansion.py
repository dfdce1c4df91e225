"""What Laplace's approximation leaves out, to the next order.

With f the log likelihood of a row, C = A H^-1 A' the covariance of the rows' linear predictors and v its diagonal,
the latent mean lies H^-1 A'(f''' v) / 2 from the mode, and the log likelihood lacks

    sum f''''_i v_i^2 / 8 + sum f'''_i f'''_j (v_i v_j C_ij / 8 + C_ij^3 / 12).

C is never formed: its powers are averages over random deviations of covariance H^-1.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fishmodel.arrays import Floats
from fishmodel.model.parameters import Theta
from fishmodel.numerics.marginal import Conditional, Marginal
from fishmodel.numerics.rows import higher_derivative

PROBES = 8  # deviations behind each estimate of v; its noise widens a draw of skewness g by a factor 1 + g^2 / 32


@dataclass(frozen=True)
class Expansion:
    """Deviations are (repeats, draws, latent values), and everything along the rows joins all the responses' rows."""

    marginal: Marginal
    theta: Theta
    conditional: Conditional

    def _derivative(self, order: int) -> Floats:
        mode, theta = self.conditional.mode, self.theta
        etas = [(rows.response, rows.spread(mode) + rows.response.offset(theta)) for rows in self.marginal.rows]
        return np.concatenate([higher_derivative(response, theta, eta, order) for response, eta in etas], axis=-1)

    @cached_property
    def _third(self) -> Floats:
        return self._derivative(3)

    def _spread(self, latent: Floats) -> Floats:
        return np.concatenate([rows.spread(latent) for rows in self.marginal.rows], axis=-1)

    def _pull(self, values: Floats) -> Floats:
        """A'(f''' values)"""
        ends = np.cumsum([len(rows.response) for rows in self.marginal.rows])
        parts = np.split(self._third * values, ends[:-1], axis=-1)
        return np.asarray(sum(rows.gather(part) for rows, part in zip(self.marginal.rows, parts, strict=True)))

    def _variances(self, deviations: Floats) -> Floats:
        return np.concatenate([rows.variances(deviations) for rows in self.marginal.rows], axis=-1)

    def mean(self, deviations: Floats) -> Floats:
        return self.conditional.mode + self.conditional.cholesky.solve(self._pull(self._variances(deviations))) / 2

    def determined(self, deviations: Floats) -> Floats:
        """How many latent values' worth these rows determine: the sum of -f'' v."""
        curvatures = self.marginal.objective(self.theta, self.conditional.form, self.conditional.mode)[2]
        return np.asarray(np.sum(np.hstack(curvatures) * self._variances(deviations), axis=1))

    def next_term(self, first: Floats, second: Floats) -> Floats:
        """From two independent sets of deviations, so that no product holds the square of an error."""
        solve, variances = self.conditional.cholesky.solve, (self._variances(first), self._variances(second))
        fourth = np.sum(self._derivative(4) * variances[0] * variances[1], axis=-1)
        shifted = np.sum(self._pull(variances[0]) * solve(self._pull(variances[1])), axis=-1)
        crossed = np.array([self._pull(self._spread(a) * self._spread(b)) for a, b in zip(first, second, strict=True)])
        return np.asarray((fourth + shifted) / 8 + np.mean(np.sum(crossed * solve(crossed), axis=-1), axis=0) / 12)

    def skewness(self, place: int) -> Floats:
        """Of one latent value."""
        unit = np.zeros(self.conditional.mode.shape)
        unit[:, place] = 1
        covariances = self.conditional.cholesky.solve(unit)
        along = self._spread(covariances)
        return np.asarray(np.sum(self._third * along * along * along, axis=-1) / covariances[:, place] ** 1.5)
