"""MathML elements, and column expressions typeset with them. Plain strings are always escaped."""

from __future__ import annotations

from collections.abc import Iterable

from markupsafe import Markup

from fishmodel.dsl.syntax import Binary, Call, Column, Expr, Number, Unary
from fishmodel.text import printable

SPACE = Markup('<mspace width="0.35em"></mspace>')
SIGNS = {"-": "\u2212", "*": "\u22c5", "==": "=", "!=": "\u2260", "<=": "\u2264", ">=": "\u2265", "in": "\u2208"}


def element(name: str, *children: str) -> Markup:
    return Markup("<{0}>{1}</{0}>").format(name, Markup().join(children))


def row(*children: str) -> Markup:
    return element("mrow", *children)


def letter(text: str) -> Markup:
    return element("mi", text)


def word(text: object) -> Markup:
    """A name. One letter is italic, as mathematics has it."""
    shown = printable(str(text))
    return element("mi" if len(shown) == 1 else "mtext", shown)


def number(value: object) -> Markup:
    return element("mn", str(value).replace("-", SIGNS["-"]))


def sign(text: str) -> Markup:
    spacing = Markup(' lspace="0" rspace="0.2em"' if text in (",", ";") else "")
    return Markup('<mo stretchy="false"{}>{}</mo>').format(spacing, SIGNS.get(text, text))


def listed(items: Iterable[Markup]) -> Markup:
    return row(sign(",").join(items))


def fenced(inside: Markup, fences: str = "()") -> Markup:
    return row(sign(fences[0]), inside, sign(fences[1]))


def call(function: Markup, *arguments: Markup) -> Markup:
    return row(function, fenced(listed(arguments)))


def scripted(base: Markup, below: Markup | None = None, above: Markup | None = None) -> Markup:
    name = "m" + "sub" * bool(below) + "sup" * bool(above) if below or above else "mrow"
    return element(name, base, below or "", above or "")


def squared(base: Markup) -> Markup:
    return scripted(row(base), None, number(2))


def _operand(expr: Expr, least: int) -> Markup:
    return expression(expr) if expr.binding >= least else fenced(expression(expr))


def expression(expr: Expr) -> Markup:
    match expr:
        case Column(name):
            return word(name)
        case Number():
            return number(expr)
        case Unary("-", operand):
            return row(sign("-"), _operand(operand, expr.binding))
        case Binary("^", left, right):
            return scripted(_operand(left, expr.binding + 1), None, expression(right))
        case Binary(operator, left, right) if operator not in ("and", "or"):
            return row(_operand(left, expr.binding), sign(operator), _operand(right, expr.binding + 1))
        case Call("pi", ()):
            return letter("\u03c0")
        case Call(function, arguments, ()):
            return call(word(function), *map(expression, arguments))
    return word(expr)
