"""The latent values given theta, and the likelihood with them integrated out.

Both are exact when every response is Gaussian. Otherwise they are Laplace's approximation at the conditional mode.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fishmodel.arrays import Bools, Floats
from fishmodel.model import Model
from fishmodel.model.parameters import Theta
from fishmodel.numerics.capacity import check_factor, check_products
from fishmodel.numerics.coordinates import Coordinates, count, select
from fishmodel.numerics.quadratic import LOG_2PI, Form, Quadratic
from fishmodel.numerics.rows import Rows, slopes
from fishmodel.numerics.starts import Starts
from fishmodel.sparse import Cholesky

NEWTON_TOLERANCE = 1e-9  # on g'H^-1 g, the squared distance to the mode in posterior sds
ROUGH_TOLERANCE = 1e-4  # the log density is then good to about 0.01
PATIENT_STEPS, MAX_NEWTON_STEPS = 25, 100  # a search that takes many steps is probably fighting rounding error
BATCH_SECONDS = 3e-3  # once a call's factorisations cost this much, its overhead is hidden

Objective = tuple[Floats, Floats, list[Floats]]


@dataclass(frozen=True)
class Conditional:
    """N(mode, H^-1) for each draw. `cholesky` holds only until the next conditional of as many draws is made."""

    form: Form
    mode: Floats
    peak: Floats  # log p(y, mode | theta)
    cholesky: Cholesky

    @property
    def log_likelihood(self) -> Floats:
        return np.asarray(self.peak + (self.mode.shape[1] * LOG_2PI - self.cholesky.log_det()) / 2)

    def draw(self, rng: np.random.Generator) -> Floats:
        return self.mode + self.cholesky.draw(rng.standard_normal(self.mode.shape))


class Marginal:
    """`tolerance` may be raised where the density's values are not going to be differenced."""

    def __init__(self, model: Model) -> None:
        check_products(model)
        self.model, self.coordinates, self.tolerance = model, Coordinates(model.parameters), NEWTON_TOLERANCE
        self.others = [response for response in model.responses if not response.noise]
        self.rows = [Rows(response, model.matrices[response]) for response in self.others]
        entries = [rows.entries() for rows in self.rows]
        self.quadratic = Quadratic(model, [each for own in entries for each in own])
        self.pattern = self.quadratic.pattern
        check_factor(model, self.pattern)
        for rows, own in zip(self.rows, entries, strict=True):
            rows.attach(own, self.pattern)
        widest = max(len(each) if not each.noise or each.noise.serial else 1 for each in model.responses)
        self.batch = max(1, min(self.pattern.batch, 60_000 // widest, int(BATCH_SECONDS / self.costs[0])))
        self._starts = Starts(self.quadratic.origin, len(self.coordinates.free))
        self._stale: dict[int, Cholesky] = {}
        self.log_posterior = self.coordinates.posterior(self.log_likelihood)

    @cached_property
    def costs(self) -> tuple[float, float]:
        """Roughly, the seconds of a factorisation and of a Newton step; counted, so that a seed fixes every choice."""
        columns = self.pattern.factor_columns.astype(float)
        factorising = 3e-10 * columns @ columns + 1e-8 * columns.sum()
        stepping = 1.2e-9 * columns.sum() + 3e-9 * len(self.pattern) + 2.5e-8 * sum(map(len, self.others))
        return float(factorising + 2e-8 * len(self.pattern) + 2e-6), float(stepping + 1e-6)

    def batches(self, theta: Theta) -> Iterator[tuple[slice, Theta]]:
        for first in range(0, count(theta), self.batch):
            yield (part := slice(first, first + self.batch)), select(theta, part)

    def log_likelihood(self, theta: Theta) -> Floats:
        return np.concatenate([self.conditional(part).log_likelihood for _, part in self.batches(theta)])

    def log_joint(self, theta: Theta, latent: Floats) -> Floats:
        """log p(y, latent | theta)"""
        return self.objective(theta, self.quadratic.at(theta), latent)[0] + self._base(theta)

    def conditional(self, theta: Theta, normalised: bool = True) -> Conditional:
        """Without `normalised` it is quicker, and good only for drawing."""
        form = self.quadratic.at(theta, normalised)
        if self.others:
            mode, peak, cholesky = self._newton(theta, form)
            return Conditional(form, mode, peak + self._base(theta) if normalised else peak, cholesky)
        cholesky = self.pattern.factorise(form.precision)
        shift = cholesky.solve(form.linear)
        peak = form.constant + np.sum(form.linear * shift, axis=1) / 2
        return Conditional(form, self.quadratic.origin + shift, peak, cholesky)

    def _base(self, theta: Theta) -> Floats:
        return sum((rows.base(theta) for rows in self.rows), np.zeros(1))

    def objective(self, theta: Theta, form: Form, latent: Floats) -> Objective:
        """The log joint density less the families' bases, its gradient, and each other response's row curvatures."""
        shift = latent - self.quadratic.origin
        gradient = form.linear - self.pattern.multiply(form.precision, shift)
        value, curvatures = form.constant + np.sum((form.linear + gradient) * shift, axis=1) / 2, []
        for rows in self.rows:
            kernel, slope, curvature = slopes(rows.response, theta, rows.spread(latent) + rows.response.offset(theta))
            value += kernel.sum(axis=1)
            gradient += rows.gather(slope)
            curvatures.append(curvature)
        return value, gradient, curvatures

    def _factorise(self, form: Form, curvatures: list[Floats]) -> Cholesky:
        """An outlier under a heavy-tailed family curves upward; where that leaves no maximum, it counts for nothing."""

        def factorise(floor: Floats) -> Cholesky:
            parts = zip(self.rows, curvatures, strict=True)
            added = sum(rows.precision(np.maximum(curvature, floor)) for rows, curvature in parts)
            return self.pattern.factorise(form.precision + added)

        cholesky = factorise(np.full((1, 1), -np.inf))
        indefinite = np.isnan(cholesky.log_det())
        return factorise(np.where(indefinite, 0, -np.inf)[:, None]) if indefinite.any() else cholesky

    def _advance(self, theta: Theta, form: Form, latent: Floats, value: Floats, step: Floats) -> Objective:
        """Shortens `step`, in place, until no draw loses by it. The value is NaN where that cannot be done."""
        for _ in range(24):
            trial = self.objective(theta, form, latent + step)
            worse = step.any(axis=1) & ~(trial[0] >= value - 1e-11 * np.abs(value))
            if not worse.any():
                break
            step[worse] /= 4
        trial[0][worse] = np.nan
        return trial

    @np.errstate(all="ignore")
    def _newton(self, theta: Theta, form: Form) -> tuple[Floats, Floats, Cholesky]:
        """Keeps the last factorisation for as long as its steps converge quickly enough to pay."""
        points = self.coordinates.unconstrain(theta) / self.coordinates.units
        latent = self._starts.predict(points)
        value, gradient, curvatures = self.objective(theta, form, latent)
        if (lost := ~np.isfinite(value)).any():
            latent[lost] = self.quadratic.origin
            value, gradient, curvatures = self.objective(theta, form, latent)
        moving, before, (factorising, stepping) = np.isfinite(value), np.inf, self.costs
        cholesky, slowest = self._stale.get(count(theta)), 0.7 if factorising > 8 * stepping else 0.02
        for taken in range(MAX_NEWTON_STEPS):
            tolerance = self.tolerance if taken < PATIENT_STEPS else ROUGH_TOLERANCE
            step, distance = _direction(cholesky, gradient, moving) if cholesky else (gradient, np.zeros(1))
            if cholesky is None or not tolerance / 2 < distance.max() < slowest * before:
                cholesky = self._factorise(form, curvatures)
                step, distance = _direction(cholesky, gradient, moving)
                if not (moving := distance > np.maximum(tolerance, 1e-15 * np.abs(value))).any():
                    break
            before, step = distance.max(), step * moving[:, None]
            value, gradient, curvatures = self._advance(theta, form, latent, value, step)
            latent, moving = latent + step, moving & ~np.isnan(value)
        assert cholesky is not None
        found = ~moving & np.isfinite(value + cholesky.log_det())
        self._stale[count(theta)] = cholesky
        self._starts.remember(points[found], (latent + step)[found])
        return latent, np.where(found, value, np.nan), cholesky


def _direction(cholesky: Cholesky, gradient: Floats, moving: Bools) -> tuple[Floats, Floats]:
    """Newton's step and its squared length in sds; both are zero where they cannot be computed."""
    step = cholesky.solve(gradient)
    distance = np.sum(step * gradient, axis=1)
    failed = ~(moving & np.isfinite(distance))
    step[failed], distance[failed] = 0, 0
    return step, distance
