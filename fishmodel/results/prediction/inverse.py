"""From a formula's left side back to the raw response."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fishmodel.arrays import Floats, Ints
from fishmodel.dsl.spec import ResponseSpec
from fishmodel.dsl.syntax import Binary, Call, Column, Expr, Number, Unary, columns_of, walk
from fishmodel.model.observations import Observations
from fishmodel.results.prediction import moments
from fishmodel.results.prediction.predictor import require
from fishmodel.tables import Table

Step = tuple[str, Expr]  # an operation, and its other operand

OPERATIONS: dict[str, Callable[[Floats, Floats], Floats]] = {
    "add": np.add,
    "multiply": np.multiply,
    "exp": lambda x, _: np.exp(x),
    "log": lambda x, _: np.log(np.maximum(x, 0)),
    "power": lambda x, power: np.maximum(x, 0) ** power,  # past the end of a root's range is a response of zero
    "share": lambda odds, _: 1 / (1 + 1 / odds),
}
LINEAR = ("add", "multiply")
ONE = Number(1.0)


def subject(spec: ResponseSpec, left: Expr) -> Column | None:
    """The column that a left side is about: the one named as the response is, or else the first."""
    found = [node for node in walk(left) if isinstance(node, Column)]
    return next((each for each in found if each.name == (spec.whole_name)), found[0] if found else None)


def _over(expr: Expr) -> Expr:
    return Binary("/", ONE, expr, span=expr.span)


def _undo(expr: Expr, name: str, table: Table) -> tuple[Expr, list[Step]] | None:
    """The operand that holds the named column, and the steps from the expression's value to that operand's."""
    match expr:
        case Call("I", (x,)):
            return x, []
        case Call("boxcox", (x, power)) if table.numbers(power).all():
            return x, [("multiply", power), ("add", ONE), ("power", _over(power))]
        case Call("log" | "boxcox", (x, *_)):
            return x, [("exp", ONE)]
        case Call("log10", (x,)):
            return x, [("multiply", Number(np.log(10))), ("exp", ONE)]
        case Call("log1p", (x,)):
            return x, [("exp", ONE), ("add", Number(-1.0))]
        case Call("exp", (x,)):
            return x, [("log", ONE)]
        case Call("sqrt", (x,)):
            return x, [("power", Number(2.0))]
        case Unary("-", x):
            return x, [("multiply", Number(-1.0))]
        case Binary("/", x, Binary("-", total, same)) if x == same and name not in columns_of(total):
            return x, [("share", ONE), ("multiply", total)]
        case Binary(operator, x, other) if name not in columns_of(other):
            steps = {"+": ("add", Unary("-", other)), "-": ("add", other), "*": ("multiply", _over(other))}
            steps |= {"/": ("multiply", other)} | ({} if columns_of(other) else {"^": ("power", _over(other))})
            return (x, [steps[operator]]) if operator in steps else None
        case Binary("+" | "*" as operator, other, x) if name not in columns_of(other):
            return _undo(Binary(operator, x, other), name, table)
        case Binary("-", other, x) if name not in columns_of(other):
            return x, [("multiply", Number(-1.0)), ("add", other)]
        case Binary("/", other, x) if name not in columns_of(other):
            return x, [("multiply", _over(other)), ("power", Number(-1.0))]
    return None


def peel(spec: ResponseSpec, left: Expr, table: Table) -> tuple[Expr, list[Step]]:
    """What is left when all that can be undone is, and the steps that lead there."""
    column, steps = subject(spec, left), []
    while column and (undone := _undo(left, column.name, table)):
        left = undone[0]
        steps += undone[1]
    return left, steps


def raw_response(observed: Observations) -> tuple[Expr, list[Step]]:
    """As `peel`, but a left side that does not lead back to the fitted values, such as y^2 of signed y, stays whole."""
    left, table = observed.spec.formula.left, observed.table
    raw, steps = peel(observed.spec, left, table)
    with np.errstate(all="ignore"):
        back = Inverse.on(steps, table).apply(table.numbers(left)[:, None], np.arange(len(table)))[:, 0]
    wanted = table.numbers(raw) if steps else back
    return (raw, steps) if np.allclose(back, wanted, 1e-6, 1e-9 * np.abs(wanted).max()) else (left, [])


@dataclass(frozen=True, eq=False)
class Inverse:
    """Steps with their operands on some table: one number, or one for each row."""

    steps: tuple[tuple[str, float | Floats], ...] = ()

    @classmethod
    def on(cls, steps: list[Step], table: Table) -> Inverse:
        bound = []
        for operation, expr in steps:
            require(table, expr, "undoing the left side")
            values = table.numbers(expr)
            bound.append((operation, values if columns_of(expr) else float(values[0])))
        return cls(tuple(bound))

    @property
    def linear(self) -> bool:
        return all(operation in LINEAR for operation, _ in self.steps)

    def apply(self, values: Floats, rows: Ints) -> Floats:
        for operation, operand in self.steps:
            other = operand if isinstance(operand, float) else operand[rows, None].astype(values.dtype)
            values = OPERATIONS[operation](values, other)  # type: ignore[arg-type]
        return values

    def expected(self, mean: Floats, sd: Floats, rows: Ints) -> Floats:
        """The mean of the inverse of a normal value."""
        if self.linear:
            return self.apply(mean, rows)
        bend = next(place for place, (operation, _) in enumerate(self.steps) if operation not in LINEAR)
        before, (operation, power), after = self.steps[:bend], self.steps[bend], Inverse(self.steps[bend + 1 :])
        mean = Inverse(before).apply(mean, rows)
        sd = np.abs(Inverse(tuple(step for step in before if step[0] == "multiply")).apply(sd, rows))
        if after.linear and operation == "exp":
            return after.apply(np.exp(mean + sd**2 / 2), rows)
        if after.linear and operation == "power" and isinstance(power, float) and 0 < power <= moments.MAX_POWER:
            return after.apply(moments.of_power(mean, sd, power), rows)
        return moments.by_quadrature(lambda values: Inverse(self.steps[bend:]).apply(values, rows), mean, sd)
