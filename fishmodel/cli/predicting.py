"""Commands that predict from a fit, or draw data from a model."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

import fishmodel
from fishmodel.cli.options import DATA, FILE, FOLDER, SEED, UNTRUSTED, together
from fishmodel.errors import listing
from fishmodel.text import counted, printable

if TYPE_CHECKING:
    from pandas import DataFrame


def _pairs(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    pairs = {name.strip(): value.strip() for name, _, value in (each.partition("=") for each in given)}
    if len(pairs) < len(given) or not all([*pairs, *pairs.values()]):
        raise click.BadParameter(f"write {option.metavar}, with each name once")
    return pairs


def _run(verb: Callable[..., DataFrame], source: str, told: Callable[[DataFrame], str], **options: Any) -> None:
    """Prints the table, or what is `told` of it once it is saved. Notes go to standard error."""
    from fishmodel.results.prediction.writing import csv_text

    with warnings.catch_warnings(action="ignore", category=UserWarning):  # the caveats again
        table = verb(source, **options)
    text = printable(told(table)) + "\n" if options["output"] else csv_text(table)
    click.echo(printable(text) if sys.stdout.isatty() else text, nl=False)
    for line in table.attrs["notes"] + table.attrs["caveats"]:
        click.echo(printable(f"note: {line}"), err=True)
    click.get_current_context().exit(0 if table.attrs["trusted"] else UNTRUSTED)


def _wrote(table: DataFrame) -> str:
    return f"Wrote {listing(table.attrs['files'], 3)}"


OUTPUT = click.option("-o", "--output", type=FILE, help="The CSV file to write.  [default: print it]")
SCENARIO = together(
    click.option("--set", multiple=True, metavar="COLUMN=VALUE", callback=_pairs, help="Fix a column in every row."),
    click.option("--exclude", multiple=True, metavar="TERM", help="Leave a term out, such as vessel."),
    click.option("--response", multiple=True, metavar="NAME", help="Only this response, or this part of a delta one."),
    click.option("--draws", type=click.IntRange(2), help="Use at most this many of the fit's draws.  [default: 4000]"),
    SEED,
    click.option("--separator", metavar="MARK", help="The mark between the table's cells, if it is unclear."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The table's decimal mark, if it is unclear."),
    OUTPUT,
)


@click.command()
@click.argument("fit", type=FOLDER)
@click.option("--data", type=FILE, help="The rows to predict.  [default: the fitted rows]")
@click.option("--scale", type=click.Choice(["response", "link"], False), default="response", show_default=True)
@click.option("--noise", is_flag=True, help="Predict a new observation, not its expected value.")
@SCENARIO
def predict(fit: str, **options: Any) -> None:
    """Predict fitted rows, new rows and groups, forecasts or a map."""
    _run(
        fishmodel.predict,
        fit,
        lambda table: f"Wrote {counted(len(table), 'prediction')} to {options['output']}",
        **options,
    )


@click.command()
@click.argument("fit", type=FOLDER)
@click.option("--grid", type=FILE, required=True, help="The cells to sum over.")
@click.option("--time", metavar="COLUMN", required=True, help="The column to give an index for each value of.")
@click.option("--area", metavar="COLUMN_OR_NUMBER", required=True, help="Each cell's area or weight.")
@click.option("--plot/--no-plot", default=True, help="Draw a PNG file beside the CSV file.")
@SCENARIO
def index(fit: str, **options: Any) -> None:
    """Sum predictions over a grid: abundance or standardised CPUE by time."""
    from fishmodel.results.prediction.abundance import index_lines

    _run(fishmodel.index, fit, lambda table: "\n".join([*index_lines(table), _wrote(table)]), **options)


@click.command()
@click.argument("source", metavar="SPEC_OR_FIT", type=click.Path())
@DATA
@click.option("--value", multiple=True, metavar="PARAMETER=NUMBER", callback=_pairs, help="Fix parameters.")
@click.option("--values", type=FILE, help="A table of parameter and value, or a fit's summary.csv.")
@click.option("--fresh", is_flag=True, help="From a fit, draw new group effects, processes and fields.")
@click.option("--replicates", type=click.IntRange(1), default=1, help="How many tables; each gets a numbered file.")
@click.option("--truth", type=FILE, help="Write the parameter values that were used here.")
@SEED
@OUTPUT
@click.option("--overwrite", is_flag=True, help="Replace an existing table.")
def simulate(source: str, value: dict[str, str], values: str | None, **options: Any) -> None:
    """Draw data from a spec's priors, from given values, or from a fit."""
    if value and values:
        raise click.UsageError("give --value or --values, not both")
    _run(fishmodel.simulate, source, _wrote, values=values or value or None, **options)
