"""Sampler settings, with the defaults that suit each plan and engine."""

from __future__ import annotations

import secrets
from dataclasses import dataclass, fields

from fishmodel.dsl.spec import FitSpec
from fishmodel.plan import Collapsed, Plan


@dataclass(frozen=True)
class Settings:
    chains: int = 4
    warmup: int = 1000
    draws: int = 1000
    thin: int = 1
    seed: int = 0
    adapt_delta: float = 0.9


def choose_settings(plan: Plan, asked: FitSpec) -> Settings:
    """A fast form starts near its posterior with a good metric, so it needs little warm-up."""
    defaults: dict[str, float] = {"seed": secrets.randbelow(2**31 - 1) + 1}
    if isinstance(plan, Collapsed):
        defaults |= {"warmup": 100}
    elif asked.backend == "jags":
        defaults |= {"thin": 5}
    elif plan.rescaled:
        defaults |= {"warmup": 150, "adapt_delta": 0.8}
    given = {each.name: value for each in fields(Settings) if (value := getattr(asked, each.name)) is not None}
    return Settings(**(defaults | given))
