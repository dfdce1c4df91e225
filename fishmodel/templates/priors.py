"""How each engine states a prior."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fishmodel.arrays import Floats
from fishmodel.dsl.priors import DISTRIBUTIONS as ARGUMENTS
from fishmodel.model.distributions import DISTRIBUTIONS
from fishmodel.model.parameters import POWERS, Parameter
from fishmodel.templates.names import Names

FLAT_REACH = 1e6  # a node of JAGS needs a proper prior: a flat one is uniform out to this many first guesses

# For a prior on x to each power: that power, x from it, and the log of its derivative. Both engines read these.
_SCALES = {
    1: ("{}", "{}", ""),
    2: ("{}^2", "sqrt({})", " + log(2 * {})"),
    -1: ("1 / {}", "1 / {}", " - 2 * log({})"),
    -2: ("1 / {}^2", "1 / sqrt({})", " + log(2) - 3 * log({})"),
}
_JAGS_NODES = {1: "", 2: "variance", -1: "inverse", -2: "precision"}
_JAGS_DISTRIBUTIONS = {
    "normal": ("norm", "{0}, 1 / {1}^2"),
    "student_t": ("t", "{1}, 1 / {2}^2, {0}"),
    "cauchy": ("t", "{0}, 1 / {1}^2, 1"),
    "uniform": ("unif", "{0}, {1}"),
    "flat": ("unif", "{0}, {1}"),
    "exponential": ("exp", "{0}"),
    "gamma": ("gamma", "{0}, {1}"),
    "inv_gamma": ("gamma", "{0}, {1}"),
    "lognormal": ("lnorm", "{0}, 1 / {1}^2"),
    "beta": ("beta", "{0}, {1}"),
    "lkj": ("beta", "{0}, {0}"),
}


@dataclass(frozen=True)
class PriorText:
    parameter: Parameter
    names: Names

    @property
    def arguments(self) -> Floats:
        """The numbers that travel as data. A uniform's are its bounds, so it needs no truncation."""
        parameter = self.parameter
        if parameter.flat:
            reach = abs(parameter.guess or 1) ** POWERS[parameter.prior.scale] * FLAT_REACH
            return np.asarray(np.minimum(parameter.prior_bounds, reach))
        uniform = parameter.prior.distribution == "uniform"
        return np.array(parameter.prior_bounds if uniform else parameter.prior.arguments)

    @property
    def log_mass(self) -> float:
        return 0.0 if self.parameter.prior.distribution == "uniform" else float(np.log(self.parameter.mass))

    @property
    def _slots(self) -> list[str]:
        return [f"{self.names(self.parameter, 'prior')}[{i + 1}]" for i in range(len(self.arguments))]

    @property
    def bounds(self) -> dict[str, str]:
        """The finite ones, by side."""
        power = POWERS[self.parameter.prior.scale]
        texts = [f"{bound:g}" for bound in self.parameter.bounds]
        if self.parameter.prior.distribution == "uniform":
            texts = [_SCALES[power][1].format(slot) for slot in self._slots[:: np.sign(power)]]
        sides = zip(("lower", "upper"), texts, self.parameter.bounds, strict=True)
        return {side: text for side, text, bound in sides if np.isfinite(bound)}

    def __str__(self) -> str:
        """For a comment. The arguments go by their names, since their values are data."""
        prior = self.parameter.prior
        text = "flat" if self.parameter.flat else f"{prior.distribution}({', '.join(ARGUMENTS[prior.distribution])})"
        return f"{self.parameter} ~ {text if prior.scale == 'sd' else f'{prior.scale}({text})'}"

    def jags_bounded(self, free: str) -> tuple[str, str]:
        """The parameter from an unbounded node, and the terms that its log Jacobian adds."""
        lower, upper = self.bounds.get("lower"), self.bounds.get("upper")
        if upper:
            # A correlation that rounds to 1 would make its matrix singular.
            inside = f"min(max({free}, -30), 30)" if self.parameter.kind in ("cor", "rho") else free
            jacobian = f" + log({upper} - {lower}) + {free} - 2 * log(1 + exp({free}))"
            return f"{lower} + ({upper} - {lower}) * ilogit({inside})", jacobian
        if lower:
            return f"exp({free})" if lower == "0" else f"{lower} + exp({free})", f" + {free}"
        return free, ""

    def _density(self, call: str, power: int) -> str:
        """`call` is the distribution's log density, with a gap for the value."""
        name = self.names(self.parameter)
        if self.parameter.prior.distribution == "lkj":
            return call.format(f"({name} + 1) / 2") + " - log(2)"
        scaled, _, jacobian = (text.format(name) for text in _SCALES[power])
        return ("0" if self.parameter.flat else call.format(scaled)) + jacobian

    @property
    def stan_density(self) -> str:
        prior = self.parameter.prior
        distribution, slots = prior.distribution, self._slots
        if distribution == "lkj":
            distribution, slots = "beta", slots * 2
        return self._density(f"{distribution}_lpdf({{}} | {', '.join(slots)})", POWERS[prior.scale])

    @property
    def _power(self) -> int:
        """JAGS's distribution is of the parameter to this power."""
        prior = self.parameter.prior
        return POWERS[prior.scale] * (-1 if prior.distribution == "inv_gamma" else 1)

    @property
    def _jags(self) -> tuple[str, str]:
        distribution, arguments = _JAGS_DISTRIBUTIONS[self.parameter.prior.distribution]
        return distribution, arguments.format(*self._slots)

    @property
    def jags_density(self) -> str:
        return self._density("logdensity.{}({{}}, {})".format(*self._jags), self._power)

    @property
    def jags_node(self) -> str:
        lkj = self.parameter.prior.distribution == "lkj"
        return self.names(self.parameter, "unit" if lkj else _JAGS_NODES[self._power])

    def jags_value(self, value: float) -> float:
        return (value + 1) / 2 if self.parameter.prior.distribution == "lkj" else float(value**self._power)

    @property
    def jags_lines(self) -> list[str]:
        name, distribution = self.names(self.parameter), self.parameter.prior.distribution
        line = "{} ~ d{}({})".format(self.jags_node, *self._jags)
        if distribution == "lkj":
            return [line, f"{name} <- 2 * {self.jags_node} - 1"]
        if distribution not in ("uniform", "flat"):
            sides = zip(self.parameter.prior_bounds, DISTRIBUTIONS[distribution].support, strict=True)
            cuts = [bound if bound != own else None for bound, own in sides]
            if distribution == "inv_gamma":
                cuts = [cut and 1 / cut for cut in reversed(cuts)]
            if cuts != [None, None]:
                line += " T({}, {})".format(*("" if cut is None else repr(cut).removesuffix(".0") for cut in cuts))
        if self._power == 1:
            return [line]
        return [line, f"{name} <- {_SCALES[self._power][1].format(self.jags_node)}"]
