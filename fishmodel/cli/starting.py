"""Commands for getting started."""

from __future__ import annotations

from typing import Literal

import click

import fishmodel
from fishmodel.cli.options import FOLDER
from fishmodel.text import columns


@click.command()
@click.argument("example", default="sardine")
@click.argument("folder", type=FOLDER, required=False)
def init(example: str, folder: str | None) -> None:
    """Copy out an example: sardine, scabbardfish, survey or cpue."""
    click.echo("\n".join(map(str, fishmodel.init(example, folder))))


@click.command()
@click.option("--install", type=click.Choice(["stan", "jags"]), multiple=True, help="Install this engine now.")
def doctor(install: tuple[Literal["stan", "jags"], ...]) -> None:
    """Show which engines would be used."""
    from fishmodel.backends import engines

    for engine in install:
        engines.install(engine)
    rows = [[what, "ready" if ready else "not ready", detail] for what, ready, detail in engines.doctor()]
    click.echo("\n".join(columns([*rows, ["laplace", "ready", "built in"]])))
