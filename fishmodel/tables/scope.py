"""What each name in an expression stands for."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from fishmodel.arrays import Ints
from fishmodel.dsl.syntax import Column, Expr, columns_of, walk
from fishmodel.errors import InputError, Span, listing, suggest
from fishmodel.tables.cells import View
from fishmodel.tables.sheet import Origin
from fishmodel.tables.spelling import matches


@dataclass(frozen=True, eq=False)
class Scope:
    """An expression at `depth` sees the columns and the first `depth` derived columns."""

    origin: Origin
    columns: Mapping[str, View]
    derive: tuple[tuple[str, Expr], ...] = ()
    fixed: Mapping[str, View] = field(default_factory=dict)  # derived values not to be computed again, by `key`
    partial: bool = False  # a table to predict on

    def take(self, rows: Ints) -> Scope:
        views = [*self.columns.values(), *self.fixed.values()]
        taken = {key: old[rows] for key, old in {id(view.rows): view.rows for view in views}.items()}
        columns, fixed = (
            {name: View(view.cells, taken[id(view.rows)]) for name, view in each.items()}
            for each in (self.columns, self.fixed)
        )
        return replace(self, origin=self.origin.take(rows), columns=columns, fixed=fixed)

    def key(self, depth: int, part: Expr | None = None) -> str:
        """The name under which a derived column, or a part of one, is fixed."""
        return f".derive.{self.derive[depth][0]}" + (f".{part}" if part else "")

    def definition(self, name: str, depth: int) -> int | None:
        """The position of the derived column of this name."""
        return next((i for i in reversed(range(depth)) if self.derive[i][0] == name), None)

    def resolve(self, column: Column, depth: int) -> View | int:
        """A column's cells, or the position of the derived column that computes it."""
        position = self.definition(column.name, depth)
        if position is not None:
            if self.key(position) in self.fixed:
                return self.fixed[self.key(position)]
            if self._computable[position] or not self._supplies(column.name):
                return position
        derived = [name for name, _ in self.derive[:depth]]
        return self.columns[find_column(column.name, self.columns, self.origin, column.span, derived)]

    def inputs(self, position: int) -> list[int]:
        """The derived columns that go into one, itself included, each after those it uses."""
        needed = {position}
        for depth in range(position, -1, -1):
            if depth in needed:
                columns = (node for node in walk(self.derive[depth][1]) if isinstance(node, Column))
                needed |= {found for column in columns if isinstance(found := self.resolve(column, depth), int)}
        return sorted(needed)

    def has(self, expr: Expr, depth: int) -> bool:
        return self._has(expr, depth, self._computable)

    def _has(self, expr: Expr, depth: int, computable: list[bool]) -> bool:
        return all(
            bool(matches(name, self.columns))
            if (position := self.definition(name, depth)) is None
            else computable[position] or self._supplies(name)
            for name in columns_of(expr)
        )

    def _supplies(self, name: str) -> bool:
        return self.partial and bool(matches(name, self.columns))

    @cached_property
    def _computable(self) -> list[bool]:
        computable: list[bool] = []
        for depth, (_, expr) in enumerate(self.derive):
            computable.append(self.key(depth) in self.fixed or self._has(expr, depth, computable))
        return computable


def find_column(
    name: str, names: Collection[str], origin: Origin, span: Span | None, derived: Collection[str] = ()
) -> str:
    found = matches(name, names)
    if len(found) > 1:
        raise InputError(f"{name} could be any of {listing(found)} in {origin.source}", "spell it as one of them", span)
    if not found:
        raise InputError(f"{origin.source} has no column {name}", suggest(name, [*names, *derived]) + origin.hint, span)
    return found[0]
