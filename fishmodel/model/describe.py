"""A model in words and plain-text equations."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from fishmodel.dsl.syntax import dotted
from fishmodel.model.blocks import Block, Loading
from fishmodel.model.design import Design, Factor
from fishmodel.model.factors import Covariance, Spde
from fishmodel.model.keys import Chain
from fishmodel.model.model import Model, Response
from fishmodel.model.parameters import Parameter, Prior


def _index(loading: Loading) -> str:
    parts = [*map(str, loading.by), *([str(loading.time)] if loading.time else [])]
    return f"[{', '.join(parts)}]" if parts else ""


@dataclass(frozen=True)
class Summand:
    """A coefficient of that `name`, or one for each of its `levels`, or a `column` of a loading's block."""

    name: str
    covariate: str = ""  # what multiplies it
    levels: bool = False
    weighted: bool = False  # whether those levels' columns hold numbers, not just 0 and 1
    loading: Loading | None = None
    column: int = 0

    def __str__(self) -> str:
        if self.loading:
            effect = self.name + _index(self.loading)
        else:
            effect = f"coef[{self.name}]" if self.levels else dotted(("coef", self.name))
        return f"{effect} * {self.covariate}" if self.covariate else effect


def _covariate(name: str) -> str:
    return "" if name == "Intercept" else name


def predictor_terms(response: Response) -> Iterator[Summand]:
    """The linear predictor but for its offsets, for text and for typesetting alike."""
    for variables in response.design.products:
        own = Design((variables,)).names
        if len(own) == 1:
            yield Summand(own[0], _covariate(own[0]))
        else:
            labels = (each.label if isinstance(each, Factor) else each.names[0].partition("[")[0] for each in variables)
            weighted = not all(isinstance(each, Factor) for each in variables)
            yield Summand(":".join(labels), levels=True, weighted=weighted)
    for term in response.terms:
        if term.block.kind == "group":
            for column in term.loading.columns:
                effect = term.block.labels[column]
                yield Summand(dotted(effect[1:]), _covariate(effect[2]), loading=term.loading, column=column)
        elif term.block.kind != "coef":
            yield Summand(term.loading.term, loading=term.loading)


def summands(response: Response) -> list[str]:
    """The terms of the linear predictor."""
    return [str(each) for each in (*predictor_terms(response), *response.observed.spec.formula.offsets)]


def _likelihood(response: Response) -> list[str]:
    spec, mean = response.observed.spec, f"{response.name}.mean"
    left = str(spec.formula.left)
    if spec.whole:
        left = f"({left} > 0)" if response.family.discrete else f"{left} | {left} > 0"
    known = spec.family.sizes
    arguments = ", ".join([mean, *([str(known)] if known else []), *map(str, response.extras)])
    line = f"{left} ~ {response.family.name}({arguments})"
    serial = response.serial
    if serial:
        line = f"{left} = {mean} + {dotted(serial.block.name)}{_index(serial.loading)}"
    linked = mean if response.link.name == "identity" else f"{response.link.name}({mean})"
    lines = [
        line + (f", where {spec.rows}" if spec.rows else ""),
        f"{linked} = {' + '.join(summands(response)) or '0'}",
    ]
    return lines + ([_distribution(serial.block)] if serial else [])


def _chain(chain: Chain) -> str:
    start = "stationary" if chain.start is None else f"starting at {chain.start:g}"
    memory = f" with {chain.memory}" if chain.memory else ""
    return f"{chain.process.title}{memory}, {start}"


def _distribution(block: Block) -> str:
    inner, outer, name = block.inner, block.outer, dotted(block.name)
    if isinstance(inner, Covariance):
        members, sds = ", ".join(map(dotted, block.labels)), ", ".join(map(str, inner.sds))
        line = f"{members} ~ normal(0, {sds})"
        if inner.size > 1:
            line = f"({members}) ~ multi_normal(0, sds ({sds}), {dotted(('cor', *block.name))})"
        return line + (", given a zero sum" if block.sums_to_zero else "")
    if isinstance(inner, Spde):
        over_time = f"; over time, {_chain(outer)}" if isinstance(outer, Chain) else ""
        return f"{name} ~ Matern({inner.sd}, {inner.range}, smoothness 1){over_time}"
    if isinstance(outer, Chain):
        which = "marginal" if outer.process.marginal else "innovation"
        return f"{name} is {_chain(outer)}; {which} sd {inner.parameters[0]}"
    return f"{name} is the curved part of a penalised cubic spline, with sd {inner.parameters[0]}"


def equations(model: Model) -> list[str]:
    lines = [line for response in model.responses for line in _likelihood(response)]
    return lines + [_distribution(block) for block in model.effect_blocks]


def stated_priors(model: Model) -> dict[str, Parameter]:
    """Each prior under the name that it is stated for: a correlation matrix has one."""
    stated = {str(each): each for response in model.responses for each in response.coefficients}
    for each in model.parameters:
        stated[str(each).partition("[")[0] if each.kind == "cor" else str(each)] = each
    return stated


def default_priors(model: Model) -> dict[str, Prior]:
    """Those that were scaled to the model's table. `build_model` takes them, to keep them on another."""
    return {name: each.prior for name, each in stated_priors(model).items() if each.prior.default}
