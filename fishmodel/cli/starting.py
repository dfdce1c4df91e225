"""Commands for getting started."""

from __future__ import annotations

from typing import Literal

import click

import fishmodel
from fishmodel.choices import BACKENDS, ENGINES
from fishmodel.cli.options import FILE, FOLDER
from fishmodel.text import columns, printable


def _examples(context: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    from fishmodel.api.examples import examples

    return [name for name in examples() if name.startswith(start)]


@click.command()
@click.argument("example", required=False, shell_complete=_examples)
@click.argument("folder", type=FOLDER, required=False)
@click.option("--from", "table", type=FILE, help="Write a starter spec for this table, in place of an example.")
def init(example: str | None, folder: str | None, table: str | None) -> None:
    """Copy out an example, or write a starter spec for a table.

    The examples are sardine (the default), scabbardfish, survey and cpue. With --from, the only argument is the new
    spec's file or folder.
    """
    if table and folder is None:
        example, folder = None, example
    click.echo(printable("\n".join(map(str, fishmodel.init(example, folder, table=table)))))


@click.command()
@click.option("--install", type=click.Choice(ENGINES), multiple=True, help="Install this engine now.")
def doctor(install: tuple[Literal["stan", "jags"], ...]) -> None:
    """Show which engines would be used."""
    from fishmodel.backends import engines

    for engine in install:
        engines.install(engine)
    rows = [[what, "ready" if ready else "not ready", detail] for what, ready, detail in engines.doctor()]
    rows += [[name, "ready", "built in"] for name in BACKENDS if name not in ENGINES]
    click.echo("\n".join(columns(rows)))
