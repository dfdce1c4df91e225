"""The criteria that condition on the latent terms: deviance, DIC, PED, WAIC and leave-one-out.

An observation is left out by reweighting the draws. Where those weights cannot be trusted, the latent values are
integrated out and only the parameters reweighted; and where even that fails, the posterior is sampled again without it.
"""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np

from fishmodel.arrays import Bools, Floats
from fishmodel.model.parameters import Theta
from fishmodel.numerics.coordinates import count, select
from fishmodel.numerics.marginal import Marginal
from fishmodel.results.criteria.cavity import cavities
from fishmodel.results.criteria.evidence import Evidence
from fishmodel.results.criteria.observed import Observed, Outcome
from fishmodel.results.criteria.optimism import has_infinite_mean, optimism
from fishmodel.results.criteria.pointwise import Pointwise
from fishmodel.results.criteria.weights import Weights

CELLS = 10_000_000  # observations times draws, past which fewer draws are used
FEWEST_DRAWS = 1000
BLOCK_CELLS, MOST_BLOCKS = 250_000, 400  # each block of observations also takes a pass over all of them
CAVITY_DRAWS = (128, 512)
CAVITY_WORK = 4_000_000  # entries of the precision, over all those draws
LUCKY = 0.1  # the share of uneven weights with a high k, past which the others are doubted too
MAX_REFITS = 25
MIN_SOUND = 0.9  # the share of draws at which a cavity must be more than rounding


class Conditional:
    """Each array has a value for every observation; `mean`, `plug_in`, `waic` and `loo` are log densities."""

    def __init__(self, observed: Observed, evidence: Evidence) -> None:
        self._observed, self._evidence, self._rng = observed, evidence, evidence.stream(0)
        self.mean, self.plug_in, self.waic, self.loo = np.zeros((4, len(observed)))
        self.optimism = np.zeros((2, len(observed)))  # on the scale of deviance, and its simulation's variance
        self.doubtful, self._uneven = np.zeros((2, len(observed)), bool)
        draws, model = evidence.fit.draws, observed.model
        theta, latent = draws.joint(draws.spaced(max(CELLS // len(observed), FEWEST_DRAWS)))
        latent, step = np.ascontiguousarray(latent.T), max(BLOCK_CELLS // len(latent), len(observed) // MOST_BLOCKS, 1)
        self._typical = {name: np.median(values, keepdims=True) for name, values in draws.theta.items()}
        self._typical |= {p.name: theta[p.name].mean(keepdims=True) for each in model.responses for p in each.sampled}
        self._centre = latent.mean(axis=1, keepdims=True)
        for outcome in observed.outcomes:
            for first in range(outcome.start, end := outcome.start + len(outcome.lead), step):
                self._reweight(outcome, slice(first, min(first + step, end)), theta, latent)
        centres = {each: model.predictor(each, self._typical, self._centre.T) for each in model.responses}
        self.unbounded = [each for each, eta in centres.items() if has_infinite_mean(each, draws.theta, eta)]
        self.high_k, self.refitted = int(self.doubtful.sum()), 0
        if self.high_k:
            # Where many have a high k, the rest with uneven weights passed by luck, and their scores are too kind.
            widely = model.gaussian or self.high_k > LUCKY * self._uneven.sum()
            size = int(np.clip(CAVITY_WORK // max(len(self._marginal.pattern), 1), *CAVITY_DRAWS))
            spread = np.unique(np.arange(size) * len(draws) // size)
            self._integrate(self.doubtful | (self._uneven & widely), select(draws.theta, spread), reweight=True)
        if self.doubtful.sum() <= MAX_REFITS:
            for place in np.flatnonzero(self.doubtful):
                self._refit(np.arange(len(observed)) == place)

    @cached_property
    def _marginal(self) -> Marginal:
        return Marginal(self._observed.model)

    def _reweight(self, outcome: Outcome, block: slice, theta: Theta, latent: Floats) -> None:
        together, parts = np.zeros((count(theta), block.stop - block.start)), []
        for response, places in outcome.places.items():
            if not len(rows := np.flatnonzero((places >= block.start) & (places < block.stop))):
                continue
            view, own = Pointwise(response, self._observed.model.matrices[response], rows, theta), places[rows]
            logs, typical = view.log_density(eta := view.predictor(latent)), replace(view, theta=self._typical)
            self.mean[own] += logs.mean(axis=0)
            self.plug_in[own] += typical.log_density(typical.predictor(self._centre))[0]
            if response.serial:
                both = replace(view, both_ways=True)
                logs = both.log_density(both.predictor(latent))
            together[:, own - block.start] += logs
            parts.append((view, eta, own))
        top, weights = together.max(axis=0), Weights.of(-together)
        self.waic[block] = top + np.log(np.exp(together - top).mean(axis=0)) - together.var(axis=0, ddof=1)
        self.loo[block], self.doubtful[block] = weights.log_mean(together), weights.doubtful
        self._uneven[block] = weights.uneven
        for view, eta, own in parts:
            self.optimism[:, own] += optimism(view, eta, weights.take(own - block.start), self._rng)

    def _integrate(self, chosen: Bools, theta: Theta, reweight: bool) -> None:
        """Without `reweight`, the draws already leave the chosen observation out."""
        found = cavities(self._marginal, theta, self._observed.by_response(chosen))
        places = [self._observed.places[cavity.view.response][cavity.view.rows] for cavity in found]
        together, column = np.zeros((count(theta), chosen.sum())), chosen.cumsum() - 1
        for cavity, own in zip(found, places, strict=True):
            together[:, column[own]] += np.where(cavity.sound, cavity.log_density, -np.inf)
        sound = np.isfinite(together)
        weights = Weights.of(np.where(sound, -together * reweight, -np.inf))
        self.loo[chosen], self.optimism[:, chosen] = weights.log_mean(together), 0
        self.doubtful[chosen] = weights.doubtful | (sound.mean(axis=0) < MIN_SOUND)
        for cavity, own in zip(found, places, strict=True):
            own_weights = weights.take(column[own])
            self.optimism[:, own] += optimism(cavity.view, cavity.mean, own_weights, self._rng, cavity.variance)

    def _refit(self, chosen: Bools) -> None:
        reduced = self._evidence.without(self._observed.by_response(chosen))
        if reduced and reduced.marginal.model.free == self._observed.model.free:
            self._integrate(chosen, reduced.draws(CAVITY_DRAWS[0]), reweight=False)
            ratio = self._evidence.whole.estimate.plus(reduced.estimate, -1)
            self.loo[chosen] = ratio.value
            self.doubtful[chosen] |= not ratio.reliable
            self.refitted += 1
