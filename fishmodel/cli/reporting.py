"""The command that writes a report."""

from __future__ import annotations

from typing import Any

import click

import fishmodel
from fishmodel.choices import IMAGE_FORMATS
from fishmodel.cli.options import FILE, FOLDER, UNTRUSTED


@click.command()
@click.argument("fits", metavar="FIT...", nargs=-1, required=True, type=FOLDER)
@click.option("-o", "--output", type=FILE, default="report.html", show_default=True, help="The page.")
@click.option("--figures", type=FOLDER, help="Also save each figure in this folder.")
@click.option("--format", "image_format", type=click.Choice(IMAGE_FORMATS), help="Of those.  [default: png]")
@click.option("--title", help="The page's heading.")
@click.option("--group", metavar="COLUMN", help="Also score each level of this column given all the others (CPO).")
@click.option("--compare/--no-compare", default=True, help="Whether to rank several fits.  [default: compare]")
@click.option("--panels", type=int, default=24, show_default=True, help="The most panels in one figure.")
@click.pass_context
def report(context: click.Context, /, fits: tuple[str, ...], image_format: str | None, **options: Any) -> None:
    """Write one self-contained HTML page about one or several fits."""
    if image_format and not options["figures"]:
        raise click.UsageError("--format is that of the saved figures, so it needs --figures FOLDER")
    written = fishmodel.report(fits, image_format=image_format or "png", **options)
    click.echo(written)
    context.exit(0 if written.trusted else UNTRUSTED)
