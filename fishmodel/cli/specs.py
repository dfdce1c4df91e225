"""Commands that read a spec and need no engine."""

from __future__ import annotations

import json
from typing import Any

import click

import fishmodel
from fishmodel.choices import IMAGE_FORMATS
from fishmodel.cli.options import DATA, FILE, FOLDER, PROGRAM, SAMPLING
from fishmodel.errors import Problems


@click.command()
@click.argument("specs", nargs=-1, required=True, type=FILE)
@DATA
@PROGRAM
@click.option("-q", "--quiet", is_flag=True, help="Print only errors and warnings.")
def check(specs: tuple[str, ...], quiet: bool, **options: Any) -> None:
    """Validate specs and their data, and show each model."""
    problems = Problems()
    for place, spec in enumerate(specs):
        with problems.gather():
            checked = fishmodel.check(spec, **options)
            if not quiet:
                click.echo("\n" * (place > 0) + str(checked))
            elif checked.warnings:
                click.echo(checked.warning_text())
    problems.raise_any()


@click.command()
@click.argument("spec", type=FILE)
@DATA
@PROGRAM
@SAMPLING
@click.option("-o", "--output", type=FOLDER, help="Write the code, its data and how to run them here.")
@click.option("--check", is_flag=True, help="Write nothing, and fail if the code in the -o folder is stale.")
def compile(spec: str, output: str | None, check: bool, **options: Any) -> None:
    """Print the Stan or JAGS code."""
    code = fishmodel.compile(spec, output=output, check=check, **options)
    done = f"{output} is up to date\n" if check else f"Wrote {output}; its README.md says how to run it\n"
    click.echo(done if output else code, nl=False)


def _pair(text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(part) for part in text.split(",")]
    except ValueError:
        raise click.BadParameter(f"{text} is not two numbers with a comma between them") from None


@click.command()
@click.argument("spec", type=FILE)
@DATA
@click.option("-o", "--output", type=FOLDER, help="Write the figures and explore.json here.")
@click.option("--format", "image_format", type=click.Choice(IMAGE_FORMATS), default="png", show_default=True)
@click.option(
    "--lag",
    "lags",
    multiple=True,
    metavar="DX,DY",
    callback=lambda _, __, texts: [_pair(text) for text in texts] or None,
    help="A lag of the isotropy test; give them in pairs to contrast.",
)
@click.option(
    "--block",
    "blocks",
    metavar="WIDTH,HEIGHT",
    callback=lambda _, __, text: _pair(text),
    help="The isotropy test's bootstrap block.",
)
@click.option("--seed", type=int, default=1, show_default=True)
def explore(spec: str, output: str | None, **options: Any) -> None:
    """Look at the data before a fit."""
    click.echo(fishmodel.explore(spec, output=output, **options).text())
    click.echo(f"\nThe figures are in {output}" if output else "\nAdd -o DIR for the figures and explore.json")


@click.command()
@click.argument("spec", type=FILE)
@click.option("--to", type=click.Choice(["yaml", "fish"]), help="[default: the other syntax]")
def convert(spec: str, to: str | None) -> None:
    """Print a YAML spec as .fish, or a .fish spec as YAML."""
    click.echo(fishmodel.convert(spec, to or ("yaml" if spec.lower().endswith(".fish") else "fish")), nl=False)


@click.command()
def schema() -> None:
    """Print the JSON Schema of specs, for editors."""
    click.echo(json.dumps(fishmodel.schema(), indent=1))
