"""Sampler settings, with the defaults that suit each plan and engine."""

from __future__ import annotations

import secrets
from dataclasses import dataclass, fields, replace
from typing import Any

from fishmodel.dsl.spec import FitSpec
from fishmodel.errors import InputError
from fishmodel.plan import Collapsed, Plan

DRAWS = (10, 1_000_000)  # the fewest in a chain, and the most over all chains


@dataclass(frozen=True)
class Settings:
    chains: int = 4
    warmup: int = 1000
    draws: int = 1000
    thin: int = 1
    seed: int = 0
    adapt_delta: float = 0.9

    def given(self, asked: FitSpec) -> Settings:
        """These defaults, under what the user asked for."""
        given: dict[str, Any] = {each.name: getattr(asked, each.name) for each in fields(self)}
        settings = replace(self, **{name: value for name, value in given.items() if value is not None})
        if settings.draws < DRAWS[0] or settings.chains * settings.draws > DRAWS[1]:
            cause = f"a fit keeps at least {DRAWS[0]} draws a chain, and at most {DRAWS[1]:,} in all"
            raise InputError(cause, "change draws; for a longer run, raise thin", asked.span)
        return settings


def seeded(asked: FitSpec) -> FitSpec:
    return asked if asked.seed is not None else replace(asked, seed=secrets.randbelow(2**31 - 1))


def choose_settings(plan: Plan, asked: FitSpec) -> Settings:
    """A fast form starts near its posterior with a good metric, so it needs little warm-up."""
    if isinstance(plan, Collapsed):
        defaults = Settings(warmup=50 if asked.backend == "jags" else 100, adapt_delta=0.85)
    elif asked.backend == "jags":
        defaults = Settings(warmup=300, thin=2) if plan.sheared else Settings(thin=5)
    else:
        defaults = Settings(warmup=150, adapt_delta=0.8) if plan.fast else Settings()
    return defaults.given(asked)
