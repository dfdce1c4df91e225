"""Arguments and options that several commands share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import click

from fishmodel.choices import BACKENDS, FORMS

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

UNTRUSTED = 3  # the exit code of a fit that failed its verdict
FILE, FOLDER = click.Path(dir_okay=False), click.Path(file_okay=False)


def together(*decorators: Decorator) -> Decorator:
    def apply(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


DATA = click.option("--data", type=FILE, help="A table to use in place of the spec's own.")
SEED = click.option("--seed", type=click.IntRange(0, 2**31 - 1), help="The random seed.")
PROGRAM = together(
    click.option("--backend", type=click.Choice(BACKENDS, False), help="[default: stan]"),
    click.option("--form", type=click.Choice(FORMS, False), help="plain reads like the equations."),
)
SAMPLING = together(
    click.option("--chains", type=int, help="[default: 4]"),
    click.option("--warmup", type=int, help="Warm-up iterations in each chain."),
    click.option("--draws", type=int, help="Draws kept from each chain.  [default: 1000]"),
    click.option("--thin", type=int, help="Keep one iteration in this many."),
    click.option("--adapt-delta", type=float, help="Stan's target acceptance rate."),
    SEED,
)
CORES = click.option("--cores", type=click.IntRange(1), help="How many cores to use.  [default: all]")
