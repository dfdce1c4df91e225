"""The table that models see."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fishmodel.arrays import Bools, Floats, Ints, Labels
from fishmodel.dsl.syntax import Call, Expr, walk
from fishmodel.errors import Problems
from fishmodel.tables.cells import Cells, Kind, View
from fishmodel.tables.evaluation import Evaluation, Values
from fishmodel.tables.faults import spelling_error
from fishmodel.tables.scope import Scope
from fishmodel.tables.spelling import PLAIN, folded, matches


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    scope: Scope

    @property
    def source(self) -> str:
        return self.scope.origin.source

    @property
    def columns(self) -> tuple[str, ...]:
        """As in the source, without derived columns."""
        return tuple(self.scope.columns)

    def __len__(self) -> int:
        return len(self.scope.origin.lines)

    def has(self, expr: Expr) -> bool:
        return self.scope.has(expr, len(self.scope.derive))

    def where(self, rows: Ints | Bools) -> str:
        """`landings.csv, lines 4, 7, 9 and 3 more`."""
        return self.scope.origin.where(rows)

    def frame(self) -> pd.DataFrame:
        """The columns as typed: text from a text file or workbook, and otherwise of the source's own types."""
        return pd.DataFrame({name: view.as_typed() for name, view in self.scope.columns.items()})

    def take(self, rows: Ints) -> Table:
        return Table(self.scope.take(rows))

    def assign(self, name: str, values: Any) -> Table:
        """Sets a column, derived or not, to one value or to one for each row."""
        scope = self.scope
        raw = np.atleast_1d(np.asarray(values))
        raw = raw.astype(object) if raw.dtype.kind == "U" else raw.copy()
        view = View(Cells(raw), np.broadcast_to(np.arange(len(raw)), len(self)))
        if (position := scope.definition(name, len(scope.derive))) is not None:
            return Table(replace(scope, fixed={**scope.fixed, scope.key(position): view}))
        if len(found := matches(name, scope.columns)) == 1:
            name = found[0]
            view = replace(view, cells=Cells(raw, declared_text=scope.columns[name].cells.reading.is_text))
        return Table(replace(scope, columns={**scope.columns, name: view}))

    def with_row_numbers(self) -> Table:
        """Fixes the derived columns' row numbers, so that every subset sees those of this table."""
        scope = self.scope
        for depth, (_, expr) in enumerate(scope.derive):
            for part in walk(expr):
                if isinstance(part, Call) and part.function == "row_number" and scope.has(part, depth):
                    view = View.of(Cells(Evaluation(scope).values(part, depth).numbers))
                    scope = replace(scope, fixed={**scope.fixed, scope.key(depth, part): view})
        return Table(scope)

    def is_text(self, expr: Expr) -> bool:
        """Whether it is a factor. A column of numbers with a stray word is neither, and so an error."""
        evaluation, values = self._evaluate(expr)
        if not values.is_text:
            evaluation.report(values.faults, (Kind.WORD, Kind.DOUBTFUL))
        return values.is_text

    def numbers(self, expr: Expr, missing_ok: bool = False) -> Floats:
        evaluation, values = self._evaluate(expr)
        evaluation.report(np.maximum(values.faults, 0) if missing_ok else values.faults)
        return values.numbers

    def mask(self, expr: Expr) -> Bools:
        evaluation = Evaluation(self.scope)
        values = evaluation.truth(expr, len(self.scope.derive))
        evaluation.report(values.faults)
        mask: Bools = values.numbers == 1
        return mask

    def codes(self, expr: Expr) -> tuple[Ints, tuple[str, ...]]:
        """Each row's position among the sorted levels of these rows, and those levels."""
        evaluation, values = self._evaluate(expr)
        evaluation.report(values.label_faults())
        if not (values.is_text or self.scope.partial):
            evaluation.report(values.faults, (Kind.WORD,))
        index, distinct = pd.factorize(values.labels())
        self._check_spellings(expr, index, distinct)
        numeric = all(map(PLAIN.fullmatch, distinct))
        order = sorted(range(len(distinct)), key=lambda i: (float(distinct[i]) if numeric else 0, distinct[i]))
        return np.argsort(order)[index], tuple(distinct[order])

    def _evaluate(self, expr: Expr) -> tuple[Evaluation, Values]:
        evaluation = Evaluation(self.scope)
        return evaluation, evaluation.values(expr, len(self.scope.derive))

    def _check_spellings(self, expr: Expr, index: Ints, labels: Labels, most: int = 5) -> None:
        alike: dict[str, list[int]] = {}
        for i, label in enumerate(labels):
            alike.setdefault(folded(label), []).append(i)
        problems = Problems()
        for group in [group for group in alike.values() if len(group) > 1][:most]:
            problems.found += spelling_error(expr, {labels[i]: self.where(index == i) for i in group[:most]}).problems
        problems.raise_any()
