"""Choosing what to integrate out, and at which stage."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from fishmodel.dsl.syntax import Expr, dotted
from fishmodel.errors import listing
from fishmodel.model import Model, Response
from fishmodel.model.blocks import Block, Placed
from fishmodel.model.keys import Levels
from fishmodel.model.parameters import Parameter

MAX_GLOBAL = 150  # columns of the one dense block
MAX_TABULATED = 60  # columns beside a field: its table holds half their square
MAX_MODES = 2_500  # mesh nodes for which a sampled field uses the mesh's eigenvectors


@dataclass(frozen=True, eq=False)
class Stage:
    """How one response is whitened: `kind` is iid, filter or table, and `term` is what goes with the noise."""

    response: Response
    kind: str
    term: Placed | None = None

    @property
    def block(self) -> Block:
        assert self.term is not None
        return self.term.block


@dataclass(frozen=True, eq=False)
class Collapsed:
    """Every latent value is integrated out: by a response's stage, within groups (`local`), or at the end (`dense`).

    The global columns are the dense blocks' values, then the sampled coefficients, then the responses' values.
    """

    model: Model
    stages: tuple[Stage, ...]
    local: tuple[Block, ...]
    dense: tuple[Block, ...]
    fast = True

    @cached_property
    def sampled(self) -> tuple[Parameter, ...]:
        return tuple(each for response in self.model.responses for each in response.sampled)

    @property
    def dense_effects(self) -> list[Block]:
        """The dense blocks whose priors depend on parameters. The coefficients' priors are data."""
        return [block for block in self.dense if block.kind != "coef"]

    @property
    def dense_size(self) -> int:
        return sum(block.size for block in self.dense)

    @property
    def width(self) -> int:
        return self.dense_size + len(self.sampled) + 1

    @property
    def local_size(self) -> int:
        return sum(block.inner.size for block in self.local)

    @cached_property
    def starts(self) -> dict[Block, int]:
        """Where each block begins among the global columns, or among a group's own."""
        dense = np.cumsum([0] + [block.size for block in self.dense]).tolist()
        local = np.cumsum([0] + [block.inner.size for block in self.local]).tolist()
        return dict(zip(self.dense, dense, strict=False)) | dict(zip(self.local, local, strict=False))

    def local_effects(self, response: Response) -> list[int]:
        """Which of a group's own effects are this response's."""
        owners = [label[0] for block in self.local for label in block.labels]
        return [place for place, owner in enumerate(owners) if owner == response.name]

    @property
    def tables(self) -> tuple[Stage, ...]:
        return tuple(stage for stage in self.stages if stage.kind == "table")

    @property
    def cost(self) -> float:
        """Roughly, the arithmetic of one evaluation."""
        filtered = sum(len(stage.response) for stage in self.stages if stage.kind == "filter")
        groups = max((block.outer.size for block in self.local), default=0)
        columns = self.width / len(self.stages) + self.local_size
        return self.width**3 + filtered * columns * (20 + columns) + groups * (self.local_size * self.width**2 + 500)

    def describe(self) -> list[str]:
        lines = []
        for stage in self.stages:
            term = dotted(stage.term.block.name) if stage.term else ""
            how = {"iid": "independent errors", "filter": f"{term} by a Kalman filter", "table": f"{term} by a table"}
            lines.append(f"whiten {stage.response.name}: {how[stage.kind]}")
        for where, blocks in (("local, group by group", self.local), ("global, in one dense block", self.dense)):
            if blocks:
                lines.append(f"{where}: {listing(dotted(block.name) for block in blocks)}")
        return lines


@dataclass(frozen=True, eq=False)
class Explicit:
    """Every latent value is sampled: as the model is written, or, if `fast`, rescaled to a posterior near N(0, 1)."""

    model: Model
    fast: bool
    reason: str
    sheared: bool = False  # for an engine that updates one value at a time: see `rescaling.Shear`

    def by_modes(self, block: Block) -> bool:
        return block.kind == "field" and self.fast and block.inner.size <= MAX_MODES

    def is_rescaled(self, block: Block) -> bool:
        return self.by_modes(block) if block.kind == "field" else self.fast

    @property
    def rescaled_blocks(self) -> list[Block]:
        """Those with pseudo-observations; the coefficients are standardised together."""
        return [block for block in self.model.effect_blocks if self.is_rescaled(block)]

    def describe(self) -> list[str]:
        return [f"nothing is integrated out: {self.reason}"]


Plan = Collapsed | Explicit


def _grouping(term: Placed) -> tuple[Expr, ...] | None:
    outer = term.block.outer
    return (
        term.loading.by if term.block.kind == "group" and isinstance(outer, Levels) and not outer.sum_to_zero else None
    )


def _within(series: Placed, response: Response, by: tuple[Expr, ...] | None) -> bool:
    """Whether each series of a process lies in one of the local groups."""
    groups = next((term.key for term in response.terms if by and _grouping(term) == by), None)
    if groups is None:
        return True
    labels = [key.group for key in series.block.outer.keys]
    pairs = set(zip((labels[state] for state in series.key), groups.tolist(), strict=True))
    return len(pairs) == len(set(labels))


def _stage(response: Response, by: tuple[Expr, ...] | None, filtering: bool) -> Stage | None:
    serial = response.serial
    fields = [term for term in response.terms if term.block.kind == "field"]
    if fields:
        return Stage(response, "table", fields[0])
    if serial:
        return Stage(response, "filter", serial) if _within(serial, response, by) else None
    processes = [t for t in response.terms if filtering and t.block.kind == "process" and _within(t, response, by)]
    return (
        Stage(response, "filter", max(processes, key=lambda t: t.block.size)) if processes else Stage(response, "iid")
    )


def _candidates(model: Model) -> list[Collapsed]:
    terms = model.terms
    groupings = [] if model.space else list(dict.fromkeys(filter(None, map(_grouping, terms))))
    candidates = []
    for by, filtering in product([*groupings, None], [not model.space, False]):
        stages = tuple(filter(None, (_stage(response, by, filtering) for response in model.responses)))
        if len(stages) == len(model.responses):
            local = tuple(dict.fromkeys(term.block for term in terms if by and _grouping(term) == by))
            taken = {*local, *(stage.term.block for stage in stages if stage.term)}
            candidates.append(Collapsed(model, stages, local, tuple(b for b in model.blocks if b not in taken)))
    return candidates


def _obstacle(model: Model) -> str | None:
    for response in model.responses:
        fields = [term.block for term in response.terms if term.block.kind == "field"]
        if response.noise is None:
            return f"{response.name} is {response.family.name} with the {response.link.name} link"
        if len(fields) > 1:
            return f"{response.name} has more than one field"
        if fields and fields[0].outer.parameters:
            return f"the field {dotted(fields[0].name)} is autoregressive"
        if model.space and response.serial:
            return f"{response.name} has serial errors, and the model has a field"
    return None


def make_plan(model: Model, form: str = "fast") -> Plan:
    if form == "plain":
        return Explicit(model, False, "the plain form was asked for")
    if obstacle := _obstacle(model):
        return Explicit(model, True, obstacle)
    limit, candidates = MAX_TABULATED if model.space else MAX_GLOBAL, _candidates(model)
    if feasible := [each for each in candidates if each.dense_size <= limit]:
        return min(feasible, key=lambda each: each.cost)
    best = min(candidates, key=lambda each: each.dense_size)
    largest = dotted(max(best.dense, key=lambda block: block.size).name)
    return Explicit(
        model, True, f"{largest} would make a dense block of {best.dense_size:,} values (the limit is {limit})"
    )
