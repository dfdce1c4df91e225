"""A model's observations in one run, in which the two parts of a delta response are one observation."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fishmodel.arrays import Bools, Floats, Ints
from fishmodel.model import Model, Response
from fishmodel.tables import Table


@dataclass(frozen=True, eq=False)
class Outcome:
    """A response as the user wrote it. Its first part has every row."""

    parts: tuple[Response, ...]
    start: int  # its first place in the run

    @property
    def lead(self) -> Response:
        return self.parts[0]

    @cached_property
    def places(self) -> dict[Response, Ints]:
        """Where each part's rows are in the run."""
        order = np.argsort(rows := self.lead.observed.rows)
        return {part: self.start + order[np.searchsorted(rows[order], part.observed.rows)] for part in self.parts}

    @cached_property
    def values(self) -> Floats:
        return self.lead.observed.table.numbers(self.lead.observed.spec.formula.left)

    @property
    def atoms(self) -> Bools:
        """The zeros that have a probability, among values that otherwise have a density."""
        return np.asarray((self.values == 0) & (len(self.parts) > 1 or self.lead.family.zero_mass))

    @property
    def discrete(self) -> Bools:
        return np.asarray(self.atoms | all(part.family.discrete for part in self.parts))


@dataclass(frozen=True, eq=False)
class Observed:
    model: Model

    @cached_property
    def outcomes(self) -> list[Outcome]:
        outcomes, start = [], 0
        for parts in self.model.wholes.values():
            outcomes.append(Outcome(parts, start))
            start += len(outcomes[-1].lead)
        return outcomes

    @cached_property
    def places(self) -> dict[Response, Ints]:
        return {part: places for outcome in self.outcomes for part, places in outcome.places.items()}

    @cached_property
    def table(self) -> Table:
        """A row for each observation."""
        return self.model.table.take(np.concatenate([outcome.lead.observed.rows for outcome in self.outcomes]))

    def __len__(self) -> int:
        return len(self.table)

    def by_response(self, chosen: Bools) -> dict[Response, Ints]:
        """Each response's rows among the chosen observations."""
        return {response: np.flatnonzero(chosen[places]) for response, places in self.places.items()}
