"""Commands that make fits, or show one."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import fishmodel
from fishmodel.cli.options import CORES, DATA, FILE, FOLDER, PROGRAM, SAMPLING, UNTRUSTED, together

BATCH = together(
    CORES,
    click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler's workers."),
    click.option("--refit", is_flag=True, help="Redo what an earlier run finished, even if nothing has changed."),
)


@click.command()
@click.argument("specs", nargs=-1, required=True, type=FILE)
@DATA
@click.option("--by", metavar="COLUMN", multiple=True, help="Fit each level of this column apart; may be repeated.")
@click.option("-o", "--output", type=FOLDER, help="The fit's folder, or the batch's.  [default: under fits]")
@PROGRAM
@SAMPLING
@BATCH
@click.pass_context
def fit(context: click.Context, /, specs: tuple[str, ...], output: str | None, **options: Any) -> None:
    """Fit specs, save the fits, and say whether to trust them.

    Several specs, or --by, make a batch. It carries on past a failure, and a rerun skips the fits that are unchanged.
    """
    if len(specs) > 1 or options["by"]:
        batch = fishmodel.fit_many(specs, output=output, progress=True, **options)
        click.echo(batch)
        context.exit(batch.exit_code)
    del options["by"], options["refit"]
    fitted = fishmodel.fit(specs[0], output=output or Path("fits", Path(specs[0]).stem), **options)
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


@click.command()
@click.argument("spec", type=FILE)
@DATA
@click.option(
    "-n", "--replicates", type=int, default=200, show_default=True, help="How many data sets to draw and fit."
)
@click.option("--simulate-from", type=FILE, metavar="SPEC", help="Draw the data from this other spec.")
@click.option("-o", "--output", type=FOLDER, help="Keep the ranks and plots here.  [default: calibration/NAME-BACKEND]")
@PROGRAM
@SAMPLING
@BATCH
@click.pass_context
def calibrate(context: click.Context, /, spec: str, **options: Any) -> None:
    """Check that fits to data drawn from the priors find the truth.

    This is simulation-based calibration. A rerun keeps the replicates that are finished.
    """
    calibration = fishmodel.calibrate(spec, progress=True, **options)
    click.echo(calibration)
    context.exit(0 if calibration.verdict.ok else UNTRUSTED)
