"""The command line: arguments and printing only. Commands import what they need when they run."""

from __future__ import annotations

import gc
import io
import signal
import sys
from importlib import import_module
from typing import Any

import click

from fishmodel.errors import FishmodelError
from fishmodel.text import printable

# Each command is the function of its name in that module.
COMMANDS = {
    "init": "starting",
    "explore": "specs",
    "check": "specs",
    "compile": "specs",
    "fit": "fitting",
    "summary": "fitting",
    "compare": "comparing",
    "predict": "predicting",
    "index": "predicting",
    "simulate": "predicting",
    "report": "reporting",
    "calibrate": "fitting",
    "convert": "specs",
    "schema": "specs",
    "doctor": "starting",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return getattr(import_module(f"{__name__}.{COMMANDS[cmd_name]}"), cmd_name) if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except FishmodelError as error:
            click.echo(printable(str(error) if error.exit_code == 2 else f"error: {error}"), err=True)
            ctx.exit(error.exit_code)
        except MemoryError:
            click.echo("error: out of memory\n  fix: use fewer draws, or a coarser mesh", err=True)
            ctx.exit(1)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="fishmodel")
def command_line() -> None:
    """Bayesian fisheries models from short spec files.

    Exit codes: 0 done, 2 bad spec or data, 3 fitted but not to be trusted, 1 anything else.
    """


def main() -> None:
    gc.set_threshold(100_000)  # collecting at every 700 objects takes a fifth of the time of the imports
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that chains and scratch files go too
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    command_line(prog_name="fishmodel")
