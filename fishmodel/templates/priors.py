"""How each engine states a prior."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fishmodel.arrays import Floats
from fishmodel.model.distributions import DISTRIBUTIONS
from fishmodel.model.parameters import POWERS, Parameter
from fishmodel.templates.names import Names

FLAT_REACH = 1e6  # JAGS has no improper priors: a flat one is uniform out to this many first guesses

_STAN_SCALES = {1: "{x}", 2: "square({x})", -2: "inv_square({x})"}
_STAN_JACOBIANS = {1: "", 2: " + log(2 * {x})", -2: " + log(2) - 3 * log({x})"}
_STAN_UNSCALED = {1: "{}", 2: "sqrt({})", -2: "inv_sqrt({})"}
_JAGS_DISTRIBUTIONS = {
    "normal": "dnorm({0}, 1 / {1}^2)",
    "student_t": "dt({1}, 1 / {2}^2, {0})",
    "cauchy": "dt({0}, 1 / {1}^2, 1)",
    "uniform": "dunif({0}, {1})",
    "flat": "dunif({0}, {1})",
    "exponential": "dexp({0})",
    "gamma": "dgamma({0}, {1})",
    "inv_gamma": "dgamma({0}, {1})",
    "lognormal": "dlnorm({0}, 1 / {1}^2)",
    "beta": "dbeta({0}, {1})",
    "lkj": "dbeta({0}, {0})",
}
_JAGS_NODES = {2: ("variance", "sqrt({})"), -2: ("precision", "1 / sqrt({})"), -1: ("inverse", "1 / {}")}


@dataclass(frozen=True)
class PriorText:
    parameter: Parameter
    names: Names

    @property
    def arguments(self) -> Floats:
        """The numbers that travel as data. A uniform's are its bounds, so it needs no truncation."""
        parameter = self.parameter
        if parameter.flat:
            reach = (FLAT_REACH * parameter.guess) ** np.sign(POWERS[parameter.prior.scale])
            return np.asarray(
                np.minimum(parameter.prior_bounds, abs(reach) ** abs(POWERS[parameter.prior.scale]) + FLAT_REACH)
            )
        return np.array(
            parameter.prior_bounds if parameter.prior.distribution == "uniform" else parameter.prior.arguments
        )

    @property
    def log_mass(self) -> float:
        return 0.0 if self.parameter.prior.distribution == "uniform" else float(np.log(self.parameter.mass))

    @property
    def _slots(self) -> list[str]:
        return [f"{self.names(self.parameter, 'prior')}[{i + 1}]" for i in range(len(self.arguments))]

    @property
    def stan_bounds(self) -> dict[str, str]:
        """The finite ones, by side."""
        power = POWERS[self.parameter.prior.scale]
        texts = [f"{bound:g}" for bound in self.parameter.bounds]
        if self.parameter.prior.distribution == "uniform":
            texts = [_STAN_UNSCALED[power].format(slot) for slot in self._slots[:: np.sign(power)]]
        sides = zip(("lower", "upper"), texts, self.parameter.bounds, strict=True)
        return {side: text for side, text, bound in sides if np.isfinite(bound)}

    @property
    def stan_density(self) -> str:
        prior, x = self.parameter.prior, self.names(self.parameter)
        power = POWERS[prior.scale]
        if prior.distribution == "lkj":
            return f"beta_lpdf(({x} + 1) / 2 | {self._slots[0]}, {self._slots[0]}) - log(2)"
        density = f"{prior.distribution}_lpdf({_STAN_SCALES[power].format(x=x)} | {', '.join(self._slots)})"
        return ("0" if self.parameter.flat else density) + _STAN_JACOBIANS[power].format(x=x)

    @property
    def _power(self) -> int:
        """JAGS samples the parameter to this power."""
        prior = self.parameter.prior
        return POWERS[prior.scale] * (-1 if prior.distribution == "inv_gamma" else 1)

    @property
    def jags_node(self) -> str:
        if self.parameter.prior.distribution == "lkj":
            return self.names(self.parameter, "unit")
        return self.names(self.parameter, _JAGS_NODES[self._power][0] if self._power != 1 else "")

    def jags_value(self, value: float) -> float:
        return (value + 1) / 2 if self.parameter.prior.distribution == "lkj" else float(value**self._power)

    @property
    def jags_lines(self) -> list[str]:
        name, distribution = self.names(self.parameter), self.parameter.prior.distribution
        line = f"{self.jags_node} ~ {_JAGS_DISTRIBUTIONS[distribution].format(*self._slots)}"
        if distribution == "lkj":
            return [line, f"{name} <- 2 * {self.jags_node} - 1"]
        if distribution not in ("uniform", "flat"):
            sides = zip(self.parameter.prior_bounds, DISTRIBUTIONS[distribution].support, strict=True)
            cuts = [bound if bound != own else None for bound, own in sides]
            if distribution == "inv_gamma":
                cuts = [cut and 1 / cut for cut in reversed(cuts)]
            if cuts != [None, None]:
                line += " T({}, {})".format(*("" if cut is None else repr(cut).removesuffix(".0") for cut in cuts))
        return [line] + (
            [f"{name} <- {_JAGS_NODES[self._power][1].format(self.jags_node)}"] if self._power != 1 else []
        )
