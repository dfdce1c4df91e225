"""The Fit that users hold."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from fishmodel.backends.draws import Draws
from fishmodel.backends.run import Run
from fishmodel.backends.verdict import Verdict
from fishmodel.errors import InputError
from fishmodel.model import Model
from fishmodel.results import posterior, summaries
from fishmodel.results.folder import read_fit, write_fit
from fishmodel.results.output import PathLike
from fishmodel.text import columns, counted, printable

if TYPE_CHECKING:
    from xarray import DataTree

APPROXIMATE = "approximate: the latent values are integrated out by Laplace's method"


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A fitted model. Its `name` is its folder's, or else its spec's."""

    run: Run
    name: str
    folder: Path | None = None

    @property
    def model(self) -> Model:
        return self.run.model

    @property
    def draws(self) -> Draws:
        return self.run.draws

    @property
    def verdict(self) -> Verdict:
        return self.run.verdict

    @property
    def caveats(self) -> list[str]:
        """What must be said beside anything that is computed from this fit."""
        failed = [] if self.verdict.ok else [f"{self.name} is not to be trusted: {self.verdict.faults[0].cause}"]
        return failed + [f"{self.name} is {APPROXIMATE}"] * self.run.approximate

    def summary(self) -> pd.DataFrame:
        """A row for each coefficient and hyperparameter."""
        return summaries.parameter_table(self.run)

    def effects(self) -> pd.DataFrame:
        """A row for each group effect, state and node."""
        return summaries.effect_table(self.model, self.draws)

    def residuals(self) -> pd.DataFrame:
        """A row for each observation."""
        return summaries.residual_table(self.model, self.draws)

    def posterior(self) -> DataTree:
        """The draws, as ArviZ takes them."""
        return posterior.to_tree(self.run)

    def save(self, folder: PathLike) -> Fit:
        """Writes the fit folder, and returns the fit under that name."""
        write_fit(self.run, folder)
        return replace(self, name=Path(folder).resolve().name, folder=Path(folder))

    def __repr__(self) -> str:
        spec, chains, seconds = self.model.spec, self.draws.chains, self.run.cpu_seconds["sample"]
        size = (
            f"{len(self.draws):,} draws" if chains == 1 else f"{chains} chains of {len(self.draws) // chains:,} draws"
        )
        headings, rows = summaries.parameter_cells(self.summary())
        lines = [
            f"{self.name}: {spec.title}" if spec.title else self.name,
            f"{counted(len(self.model.table), 'row')} of {self.model.table.source}",
            f"{size} on {spec.fit.backend}, seed {spec.fit.seed}, in {seconds:.1f} CPU seconds",
            *[f"This fit is {APPROXIMATE}."] * self.run.approximate,
            "",
            *columns([headings, *rows], labels=1),
            "",
            str(self.verdict),
        ]
        return printable("\n".join(lines))


def load(fit: Fit | PathLike) -> Fit:
    """Opens a fit folder. A Fit is returned as it is."""
    if isinstance(fit, Fit):
        return fit
    if not isinstance(fit, str | os.PathLike):
        raise InputError(f"this {type(fit).__name__} is not a fit", "pass one or more fits, or their folders")
    return Fit(read_fit(fit), Path(fit).resolve().name, Path(fit))


def load_all(*given: Fit | PathLike | Iterable[Fit | PathLike]) -> list[Fit]:
    """Fits that share a name are told apart by the folder that each is in, or else by a number."""
    lists = (each if isinstance(each, Iterable) and not isinstance(each, str) else [each] for each in given)
    fits = [load(one) for each in lists for one in each]
    if not fits:
        raise InputError("there is no fit", "pass one or more fits, or their folders")
    shared = Counter(fit.name for fit in fits)
    names = [f"{f.folder.resolve().parent.name}/{f.name}" if shared[f.name] > 1 and f.folder else f.name for f in fits]
    numbers = (names[: place + 1].count(name) for place, name in enumerate(names))
    return [replace(f, name=name + f" ({n})" * (n > 1)) for f, name, n in zip(fits, names, numbers, strict=True)]


def summary(fit: Fit | PathLike) -> pd.DataFrame:
    """The table of a fit's coefficients and hyperparameters."""
    return load(fit).summary()
