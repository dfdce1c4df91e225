"""What an engine is asked to do, and what it returns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from fishmodel.arrays import Floats


@dataclass(frozen=True)
class Job:
    code: str
    data: Mapping[str, Any]  # numbers and arrays, in the shapes that the code declares
    inits: Sequence[Mapping[str, Any]]  # one per chain
    monitors: Sequence[str]  # the variables to return
    warmup: int
    draws: int  # kept per chain, after thinning
    thin: int
    seed: int
    stan: Mapping[str, Any] = field(default_factory=dict)  # arguments of cmdstanpy's sample()
    jags_modules: Sequence[str] = ()

    @property
    def chain_ids(self) -> range:
        return range(1, len(self.inits) + 1)

    @property
    def iterations(self) -> int:
        """After warm-up and before thinning."""
        return self.draws * self.thin


@dataclass(frozen=True)
class Chains:
    values: dict[str, Floats]  # (chain, draw, *shape); JAGS gives every one-element array as a scalar
    stats: dict[str, Floats]  # (chain, draw), under ArviZ's names
    compile_seconds: float  # CPU, C++ compilation only
    sample_seconds: float  # CPU of the chains, of writing their data and of reading their draws
    versions: dict[str, str]
    adapted: bool
