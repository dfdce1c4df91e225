"""The command that writes a report."""

from __future__ import annotations

from typing import Any

import click

import fishmodel
from fishmodel.cli.options import FILE, FOLDER, UNTRUSTED


@click.command()
@click.argument("fits", nargs=-1, required=True, type=FOLDER)
@click.option("-o", "--output", type=FILE, default="report.html", show_default=True, help="The page.")
@click.pass_context
def report(context: click.Context, /, fits: tuple[str, ...], **options: Any) -> None:
    """Write one self-contained HTML page about one or several fits."""
    fishmodel.report(fits, **options)
    context.exit(UNTRUSTED * 0)
