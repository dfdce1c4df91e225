"""The distribution of single observations, given the parameters, the latent values and perhaps their neighbours."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fishmodel.arrays import Floats, Ints, Sparse
from fishmodel.model import Response
from fishmodel.model.families import Given
from fishmodel.model.keys import Chain
from fishmodel.model.parameters import Theta, columns

Tap = tuple[Ints, Floats]  # a neighbour for each row, and its weight, (draws or 1, rows)


def _serial(response: Response, rows: Ints, theta: Theta, both_ways: bool) -> tuple[list[Tap], Floats]:
    """An error given its neighbours is N(sum of weight * neighbour's error, (sigma * spread)^2): taps and spread."""
    assert response.serial
    state, chain = response.serial.key, response.serial.block.outer
    assert isinstance(chain, Chain)

    def step(into: Ints) -> tuple[Floats, Floats]:
        gaps, which = np.unique(chain.gaps[into], return_inverse=True)
        phi, variance = chain.transition(gaps, theta)
        return phi[:, which] * (chain.previous[into] >= 0), variance[:, which]

    row_of, own = np.argsort(state), state[rows]
    later = (own + 1) % chain.size  # the first state of a series has phi = 0, so it is no neighbour of the one before
    (phi, variance), (onward, onward_variance) = step(own), step(later)
    before, after = (
        np.where(chain.previous[into] >= 0, row_of[other], rows) for into, other in ((own, own - 1), (later, later))
    )
    if not both_ways:
        return [(before, phi)], np.sqrt(variance)
    given_both = 1 / (1 / variance + onward**2 / onward_variance)
    return [(before, given_both * phi / variance), (after, given_both * onward / onward_variance)], np.sqrt(given_both)


@dataclass(frozen=True, eq=False)
class Pointwise:
    """Some rows of a response, at some draws.

    Under serial errors a row is conditioned on the one before it, so that the densities multiply to the likelihood;
    or `both_ways`, on every other row, as leaving it out requires.
    """

    response: Response
    matrix: Sparse  # the response's, over all its rows
    rows: Ints
    theta: Theta
    both_ways: bool = False

    @cached_property
    def _neighbours(self) -> tuple[list[Tap], Floats]:
        if self.response.serial is None:
            return [], np.ones(1)
        return _serial(self.response, self.rows, self.theta, self.both_ways)

    @cached_property
    def y(self) -> Floats:
        return np.asarray(self.response.observed.y[self.rows])

    @cached_property
    def given(self) -> Given:
        given = self.response.given(self.theta, self.response.observed.sizes[self.rows])
        return replace(given, sigma=given.sigma * self._neighbours[1])

    @property
    def loadings(self) -> list[tuple[Sparse, Floats]]:
        """The predictor depends on the latent values through the sum of weight * matrix."""
        own = self.matrix[self.rows], np.ones((1, len(self.rows)))
        return [own, *((self.matrix[rows], -weight) for rows, weight in self._neighbours[0])]

    def _linear(self, rows: Ints, latent: Floats) -> Floats:
        response = self.response
        eta = (self.matrix[rows] @ latent).T + response.observed.offset[rows]
        if response.sampled:
            eta += columns(self.theta, response.sampled) @ response.sampled_matrix[rows].T
        return np.asarray(eta)

    def predictor(self, latent: Floats) -> Floats:
        """(latent values, draws) -> (draws, rows), with what the neighbours' errors predict."""
        eta = self._linear(self.rows, latent)
        for rows, weight in self._neighbours[0]:
            eta += weight * (self.response.observed.y[rows] - self._linear(rows, latent))
        return eta

    def log_density(self, eta: Floats) -> Floats:
        return self.response.family.log_density(self.y, eta, self.given)
