"""The verdict on an importance sample, and on the approximation behind it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fishmodel.arrays import Floats, Ints
from fishmodel.backends.laplace.correction import MAX_ERROR, Correction
from fishmodel.backends.laplace.effort import MIN_ESS, Effort
from fishmodel.backends.laplace.integration import Integration
from fishmodel.backends.laplace.modes import Mode, shares
from fishmodel.backends.verdict import Verdict
from fishmodel.errors import Problem, listing
from fishmodel.model import Model
from fishmodel.numerics.coordinates import Coordinates
from fishmodel.numerics.importance import MAX_K

MAX_SKEWNESS = 1.1  # the log of a rate that rests on a single count has 1
MAX_SECOND_MODE = 0.02
STAN = "use --backend stan"


def _effective_size(values: Floats, points: Ints) -> float:
    """Of a mean over draws, where those from one point vary together."""
    centred = values - values.mean()
    return float(len(values) * min(1, centred @ centred / max(np.sum(np.bincount(points, centred) ** 2), 1e-300)))


@dataclass(frozen=True)
class Judgement:
    model: Model
    effort: Effort
    modes: list[Mode]
    correction: Correction | None
    corrected: bool  # whether that was applied
    integration: Integration

    @cached_property
    def _points(self) -> Ints:
        """With no parameter to sample, the draws are independent."""
        return self.integration.chosen if self.model.free else np.arange(self.effort.draws)

    @cached_property
    def effective_size(self) -> float:
        return float(len(self._points) ** 2 / np.sum(np.bincount(self._points) ** 2))

    @property
    def convergence(self) -> dict[str, Floats]:
        draws, bulk, tail = self.integration.draws, [], []
        for values in self.model.reported(draws.theta, draws.coefficients).values():
            ordered = np.sort(values)
            low, high = ordered[len(values) // 20], ordered[-1 - len(values) // 20]
            bulk.append(_effective_size(np.searchsorted(ordered, values).astype(float), self._points))
            tail.append(min(_effective_size(1.0 * beyond, self._points) for beyond in (values <= low, values >= high)))
        return {"ess_bulk": np.array(bulk), "ess_tail": np.array(tail), "r_hat": np.full(len(bulk), np.nan)}

    @property
    def diagnostics(self) -> dict[str, float]:
        sample, error = self.integration.sample, self.integration.table_error
        found = {"importance_ess": self.effective_size, "pareto_k": sample.pareto_k, "points": len(sample.points)}
        found |= {"modes": len(self.modes)} | ({} if error is None else {"table_error": error})
        return found | ({"laplace_shift": c.size, "laplace_error": c.error} if (c := self.correction) else {})

    def _approximation_faults(self, correction: Correction) -> Iterator[Problem]:
        if not correction.sound:
            worst = self.model.free[np.argmax(np.abs(correction.shifts))]
            moved = f"moves {worst} by {correction.size:.2g} posterior sds" if correction.size < 100 else "is unbounded"
            cause = f"Laplace's approximation is poor here: the next term of its expansion {moved}"
            yield Problem(f"{cause}, as happens when each effect has few rows, or rows that say little", STAN)
        elif not self.corrected and correction.size > MAX_ERROR:
            cause = f"Laplace's approximation is off by about {correction.size:.2g} posterior sds"
            yield Problem(f"{cause}, and could not be corrected because the posterior has another mode", STAN)
        pairs = zip(self.model.coefficients, correction.skewness, strict=True)
        if skewed := [each for each, skewness in pairs if not abs(skewness) <= MAX_SKEWNESS]:
            cause = f"the posterior of {listing(skewed, 4)} is far from normal, as when a level has only zeros"
            yield Problem(cause, f"{STAN}, or give those coefficients tighter priors")

    def _mode_faults(self) -> Iterator[Problem]:
        if (share := 1 - shares(self.modes)[0]) > MAX_SECOND_MODE:
            first, second = (mode.normal for mode in self.modes[:2])
            apart = self.model.free[np.argmax(np.abs(first.mean - second.mean) / np.hypot(first.sd, second.sd))]
            values = Coordinates(self.model.parameters).constrain(np.array([first.mean, second.mean]))[0][apart.name]
            cause = (
                f"the posterior has more than one mode: {apart} is near {values[0]:.3g} in one "
                f"and near {values[1]:.3g} in another, and about {share:.0%} of the mass is outside the first"
            )
            yield Problem(cause, f"{STAN} and see whether its chains agree, or rule one mode out by a prior")

    def _sampling_faults(self) -> Iterator[Problem]:
        sample, settings = self.integration.sample, self.effort.settings
        more = f"more draws (--chains {settings.chains} --draws {max(4 * settings.draws, 1000)})"
        if sample.heavy:
            cause = f"a few points carry the importance sample: Pareto k is {sample.pareto_k:.2f}, above {MAX_K}"
            yield Problem(cause, f"{STAN}, or try {more}; check that every prior is proper")
        if self.effective_size < MIN_ESS:
            cause = f"too few effective draws: the importance ESS is {self.effective_size:.0f}, below {MIN_ESS}"
            yield Problem(cause, f"run longer, with {more}, or {STAN}")

    @property
    def verdict(self) -> Verdict:
        sample, correction = self.integration.sample, self.correction
        evidence = "The draws are independent."
        if self.model.free:
            tail = f"Pareto k is {sample.pareto_k:.2f}"
            if not (sample.pareto_k <= MAX_K or sample.heavy):
                tail = f"no weight is over {sample.weights.max() * len(sample.points):.1f} times their mean"
            evidence = f"The importance ESS is {self.effective_size:.0f}, and {tail}."
            if correction and correction.sound and self.corrected:
                evidence += f" The next-order correction moved parameters by up to {correction.size:.2f} sds."
        approximation = self._approximation_faults(correction) if correction else ()
        return Verdict(evidence, (*approximation, *self._mode_faults(), *self._sampling_faults()))
