"""The latent values given theta, and the likelihood with them integrated out.

Both are exact when every response is Gaussian. Otherwise they are Laplace's approximation at the conditional mode.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fishmodel.arrays import Floats
from fishmodel.model import Model, Response
from fishmodel.model.parameters import Theta
from fishmodel.numerics.coordinates import Coordinates, count, select
from fishmodel.numerics.quadratic import LOG_2PI, Entries, Form, Quadratic
from fishmodel.sparse import Cholesky

NEWTON_TOLERANCE = 1e-9  # on g'H^-1 g, the squared distance to the mode in posterior sds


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


def slopes(response: Response, theta: Theta, eta: Floats) -> tuple[Floats, Floats, Floats]:
    """Each row's log likelihood kernel, with its slope and its downward curvature in eta by central differences."""
    step = 1e-3 * (np.min(response.given(theta).sigma) if response.link.name == "identity" else 1.0)
    y, given = response.observed.y, response.given(theta)
    below, value, above = (response.family.kernel(y, eta + shift, given) for shift in (-step, 0, step))
    return value, (above - below) / (2 * step), (2 * value - above - below) / step**2


class Marginal:
    def __init__(self, model: Model) -> None:
        self.model, self.coordinates = model, Coordinates(model.parameters)
        self.others = [response for response in model.responses if not response.noise]
        rows = {response: np.arange(len(response)) for response in self.others}
        entries = [Entries.sandwich(model.matrices[response], rows[response], rows[response]) for response in rows]
        self.quadratic = Quadratic(model, entries)
        self.pattern = self.quadratic.pattern
        self._curvatures = [each.onto(self.pattern) for each in entries]
        self._transposed = [model.matrices[response].T.tocsr() for response in self.others]
        widest = max(len(each) if not each.noise or each.noise.serial else 1 for each in model.responses)
        self.batch = max(1, min(self.pattern.batch, 60_000 // widest))
        self._warm = self.quadratic.origin[None]
        self._stale: dict[int, Cholesky] = {}
        self.log_posterior = self.coordinates.posterior(self.log_likelihood)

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
            return self._newton(theta, form)
        cholesky = self.pattern.factorise(form.precision)
        shift = cholesky.solve(form.linear)
        peak = form.constant + np.sum(form.linear * shift, axis=1) / 2
        return Conditional(form, self.quadratic.origin + shift, peak, cholesky)

    def _base(self, theta: Theta) -> Floats:
        bases = (each.family.base(each.observed.y, each.given(theta)).sum(axis=-1) for each in self.others)
        return sum(bases, np.zeros(1))

    def objective(self, theta: Theta, form: Form, latent: Floats) -> tuple[Floats, Floats, list[Floats]]:
        """The log joint density less the families' bases, its gradient, and each other response's row curvatures."""
        shift = latent - self.quadratic.origin
        gradient = form.linear - self.pattern.multiply(form.precision, shift)
        value, curvatures = form.constant + np.sum((form.linear + gradient) * shift, axis=1) / 2, []
        for response, transposed in zip(self.others, self._transposed, strict=True):
            kernel, slope, curvature = slopes(response, theta, self.model.predictor(response, theta, latent))
            value += kernel.sum(axis=1)
            gradient += (transposed @ slope.T).T
            curvatures.append(curvature)
        return value, gradient, curvatures

    def _factorise(self, form: Form, curvatures: list[Floats]) -> Cholesky:
        """An outlier under a heavy-tailed family curves upward; where that leaves no maximum, it counts for nothing."""
        for floor in (-np.inf, 0.0):
            parts = zip(self._curvatures, curvatures, strict=True)
            added = sum((matrix @ np.fmax(np.fmin(curvature, 1e100), floor).T).T for matrix, curvature in parts)
            cholesky = self.pattern.factorise(np.ascontiguousarray(form.precision + added))
            if np.isfinite(cholesky.log_det()).all():
                break
        return cholesky

    def _newton(self, theta: Theta, form: Form) -> Conditional:
        """Starts from the last mode, and keeps the last factorisation for as long as its steps converge quickly."""
        draws = count(theta)
        latent = np.repeat(self._warm, draws, axis=0)
        value, gradient, curvatures = self.objective(theta, form, latent)
        cholesky, before, moving = self._stale.get(draws), np.inf, np.isfinite(value)
        for _ in range(200):
            step, distance = _direction(cholesky, gradient, moving) if cholesky else (gradient, np.zeros(1))
            if cholesky is None or not NEWTON_TOLERANCE < distance.max() < before / 8:
                cholesky = self._factorise(form, curvatures)
                step, distance = _direction(cholesky, gradient, moving)
                if (moving := distance > NEWTON_TOLERANCE).sum() == 0:
                    break
            before = distance.max()
            for _ in range(40):
                trial = self.objective(theta, form, latent + step)
                worse = moving & ~(trial[0] >= value - 1e-11 * np.abs(value))
                if not worse.any():
                    break
                step[worse] /= 3
            latent, (value, gradient, curvatures) = latent + step, trial
        assert cholesky is not None
        self._stale[draws] = cholesky
        found = Conditional(form, latent, np.where(moving, np.nan, value + self._base(theta)), cholesky)
        if np.isfinite(quality := found.log_likelihood).any():
            self._warm = latent[[np.nanargmax(quality)]]
        return found


def _direction(cholesky: Cholesky, gradient: Floats, moving: Floats) -> tuple[Floats, Floats]:
    gradient = np.where(moving[:, None], np.nan_to_num(gradient), 0.0)
    step = np.nan_to_num(cholesky.solve(gradient))
    return step, np.nan_to_num(np.sum(step * gradient, axis=1))
