"""What a back end is given, and what it returns."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field

from fishmodel.arrays import Floats
from fishmodel.backends.draws import Draws
from fishmodel.backends.verdict import Verdict
from fishmodel.model import Model
from fishmodel.text import announce


@dataclass(frozen=True)
class Resources:
    progress: bool = False
    cores: int | None = None  # by default, all
    quiet: bool = False  # as in a batch, where nothing says which fit a message is from

    def working(self, what: str) -> AbstractContextManager[object]:
        """A spinner, for work whose length is not known."""
        if not self.progress:
            return nullcontext()
        from rich.console import Console

        return Console(stderr=True).status(what, refresh_per_second=4)

    def say(self, message: str) -> None:
        if not self.quiet:
            announce(message)


@dataclass(frozen=True, eq=False)
class Run:
    """`model.spec.fit` holds every setting that was used, so that fitting the model again gives the same draws."""

    model: Model
    draws: Draws
    convergence: dict[str, Floats]  # ess_bulk, ess_tail and r_hat, for each reported parameter
    verdict: Verdict
    method: tuple[str, ...]  # the plan, in words
    cpu_seconds: dict[str, float]  # compile and sample
    code: str = ""
    versions: dict[str, str] = field(default_factory=dict)
    approximate: bool = False  # whether it has an error that more draws would not remove
    diagnostics: dict[str, float] = field(default_factory=dict)
