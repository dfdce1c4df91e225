"""The command that compares fits."""

from __future__ import annotations

from typing import Any

import click

import fishmodel
from fishmodel.cli.options import CORES, FOLDER, SEED, UNTRUSTED


@click.command()
@click.argument("fits", metavar="FIT...", nargs=-1, required=True, type=FOLDER)
@click.option("--group", metavar="COLUMN", help="Also score each level of this column given all the others (CPO).")
@click.option("-o", "--output", type=FOLDER, help="A folder for criteria.csv and cpo.csv.")
@SEED
@CORES
@click.pass_context
def compare(context: click.Context, /, fits: tuple[str, ...], output: str | None, **options: Any) -> None:
    """Rank fits to the same observations by LOO, WAIC, DIC, PED and evidence."""
    found = fishmodel.compare(fits, output=output, **options)
    click.echo(f"{found}\nSaved in {output}" if output else found)
    context.exit(0 if found.trusted else UNTRUSTED)
