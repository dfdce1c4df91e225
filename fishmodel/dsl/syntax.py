"""Expression trees. Nodes compare by meaning, not by position, and print as canonical source text."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from fishmodel.dsl.quoting import dotted as dotted
from fishmodel.dsl.quoting import quote, quote_name
from fishmodel.errors import Span

COMPARISONS = ("==", "!=", "<", "<=", ">", ">=", "in")
_OR, _AND, _NOT, _COMPARISON, _SUM, _PRODUCT, _COLON, _SIGN, _POWER, _ATOM = range(10)
_BINDING = {"or": _OR, "and": _AND, "+": _SUM, "-": _SUM, "*": _PRODUCT, "/": _PRODUCT, "%": _PRODUCT}
_BINDING |= {":": _COLON, "^": _POWER} | dict.fromkeys(COMPARISONS, _COMPARISON)


@dataclass(frozen=True)
class Node:
    span: Span | None = field(default=None, compare=False, repr=False, kw_only=True)


@dataclass(frozen=True)
class Expr(Node):
    @property
    def binding(self) -> int:
        """How tightly the printed text holds together."""
        return _ATOM

    @property
    def children(self) -> tuple[Expr, ...]:
        return ()


@dataclass(frozen=True)
class Number(Expr):
    value: float
    typed: str = field(default="", compare=False)  # the literal as written: 27.10, 007, true

    @property
    def binding(self) -> int:
        return _SIGN if self.value < 0 else _ATOM

    def __str__(self) -> str:
        return self.typed or number_text(self.value)


@dataclass(frozen=True)
class Text(Expr):
    value: str

    def __str__(self) -> str:
        return quote(self.value)


@dataclass(frozen=True)
class Column(Expr):
    name: str

    def __str__(self) -> str:
        return quote_name(self.name)


@dataclass(frozen=True)
class Items(Expr):
    items: tuple[Expr, ...]

    @property
    def children(self) -> tuple[Expr, ...]:
        return self.items

    def __str__(self) -> str:
        return f"[{', '.join(map(str, self.items))}]"


@dataclass(frozen=True)
class Unary(Expr):
    operator: str
    operand: Expr

    @property
    def binding(self) -> int:
        return _NOT if self.operator == "not" else _SIGN

    @property
    def children(self) -> tuple[Expr, ...]:
        return (self.operand,)

    def __str__(self) -> str:
        if self.operator == "-":
            return "-" + _operand(self.operand, _SIGN)
        if isinstance(self.operand, Binary) and self.operand.operator == "in":
            return f"{_operand(self.operand.left, _SUM)} not in {_operand(self.operand.right, _SUM)}"
        return "not " + _operand(self.operand, _NOT)


@dataclass(frozen=True)
class Binary(Expr):
    operator: str
    left: Expr
    right: Expr

    @property
    def binding(self) -> int:
        return _BINDING[self.operator]

    @property
    def children(self) -> tuple[Expr, ...]:
        return (self.left, self.right)

    def __str__(self) -> str:
        if self.operator == "^":
            return f"{_operand(self.left, _ATOM)}^{_operand(self.right, _SIGN)}"
        left = _operand(self.left, _SUM if self.binding == _COMPARISON else self.binding)
        right = _operand(self.right, self.binding + 1)
        return f"{left}:{right}" if self.operator == ":" else f"{left} {self.operator} {right}"


@dataclass(frozen=True)
class Call(Expr):
    function: str
    arguments: tuple[Expr, ...]
    options: tuple[tuple[str, Expr], ...] = ()

    @property
    def children(self) -> tuple[Expr, ...]:
        return (*self.arguments, *(value for _, value in self.options))

    def __str__(self) -> str:
        if self.function == "pi" and not self.children:
            return "pi"
        inside = [*map(str, self.arguments), *(f"{name}={value}" for name, value in self.options)]
        return f"{self.function}({', '.join(inside)})"


@dataclass(frozen=True)
class Dot(Expr):
    """The `.` of a formula. Like Bar, the `:` operator and a Call with no function name, it never reaches a Spec."""

    def __str__(self) -> str:
        return "."


@dataclass(frozen=True)
class Bar(Expr):
    """`left | by`, `left || by` or `left |block| by`."""

    left: Expr
    by: Expr
    double: bool = False
    block: Expr | None = None

    @property
    def children(self) -> tuple[Expr, ...]:
        return (self.left, self.by)

    def __str__(self) -> str:
        bar = f"|{self.block}|" if self.block else "||" if self.double else "|"
        return f"{self.left} {bar} {self.by}"


def _operand(expr: Expr, least: int) -> str:
    return str(expr) if expr.binding >= least else f"({expr})"


def number_text(value: float) -> str:
    """The shortest text that reads back as `value`."""
    return repr(float(value)).removesuffix(".0")


def label(expr: Expr) -> str:
    """What an expression is called in a term's or parameter's name: a bare column needs no back-quotes there."""
    return expr.name if isinstance(expr, Column) else str(expr)


def walk(expr: Expr) -> Iterator[Expr]:
    """Every node, parents first."""
    waiting = [expr]
    while waiting:
        node = waiting.pop()
        yield node
        waiting += reversed(node.children)


def mapped(expr: Expr, change: Callable[[Expr], Expr]) -> Expr:
    """The expression with each of its operands, arguments or items changed."""
    match expr:
        case Call():
            return replace(expr, arguments=tuple(map(change, expr.arguments)))
        case Items():
            return replace(expr, items=tuple(map(change, expr.items)))
        case Unary():
            return replace(expr, operand=change(expr.operand))
        case Binary():
            return replace(expr, left=change(expr.left), right=change(expr.right))
    return expr


def columns_of(expr: Expr) -> set[str]:
    return {node.name for node in walk(expr) if isinstance(node, Column)}


def written_out(expr: Expr, derive: tuple[tuple[str, Expr], ...]) -> Expr:
    """The expression with its derived columns replaced by their definitions."""
    match expr:
        case Column(name):
            depth = next((i for i in reversed(range(len(derive))) if derive[i][0] == name), None)
            return expr if depth is None else written_out(derive[depth][1], derive[:depth])
    return mapped(expr, lambda each: written_out(each, derive))
