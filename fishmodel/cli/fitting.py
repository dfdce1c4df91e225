"""Commands that make a fit, or show one."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import fishmodel
from fishmodel.cli.options import CORES, DATA, FILE, FOLDER, PROGRAM, SAMPLING, UNTRUSTED


@click.command()
@click.argument("spec", type=FILE)
@DATA
@click.option("-o", "--output", type=FOLDER, help="The fit folder.  [default: fits/NAME]")
@PROGRAM
@SAMPLING
@CORES
@click.pass_context
def fit(context: click.Context, /, spec: str, output: str | None, **options: Any) -> None:
    """Fit a spec, save the fit, and say whether to trust it."""
    fitted = fishmodel.fit(spec, output=output or Path("fits", Path(spec).stem), **options)
    click.echo(f"{fitted}\nSaved in {fitted.folder}")
    context.exit(0 if fitted.verdict.ok else UNTRUSTED)


@click.command()
@click.argument("fit", type=FOLDER)
@click.pass_context
def summary(context: click.Context, fit: str) -> None:
    """Show a fit's table and verdict again."""
    fitted = fishmodel.load(fit)
    click.echo(fitted)
    context.exit(0 if fitted.verdict.ok else UNTRUSTED)
