"""The criteria that condition on the latent terms: deviance, DIC, PED, WAIC and leave-one-out.

An observation is left out by reweighting the draws. Where those weights cannot be trusted, the latent values are
integrated out and only the parameters reweighted; and where even that fails, the posterior is sampled again without it.
"""

from __future__ import annotations

import numpy as np

from fishmodel.arrays import Bools, Floats, Ints
from fishmodel.model.parameters import Theta
from fishmodel.numerics.coordinates import count, select
from fishmodel.results.criteria.cavity import Cavity, cavities
from fishmodel.results.criteria.evidence import Evidence
from fishmodel.results.criteria.observed import Observed, Outcome
from fishmodel.results.criteria.optimism import has_infinite_mean, optimism
from fishmodel.results.criteria.pointwise import Pointwise, is_serial
from fishmodel.results.criteria.weights import Weights

CELLS = 10_000_000  # observations times draws, past which fewer draws are used
FEWEST_DRAWS = 1000
BLOCK_CELLS = 250_000
CAVITY_DRAWS = (128, 512)
CAVITY_WORK = 4_000_000  # entries of the precision, over all those draws
MAX_REFITS = 25
MIN_SOUND = 0.9  # the share of draws at which a cavity must be more than rounding


class Conditional:
    """Each array has a value for every observation, as a log density or, for `optimism`, a deviance."""

    def __init__(self, observed: Observed, evidence: Evidence) -> None:
        self._observed, self._evidence, self._rng = observed, evidence, evidence.stream(0)
        self.mean, self.plug_in, self.waic, self.loo, self.optimism = np.zeros((5, len(observed)))
        self.doubtful = np.zeros(len(observed), bool)
        draws, model = evidence.fit.draws, observed.model
        theta, latent = draws.joint(draws.spaced(max(CELLS // len(observed), FEWEST_DRAWS)))
        latent, step = np.ascontiguousarray(latent.T), max(1, BLOCK_CELLS // len(latent))
        self._typical = {name: np.median(values, keepdims=True) for name, values in draws.theta.items()}
        self._typical |= {p.name: theta[p.name].mean(keepdims=True) for each in model.responses for p in each.sampled}
        self._centre = latent.mean(axis=1, keepdims=True)
        for outcome in observed.outcomes:
            for first in range(outcome.start, outcome.start + len(outcome.lead), step):
                self._reweight(
                    outcome, slice(first, min(first + step, outcome.start + len(outcome.lead))), theta, latent
                )
        centres = {each: model.predictor(each, self._typical, self._centre.T) for each in model.responses}
        self.unbounded = [each for each, eta in centres.items() if has_infinite_mean(each, draws.theta, eta)]
        self.integrated, self.refitted = int(self.doubtful.sum()), 0
        if self.doubtful.any():
            size = int(np.clip(CAVITY_WORK // max(len(evidence.marginal.pattern), 1), *CAVITY_DRAWS))
            spread = np.unique(np.arange(size) * len(draws) // size)
            self._integrate(self.doubtful.copy(), select(draws.theta, spread), reweight=True)
        if self.doubtful.sum() <= MAX_REFITS:
            for place in np.flatnonzero(self.doubtful):
                self._refit(np.arange(len(observed)) == place)

    def _reweight(self, outcome: Outcome, block: slice, theta: Theta, latent: Floats) -> None:
        together, matrices = np.zeros((count(theta), block.stop - block.start)), self._observed.model.matrices
        for part, places in outcome.places.items():
            if not len(rows := np.flatnonzero((places >= block.start) & (places < block.stop))):
                continue
            view, typical = (Pointwise(part, matrices[part], rows, each) for each in (theta, self._typical))
            logs = view.log_density(eta := view.predictor(latent))
            weights, own = Weights.of(-logs), places[rows]
            self.mean[own] += logs.mean(axis=0)
            self.plug_in[own] += typical.log_density(typical.predictor(self._centre))[0]
            self.optimism[own] += optimism(view, eta, weights, self._rng, None)
            self.doubtful[own] |= weights.doubtful
            if is_serial(part):
                view = Pointwise(part, matrices[part], rows, theta, both_ways=True)
                logs = view.log_density(view.predictor(latent))
            together[:, own - block.start] += logs
        if len(outcome.parts) > 1 or is_serial(outcome.lead):
            weights = Weights.of(-together)
        top = together.max(axis=0)
        self.waic[block] = top + np.log(np.exp(together - top).mean(axis=0)) - together.var(axis=0, ddof=1)
        self.loo[block] = weights.log_mean(together)
        self.doubtful[block] |= weights.doubtful

    def _integrate(self, chosen: Bools, theta: Theta, reweight: bool) -> None:
        """Without `reweight`, the draws already leave the chosen observation out."""

        def weigh(logs: Floats, sound: Bools) -> Weights:
            found = Weights.of(np.where(sound, -logs * reweight, -np.inf))
            return Weights(found.values, found.doubtful | (sound.mean(axis=0) < MIN_SOUND))

        rows, column = self._observed.by_response(chosen), np.cumsum(chosen) - 1
        together, sound = np.zeros((count(theta), chosen.sum())), np.ones((count(theta), chosen.sum()), bool)
        self.optimism[chosen], self.doubtful[chosen] = 0, False
        for response, found in cavities(self._evidence.marginal, theta, rows).items():
            own: Ints = self._observed.places[response][rows[response]]
            onward: Cavity = found[0]
            weights = weigh(onward.log_density, onward.sound)
            self.optimism[own] += optimism(onward.view, onward.mean, weights, self._rng, onward.variance)
            self.doubtful[own] |= weights.doubtful
            together[:, column[own]] += found[-1].log_density
            sound[:, column[own]] &= found[-1].sound
        weights = weigh(together, sound)
        self.loo[chosen] = weights.log_mean(np.where(sound, together, -np.inf))
        self.doubtful[chosen] |= weights.doubtful

    def _refit(self, chosen: Bools) -> None:
        if reduced := self._evidence.without(self._observed.by_response(chosen)):
            if reduced.marginal.coordinates.free == self._evidence.marginal.coordinates.free:
                self._integrate(chosen, reduced.draws(CAVITY_DRAWS[0]), reweight=False)
            ratio = self._evidence.whole.estimate.plus(reduced.estimate, -1)
            self.loo[chosen], self.doubtful[chosen] = ratio.value, self.doubtful[chosen] | (not ratio.reliable)
            self.refitted += 1
