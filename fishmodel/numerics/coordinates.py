"""Unbounded coordinates for the free parameters; the same maps as Stan's, so a metric carries over."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special as sf

from fishmodel.arrays import Floats
from fishmodel.model.parameters import Parameter, Theta

LogDensity = Callable[[Floats], Floats]  # (points, dimensions) -> (points,)

NOTHING = ("",)  # a key of every Theta, so that a model with no parameters still knows its number of draws


def count(theta: Theta) -> int:
    return len(theta[NOTHING])


def select(theta: Theta, draws: Floats | slice) -> Theta:
    return {name: values[draws] for name, values in theta.items()}


@dataclass(frozen=True, eq=False)
class Coordinates:
    parameters: tuple[Parameter, ...]

    @cached_property
    def free(self) -> tuple[Parameter, ...]:
        return tuple(each for each in self.parameters if not each.fixed)

    def complete(self, values: Floats) -> Theta:
        """(draws, free parameters) on their own scale -> Theta, with the fixed ones."""
        fixed = {each.name: np.full(len(values), each.prior.arguments[0]) for each in self.parameters if each.fixed}
        free = {each.name: column for each, column in zip(self.free, values.T, strict=True)}
        return {NOTHING: np.zeros(len(values)), **fixed, **free}

    def constrain(self, points: Floats) -> tuple[Theta, Floats]:
        """The parameters at (points, free) coordinates, and the log Jacobian."""
        values, jacobian = np.array(points, float), np.zeros(len(points))
        for column, (lower, upper) in zip(values.T, (each.bounds for each in self.free), strict=True):
            if np.isfinite(upper - lower):
                jacobian += np.log(upper - lower) + sf.log_expit(column) + sf.log_expit(-column)
                column[:] = lower + (upper - lower) * sf.expit(column)
            elif np.isfinite(lower):
                jacobian += column
                column[:] = lower + np.exp(column)
        return self.complete(values), jacobian

    def unconstrain(self, theta: Theta) -> Floats:
        points = np.empty((count(theta), len(self.free)))
        for column, each in zip(points.T, self.free, strict=True):
            (lower, upper), values = each.bounds, theta[each.name]
            if np.isfinite(upper - lower):
                column[:] = sf.logit(np.clip((values - lower) / (upper - lower), 1e-15, 1 - 1e-15))
            else:
                column[:] = np.log(np.maximum(values - lower, 1e-300)) if np.isfinite(lower) else values
        return points

    def log_prior(self, theta: Theta) -> Floats:
        return sum((each.log_prior(theta[each.name]) for each in self.free), np.zeros(count(theta)))

    def posterior(self, log_likelihood: Callable[[Theta], Floats]) -> LogDensity:
        """The log posterior of the coordinates, with every constant; -inf where it cannot be computed."""

        def log_density(points: Floats) -> Floats:
            with np.errstate(all="ignore"):
                theta, jacobian = self.constrain(points)
                total = log_likelihood(theta) + self.log_prior(theta) + jacobian
            return np.where(np.isfinite(total), total, -np.inf)

        return log_density

    @cached_property
    def start(self) -> Floats:
        """Each parameter's guess, or the middle of its bounds where the guess is outside them."""
        guesses = []
        for each in self.free:
            lower, upper = each.bounds
            inside = (lower + upper) / 2 if np.isfinite(upper - lower) else lower + 1
            guesses.append(each.guess if lower < each.guess < upper else inside)
        return np.asarray(self.unconstrain(self.complete(np.array([guesses])))[0])

    @property
    def units(self) -> Floats:
        return np.array([1.0 if np.isfinite(each.bounds[0]) else each.unit for each in self.free])
