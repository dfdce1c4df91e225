"""From a left-hand side back to the column that it transforms."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fishmodel.arrays import Floats
from fishmodel.dsl.syntax import Column, Expr, walk, written_out
from fishmodel.errors import InputError
from fishmodel.results.criteria.observed import Outcome
from fishmodel.tables import Table

STEP = 1e-6  # relative, of the central difference


@dataclass(frozen=True, eq=False)
class LeftSide:
    """An outcome's left-hand side, in the columns of the source."""

    outcome: Outcome

    @cached_property
    def expr(self) -> Expr:
        observed = self.outcome.lead.observed
        return written_out(observed.spec.formula.left, observed.table.scope.derive)

    @cached_property
    def table(self) -> Table:
        return Table(replace(self.outcome.lead.observed.table.scope, derive=(), fixed={}))

    @property
    def columns(self) -> list[str]:
        return [node.name for node in walk(self.expr) if isinstance(node, Column)]

    def log_jacobian(self, column: str, fit: str) -> Floats:
        """log |d left / d column| at each observation; zero at those that have a probability, not a density."""
        smooth = np.flatnonzero(~self.outcome.atoms)
        table, slopes = self.table.take(smooth), np.ones(len(self.table))
        raw = table.numbers(Column(column))
        step = STEP * np.where(raw == 0, np.abs(raw[raw != 0]).min(initial=1.0), np.abs(raw))
        try:
            below, above = (table.assign(column, raw + side * step).numbers(self.expr) for side in (-1, 1))
        except InputError:  # a value at the edge of the domain, such as sqrt(0)
            below = above = raw
        slopes[smooth] = (above - below) / (2 * step)
        if not ((slopes[smooth] > 0).all() or (slopes[smooth] < 0).all()):
            raise InputError(
                f"{fit} cannot be put on the scale of {column}: {self.expr} is not smooth and one-to-one at its values",
                "compare it only with fits that have the same left-hand side",
            )
        return np.where(self.outcome.discrete, 0.0, np.log(np.abs(slopes)))
