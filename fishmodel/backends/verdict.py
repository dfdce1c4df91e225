"""Whether a fit can be trusted, and what to do if not."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from fishmodel.arrays import Floats
from fishmodel.backends.draws import Draws
from fishmodel.errors import Problem, listing
from fishmodel.model import Model
from fishmodel.model.parameters import Parameter
from fishmodel.numerics.coordinates import Coordinates

PRIOR_TAIL = 0.005  # a posterior median this far out in its prior is a surprise
PRIOR_PULL = 0.5  # posterior sds by which the prior must move the mean, for the surprise to matter
AT_BOUND = 0.012  # the share of draws within a tenth of an sd of a bound; a normal cut at 1.55 sds has this


@dataclass(frozen=True)
class Verdict:
    """A fault means that the fit is not to be trusted. A note is worth reading, but the draws are sound."""

    evidence: str
    faults: tuple[Problem, ...] = ()
    notes: tuple[Problem, ...] = ()

    @property
    def ok(self) -> bool:
        return not self.faults

    def adding(self, faults: Iterable[Problem] = (), notes: Iterable[Problem] = ()) -> Verdict:
        return Verdict(self.evidence, (*self.faults, *faults), (*self.notes, *notes))

    def render(self, head: str) -> str:
        findings = [each.render("problem") for each in self.faults] + [each.render("note") for each in self.notes]
        return "\n".join([f"Verdict: {head}. {self.evidence}", *findings])

    def __str__(self) -> str:
        return self.render("the fit can be used" if self.ok else "DO NOT TRUST THIS FIT")


def _fights(parameter: Parameter, values: Floats) -> bool:
    """Power-scaling: a prior moves the posterior mean by about its log's covariance with the parameter."""
    if parameter.flat or parameter.prior.distribution == "uniform":
        return False
    low, high = parameter.prior_quantile(np.array([PRIOR_TAIL, 1 - PRIOR_TAIL]))
    coordinates = Coordinates((parameter,))
    points = coordinates.unconstrain(coordinates.complete(values[:, None]))[:, 0]
    pull = np.cov(points, parameter.log_prior(values))[0, 1] / points.std()
    return bool(not low < np.median(values) < high and abs(pull) > PRIOR_PULL)


def _pressed_bounds(parameter: Parameter, values: Floats) -> list[float]:
    """A scale may lie at zero and a correlation at one; only a bound that a prior or a family imposes is noted."""
    imposed = [b for b, own in zip(parameter.bounds, parameter.support, strict=True) if b != own]
    imposed = list(parameter.bounds) if parameter.kind == "power" else imposed
    return [bound for bound in imposed if np.mean(np.abs(values - bound) < 0.1 * values.std()) > AT_BOUND]


def prior_notes(model: Model, draws: Draws) -> list[Problem]:
    values = {each: draws.theta[each.name] for each in model.free}
    values |= dict(zip(model.coefficients, draws.coefficients.T, strict=True))
    values = {each: drawn for each, drawn in values.items() if np.ptp(drawn) > 0}
    notes = []
    if fighting := [f"{each} ~ {each.prior}" for each, drawn in values.items() if _fights(each, drawn)]:
        cause = f"the data fight these priors, and are held back by them: {listing(fighting)}"
        notes.append(Problem(cause, "check their units, and widen them unless they are firm knowledge"))
    if pressed := [f"{each} at {bound:g}" for each, drawn in values.items() for bound in _pressed_bounds(each, drawn)]:
        cause = f"the posterior presses on a bound: {listing(pressed)}"
        notes.append(Problem(cause, "widen the prior; a Tweedie power's own bounds are fixed, so try another family"))
    return notes
