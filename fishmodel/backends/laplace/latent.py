"""Drawing the latent values at resampled points, with one factorisation for all the draws of a point."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from fishmodel.arrays import Floats, Ints
from fishmodel.backends.completion import check_finite
from fishmodel.backends.draws import CHUNK_CELLS
from fishmodel.model.parameters import Theta
from fishmodel.numerics.coordinates import select
from fishmodel.numerics.expansion import PROBES, Expansion
from fishmodel.numerics.marginal import Conditional, Marginal

MOST_PROBES = 400


class Drawer:
    """Evaluating the density at a point takes the same factorisation, so it can set `spare` draws aside meanwhile."""

    def __init__(self, marginal: Marginal, rng: np.random.Generator, spare: int = 0, room: int = 0) -> None:
        """`room` is how many points may have spare draws."""
        self._marginal, self._rng, self._spare, self._room = marginal, rng, spare, room
        self._spares: list[Floats] = []  # (spare, latent values), for the points in the order of their evaluation

    def _repeats(self, theta: Theta, conditional: Conditional, repeats: int) -> Iterator[Floats]:
        """That many draws for each theta, in parts: (some, thetas, latent values)."""
        shape, centre = conditional.mode.shape, conditional.mode

        def deviations(size: int) -> Floats:
            return conditional.cholesky.draw(self._rng.standard_normal((size, *shape)))

        if self._marginal.others:
            width = shape[0] * (shape[1] + sum(map(len, self._marginal.others)))
            first = deviations(max(PROBES, min(repeats, MOST_PROBES, 10 * CHUNK_CELLS // width)))
            centre = Expansion(self._marginal, theta, conditional).mean(first)
            yield centre + first[:repeats]
            repeats -= len(first)
        step = max(1, CHUNK_CELLS // max(centre.size, 1))
        for done in range(0, repeats, step):
            yield centre + deviations(min(step, repeats - done))

    def log_likelihood(self, theta: Theta) -> Floats:
        values = []
        for _, some in self._marginal.batches(theta):
            conditional = self._marginal.conditional(some)
            values.append(conditional.log_likelihood)
            if len(self._spares) < self._room:
                self._spares += list(np.vstack([*self._repeats(some, conditional, self._spare)]).swapaxes(0, 1))
        return np.concatenate(values)

    def _fresh(self, theta: Theta, counts: Ints) -> Iterator[tuple[int, int, Floats]]:
        """Each point's place, how many of its draws came before, and more draws. A batch has like counts."""
        order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        for part, some in self._marginal.batches(select(theta, order)):
            places, done = order[part], 0
            for drawn in self._repeats(some, self._marginal.conditional(some, normalised=False), counts[places[0]]):
                for place, own in zip(places, drawn.swapaxes(0, 1), strict=True):
                    yield place, done, own[: max(counts[place] - done, 0)]
                done += len(drawn)

    def draw(self, theta: Theta, chosen: Ints, kept: Ints) -> tuple[Floats, Floats]:
        """The coefficients at each `chosen` place in theta, and the other latent values at the `kept` ones of those."""
        model, counts = self._marginal.model, np.bincount(chosen)
        size, slots, starts = len(model.coefficients), np.argsort(chosen, kind="stable"), np.cumsum(counts) - counts
        coefficients, effects = np.empty((len(chosen), size)), np.empty((len(kept), model.size - size), np.float32)
        row = np.full(len(chosen), -1)
        row[kept] = np.arange(len(kept))

        def store(place: int, done: int, latent: Floats) -> None:
            own = slots[starts[place] + done :][: len(latent)]
            coefficients[own], effects[row[own][row[own] >= 0]] = latent[:, :size], latent[row[own] >= 0, size:]

        lacking = counts.copy()
        for place, spare in enumerate(self._spares[: len(counts)]):
            store(place, max(counts[place] - len(spare), 0), spare[: counts[place]])
            lacking[place] = max(counts[place] - len(spare), 0)
        for fresh in self._fresh(theta, lacking):
            store(*fresh)
        check_finite(coefficients, effects)
        return coefficients, effects
