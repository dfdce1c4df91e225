"""Serial errors at any rows, given the residuals that were observed."""

from __future__ import annotations

from bisect import bisect_left

import numpy as np

from fishmodel.arrays import Floats, Ints
from fishmodel.model import Response
from fishmodel.model.blocks import Placed
from fishmodel.model.keys import Chain, Key
from fishmodel.results.prediction.fresh import neighbour
from fishmodel.results.prediction.predictor import Predictor, Sample, locate
from fishmodel.tables import Table

REMEMBERED_GAPS = 500


class SerialErrors:
    """An error follows the nearest residuals before and after it. A fitted row's own is left out, as in a gap."""

    def __init__(self, sample: Sample, response: Response, serial: Placed, table: Table) -> None:
        assert isinstance(serial.block.outer, Chain)
        self._chain, self._theta, self._y = serial.block.outer, sample.theta, response.observed.y
        self._sigma = sample.theta[serial.block.inner.parameters[0].name]
        self._places, new = locate(serial.loading, table)
        self._keys, self._row_of = self._chain.keys + new, np.argsort(serial.key)
        self._fitted = Predictor(sample, response, response.observed.table)
        self._bridges: dict[object, tuple[list[Floats], Floats]] = {}

    def at(self, rows: Ints) -> tuple[Floats, Floats]:
        """Their means and sds."""
        wanted, codes = np.unique(self._places[rows], return_inverse=True)
        bridges = [self._bridge(self._keys[place]) for place in wanted]
        states = np.unique([state for weights, _ in bridges for state in weights]).astype(int)
        fitted = self._row_of[states]
        residuals = dict(zip(states, self._y[fitted, None] - self._fitted.at(fitted), strict=True))
        zero = np.zeros(len(self._sigma))
        means = [sum((weight * residuals[state] for state, weight in each.items()), zero) for each, _ in bridges]
        return np.array(means)[codes], np.array([sd for _, sd in bridges])[codes]

    def _bridge(self, key: Key) -> tuple[dict[int, Floats], Floats]:
        """The weight of each neighbouring state, and the sd. Both depend only on the gaps."""
        chain = self._chain
        place = bisect_left(chain.keys, key)
        near = {i: each for i in range(place - 2, place + 2) if (each := neighbour(chain, key, i))}
        before = [i for i, each in near.items() if chain.gap(each, key) > 0][-1:]
        after = [i for i, each in near.items() if chain.gap(each, key) < 0][:1]
        known = [near[i] for i in before + after]
        gaps = (*(chain.gap(each, key) for each in known), None if before else chain.gap(None, key))
        if gaps not in self._bridges:
            if len(self._bridges) > REMEMBERED_GAPS:
                self._bridges.clear()
            bridge = chain.bridge(key, known, self._theta)
            self._bridges[gaps] = [weight for _, weight in bridge.neighbours], bridge.sd * self._sigma
        weights, sd = self._bridges[gaps]
        return dict(zip(before + after, weights, strict=True)), sd
