"""Giving each parameter its prior: the user's most specific key, or a default."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace

from fishmodel.dsl.spec import Name, PriorSpec, Spec
from fishmodel.dsl.syntax import dotted
from fishmodel.errors import InputError, Problems, suggest
from fishmodel.model.parameters import Interval, Parameter, Prior

SCALES = ("sd", "sigma")


def default(distribution: str, *arguments: float) -> Prior:
    """Rounded, so that what is printed is what is used."""
    return Prior(distribution, tuple(float(f"{value:.5g}") + 0.0 for value in arguments), default=True)


def penalised_complexity(side: str, value: float, probability: float) -> Prior:
    """P(sd > value) or P(range < value) is `probability`: an exponential on the sd, or on 1 / range."""
    written = f"pc({side}={value:.5g}, prob={probability:g})"
    if side == "above":
        return Prior("exponential", (-math.log(probability) / value,), written=written)
    return Prior("inv_gamma", (1.0, -math.log(probability) * value), written=written)


class PriorBook:
    """Makes the model's parameters, and keeps track of which keys were used."""

    def __init__(self, spec: Spec, stored: Mapping[str, Prior], problems: Problems) -> None:
        self._keys, self._stored, self._problems = spec.priors, stored, problems
        self._wholes = {response.name: response.whole for response in spec.responses if response.whole}
        self._used: set[Name] = set()
        self._names: list[str] = []

    def parameter(
        self, name: Name, kind: str, support: Interval, fallback: Prior, guess: float, unit: float = 1.0
    ) -> Parameter:
        self._names.append(dotted(name))
        parameter = Parameter(name, kind, support, self._stored.get(dotted(name), fallback), guess, unit)
        with self._problems.gather():
            if written := self.best(name):
                return _checked(replace(parameter, prior=_prior(written, parameter)), written)
        return parameter

    def best(self, name: Name) -> PriorSpec | None:
        # `tonnage` also stands for `tonnage[large]`, and `y` for `y_presence`; an exact part counts for more.
        wider = {part.partition("[")[0] for part in name} | {self._wholes.get(part, part) for part in name}
        matches = [prior for prior in self._keys if set(prior.key.parts) <= wider | set(name)]
        self._used.update(prior.key.parts for prior in matches)

        def rank(prior: PriorSpec) -> tuple[int, int]:
            return len(prior.key.parts), len(set(prior.key.parts) & set(name))

        matches.sort(key=rank, reverse=True)
        if len(matches) > 1 and rank(matches[0]) == rank(matches[1]):
            first, second = (dotted(prior.key.parts) for prior in matches[:2])
            raise InputError(
                f"the priors {first} and {second} both match {dotted(name)}, and neither has more parts",
                f"add a prior with the key {dotted(name)}",
                matches[1].key.span,
            )
        return matches[0] if matches else None

    def used(self) -> tuple[PriorSpec, ...]:
        """The keys that matched. One that did not is a fault, unless it was inherited."""
        for prior in self._keys:
            if prior.key.parts not in self._used and not prior.inherited:
                key = dotted(prior.key.parts)
                shorter = [name.partition(".")[2] for name in self._names]
                fix = suggest(key, dict.fromkeys(self._names + shorter))
                self._problems.add(f"the prior key {key} matches no parameter", fix, prior.key.span)
        return tuple(prior for prior in self._keys if prior.key.parts in self._used)


def _prior(written: PriorSpec, parameter: Parameter) -> Prior:
    kinds, use = {
        "pc_above": (SCALES, "pc(above=...) is for a standard deviation"),
        "pc_below": (("range",), "pc(below=...) is for a range"),
        "lkj": (("cor",), "lkj is for correlations"),
    }.get(written.distribution, ((parameter.kind,), ""))
    if written.scale != "sd":
        kinds, use = SCALES, f"{written.scale}(...) is for a standard deviation"
    if parameter.kind not in kinds:
        raise InputError(f"{use}, and {parameter} is not one", "use another prior, or a narrower key", written.span)
    if written.distribution.startswith("pc_"):
        return penalised_complexity(written.distribution.removeprefix("pc_"), *written.arguments)
    if written.distribution == "fixed" and written.scale != "sd":
        sd = math.sqrt(max(written.arguments[0], 0))
        return Prior("fixed", (1 / sd if sd and written.scale == "precision" else sd,))
    return Prior(written.distribution, written.arguments, written.scale)


def _checked(parameter: Parameter, written: PriorSpec) -> Parameter:
    lower, upper = parameter.support
    if parameter.fixed:
        if lower < parameter.prior.arguments[0] < upper:
            return parameter
        fix = "to drop a term, take it out of the formula; for an autocorrelation of 1, use rw1"
        raise InputError(f"{parameter} must be strictly between {lower:g} and {upper:g}", fix, written.span)
    if parameter.prior_bounds[0] >= parameter.prior_bounds[1] or parameter.mass < 1e-9:
        cause = f"{parameter.prior} puts no mass where {parameter} can be, between {lower:g} and {upper:g}"
        raise InputError(cause, "move the prior into that interval", written.span)
    if parameter.flat and math.isfinite(upper - lower):
        return replace(parameter, prior=Prior("uniform", (lower, upper)))
    return parameter
