"""The checked Spec: what a spec file says once `extends`, shorthands and defaults are resolved."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from fishmodel.dsl.syntax import Expr, Node

Name = tuple[str, ...]
PROCESSES = ("ar1", "rw1", "ou")  # each has a record in model/processes.py


@dataclass(frozen=True)
class Interaction(Node):
    """A product of variables; the empty product is the intercept."""

    variables: tuple[Expr, ...]


@dataclass(frozen=True)
class GroupTerm(Node):
    """`(effects | by)`, where `by` has one expression for each part of `a:b`."""

    name: str
    effects: tuple[Interaction, ...]
    by: tuple[Expr, ...]
    correlated: bool = True
    block: str | None = None  # the id of `(1 |id| g)`
    sum_to_zero: bool = False


@dataclass(frozen=True)
class ProcessTerm(Node):
    """`ar1`, `rw1` or `ou` over `time`, one independent series for each level of `by`."""

    name: str
    kind: str
    time: Expr
    by: tuple[Expr, ...] = ()
    start: float | None = None
    step: float = 1.0


@dataclass(frozen=True)
class FieldTerm(Node):
    """`matern(x, y)`; with `time`, one field for each time, linked by `process`."""

    name: str
    x: Expr
    y: Expr
    time: Expr | None = None
    process: str = "iid"
    range: str | None = None  # the name of the field term whose range this one shares


@dataclass(frozen=True)
class SmoothTerm(Node):
    name: str
    x: Expr
    k: int = 10


Term = GroupTerm | ProcessTerm | FieldTerm | SmoothTerm


@dataclass(frozen=True)
class Formula(Node):
    left: Expr
    fixed: tuple[Interaction, ...]  # the intercept first, then by degree, as R orders them
    offsets: tuple[Expr, ...] = ()
    terms: tuple[Term, ...] = ()


@dataclass(frozen=True)
class FamilySpec(Node):
    name: str = "gaussian"
    link: str = "identity"
    se: Expr | None = None
    trials: Expr | None = None

    @property
    def sizes(self) -> Expr | None:
        """What is known of each row beside its value: its standard error, or its number of trials."""
        return self.se or self.trials


@dataclass(frozen=True)
class ResponseSpec(Node):
    """One response. A delta response arrives as two, whose `whole` is its name and whose `left` is its own."""

    name: str
    formula: Formula
    family: FamilySpec = field(default_factory=FamilySpec)
    rows: Expr | None = None
    errors: ProcessTerm | None = None
    whole: str | None = None

    @property
    def whole_name(self) -> str:
        """The name that the user gave the response, which a delta response's two parts share."""
        return self.whole or self.name


@dataclass(frozen=True)
class Reference(Node):
    """A dotted name: a prior's key, or a member of a correlation block (response, group, effect)."""

    parts: Name


@dataclass(frozen=True)
class CorrelationSpec(Node):
    name: str
    members: tuple[Reference, ...]


@dataclass(frozen=True)
class PriorSpec(Node):
    """`arguments` are in the distribution's order; `pc(above=a, prob=p)` is ("pc_above", (a, p)), likewise below."""

    key: Reference
    distribution: str
    arguments: tuple[float, ...]
    scale: str = "sd"  # or "precision" or "variance"
    inherited: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class Longer(Node):
    """`columns` are header names, or a (first, last) pair for a run such as 2006..2016."""

    columns: tuple[str | tuple[str, str], ...]
    names: str
    values: str


@dataclass(frozen=True)
class DataSpec(Node):
    file: Path | None = None
    sheet: str | None = None
    separator: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    encoding: str | None = None
    header: int | None = None  # the line that holds the column names
    missing: tuple[str, ...] | None = None  # the spellings of a missing value
    text: tuple[str, ...] = ()  # columns that are labels, whatever they look like
    longer: Longer | None = None
    derive: tuple[tuple[str, Expr], ...] = ()
    rows: Expr | None = None


@dataclass(frozen=True)
class MeshSpec(Node):
    """Either both files or any of the settings; a pair is (inner, outer), as in INLA."""

    max_edge: tuple[float, ...] | None = None
    cutoff: float | None = None
    offset: tuple[float, ...] | None = None
    min_angle: float | None = None
    nodes: Path | None = None
    triangles: Path | None = None


@dataclass(frozen=True)
class SpaceSpec(Node):
    crs: str | None = None  # "none" declares that small plain coordinates are not degrees
    mesh: MeshSpec | None = None


@dataclass(frozen=True)
class FitSpec(Node):
    """Settings left as None are chosen by the back end."""

    backend: str = "stan"
    form: str = "fast"
    chains: int | None = None
    warmup: int | None = None
    draws: int | None = None
    thin: int | None = None
    seed: int | None = None
    adapt_delta: float | None = None


@dataclass(frozen=True)
class Spec:
    responses: tuple[ResponseSpec, ...]
    title: str = ""
    data: DataSpec = field(default_factory=DataSpec)
    space: SpaceSpec = field(default_factory=SpaceSpec)
    correlations: tuple[CorrelationSpec, ...] = ()
    priors: tuple[PriorSpec, ...] = ()
    fit: FitSpec = field(default_factory=FitSpec)
    path: Path | None = field(default=None, compare=False)
