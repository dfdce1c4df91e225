"""The Fit that users hold."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from fishmodel.backends.draws import Draws
from fishmodel.backends.run import Run
from fishmodel.backends.verdict import Verdict
from fishmodel.model import Model
from fishmodel.results import posterior, summaries
from fishmodel.results.folder import read_fit, write_fit
from fishmodel.results.output import PathLike
from fishmodel.text import printable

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
        counted = (
            f"{len(self.draws):,} draws" if chains == 1 else f"{chains} chains of {len(self.draws) // chains:,} draws"
        )
        lines = [
            f"{self.name}: {spec.title}" if spec.title else self.name,
            f"{len(self.model.table):,} rows of {self.model.table.source}",
            f"{counted} on {spec.fit.backend}, seed {spec.fit.seed}, in {seconds:.1f} CPU seconds",
            *[f"This fit is {APPROXIMATE}."] * self.run.approximate,
            "",
            *summaries.parameter_lines(self.summary()),
            "",
            str(self.verdict),
        ]
        return printable("\n".join(lines))


def load(fit: Fit | PathLike) -> Fit:
    """Opens a fit folder. A Fit is returned as it is."""
    return fit if isinstance(fit, Fit) else Fit(read_fit(fit), Path(fit).resolve().name, Path(fit))


def summary(fit: Fit | PathLike) -> pd.DataFrame:
    """The table of a fit's coefficients and hyperparameters."""
    return load(fit).summary()
