"""Reading a call's arguments: matching them to parameters, and the constants and words that they hold."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Collection

from fishmodel.dsl import refusals
from fishmodel.dsl.syntax import Binary, Call, Column, Expr, Number, Text, Unary
from fishmodel.errors import InputError, Span, suggest

_ARITHMETIC: dict[str, Callable[..., float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "^": math.pow,
}
_CONSTANT_FUNCTIONS: dict[tuple[str, int], Callable[..., float]] = {
    ("pi", 0): lambda: math.pi,
    ("sqrt", 1): math.sqrt,
    ("log", 1): math.log,
    ("exp", 1): math.exp,
}


def as_call(expr: Expr, kind: str, example: str) -> Call:
    """A bare word stands for a call with no arguments."""
    if isinstance(expr, Column):
        return Call(expr.name.lower(), (), span=expr.span)
    if not isinstance(expr, Call) or not expr.function:
        raise InputError(f"this is not a {kind}", f"write something like {example}", expr.span)
    return expr


def bind(call: Call, required: tuple[str, ...], optional: tuple[str, ...] = ()) -> dict[str, Expr]:
    """Required parameters are given by position or name, optional ones only by name."""
    usage = f"write {call.function}({', '.join([*required, *(name + '=...' for name in optional)])})"
    if len(call.arguments) > len(required):
        raise InputError(f"too many arguments for {call.function}()", usage, call.arguments[len(required)].span)
    bound = dict(zip(required, call.arguments, strict=False))
    for name, value in call.options:
        if advice := refusals.OPTIONS.get(f"{call.function}.{name}"):
            raise refusals.unknown("argument", name, (), {name.casefold(): advice}, value.span)
        if name not in required + optional:
            raise refusals.unknown("argument", name, required + optional, {}, value.span)
        if name in bound:
            raise InputError(f"{name} is given twice", usage, value.span)
        bound[name] = value
    if absent := [name for name in required if name not in bound]:
        raise InputError(f"{call.function}() needs {' and '.join(absent)}", usage, call.span)
    return bound


def constant(expr: Expr) -> float:
    """The value of arithmetic on numbers, such as `1/30` or `-sqrt(2)`."""
    match expr:
        case Number(value):
            return value
        case Unary("-", operand):
            return -constant(operand)
        case Binary(symbol, _, _) if symbol in _ARITHMETIC:
            function = _ARITHMETIC[symbol]
        case Call(name, arguments, ()) if (name, len(arguments)) in _CONSTANT_FUNCTIONS:
            function = _CONSTANT_FUNCTIONS[name, len(arguments)]
        case _:
            raise InputError(f"{expr} is not a number", "write a number, or arithmetic such as 1/30", expr.span)
    try:
        value = function(*map(constant, expr.children))
    except (ArithmeticError, ValueError):
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"{expr} has no finite value", "correct the arithmetic", expr.span)
    return value


def whole(expr: Expr, name: str, least: int, most: int) -> int:
    value = constant(expr)
    if not (value.is_integer() and least <= value <= most):
        raise InputError(f"{name} cannot be {expr}", f"use a whole number from {least} to {most}", expr.span)
    return int(value)


def positive(expr: Expr, name: str) -> float:
    if (value := constant(expr)) <= 0:
        raise InputError(f"{name} must be positive, but is {expr}", "use a number above 0", expr.span)
    return value


def flag(expr: Expr, name: str) -> bool:
    if not isinstance(expr, Number) or expr.value not in (0, 1):
        raise InputError(f"{name} cannot be {expr}", "write true or false", expr.span)
    return bool(expr.value)


def word(expr: Expr) -> str:
    """A name, bare or quoted."""
    match expr:
        case Column(name) | Text(name) | Number(_, name) if name:
            return name
    raise InputError(f"{expr} is not a name", 'write one word, or text in "quotes"', expr.span)


def choice(text: str, name: str, allowed: Collection[str], span: Span | None) -> str:
    if text.lower() not in allowed:
        raise InputError(f"{name} cannot be {text}", suggest(text, allowed), span)
    return text.lower()
