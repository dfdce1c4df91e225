"""Checking expressions over a table's columns against the fixed table of functions."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import IntEnum

from fishmodel.dsl import refusals
from fishmodel.dsl.arguments import bind, constant, whole
from fishmodel.dsl.document import Scalar
from fishmodel.dsl.parsing import expression_tree
from fishmodel.dsl.problems import SpecProblems
from fishmodel.dsl.spec import PROCESSES
from fishmodel.dsl.syntax import Bar, Binary, Call, Column, Dot, Expr, Items, Number, Text, Unary
from fishmodel.errors import InputError

MAX_DEGREE = 10
TERM_FUNCTIONS = ("offset", "s", *PROCESSES, "matern")


class Place(IntEnum):
    """Where an expression stands; each place allows the functions of those before it."""

    ANYWHERE = 0
    PREDICTOR = 1  # within a formula's right side, where functions may learn from the fitted rows
    VARIABLE = 2  # the whole of one of its variables


@dataclass(frozen=True)
class Signature:
    parameters: tuple[str, ...] | None  # None takes any number
    place: Place = Place.ANYWHERE
    options: tuple[str, ...] = ()


FUNCTIONS: dict[str, Signature] = {
    **dict.fromkeys(
        ("log", "log10", "log1p", "exp", "sqrt", "abs", "floor", "ceil", "round", "sin", "cos", "missing", "I"),
        Signature(("x",)),
    ),
    **dict.fromkeys(("days", "year", "month", "day_of_year"), Signature(("date",))),
    "pi": Signature(()),
    "min": Signature(("a", "b")),
    "max": Signature(("a", "b")),
    "ifelse": Signature(("test", "yes", "no")),
    "boxcox": Signature(("x", "lambda")),
    "row_number": Signature(None),
    "scale": Signature(("x",), Place.PREDICTOR),
    "center": Signature(("x",), Place.PREDICTOR),
    "factor": Signature(("x",), Place.VARIABLE, ("ref",)),
    "poly": Signature(("x", "degree"), Place.VARIABLE),
}


def read_expression(scalar: Scalar) -> Expr:
    return checked(expression_tree(scalar))


def checked(expr: Expr, place: Place = Place.ANYWHERE) -> Expr:
    """`expr`, with every argument but `ref=` made positional."""
    match expr:
        case Call("", (bar, *_)):
            return checked(bar)
        case Call():
            return _checked_call(expr, place)
        case Unary(_, operand):
            return replace(expr, operand=_each((operand,), place)[0])
        case Binary("in", left, Items(items) as right):
            return replace(expr, left=_each((left,), place)[0], right=replace(right, items=tuple(map(_literal, items))))
        case Binary("in", _, right):
            raise InputError("in needs a list", 'write x in ["a", "b"]; for a run, x >= 1 and x <= 9', right.span)
        case Binary(":", _, _):
            raise InputError("a:b has a meaning only among a formula's terms", "multiply with *", expr.span)
        case Binary(_, left, right):
            left, right = _each((left, right), place)
            return replace(expr, left=left, right=right)
        case Items():
            raise InputError("a list can only follow in", 'write x in ["a", "b"]', expr.span)
        case Bar():
            raise InputError(
                "a bar is out of place here", "write or; a group term stands alone in a formula", expr.span
            )
        case Dot():
            raise InputError("a . is out of place here", "name the column", expr.span)
    return expr


def _each(parts: tuple[Expr, ...], place: Place) -> tuple[Expr, ...]:
    problems, done = SpecProblems(), []
    for part in parts:
        with problems.gather():
            done.append(checked(part, min(place, Place.PREDICTOR)))
    problems.raise_any()
    return tuple(done)


def _literal(expr: Expr) -> Expr:
    match expr:
        case Number() | Text() | Unary("-", Number()):
            return expr
        case Column(name):
            raise InputError(f"{expr} is not a number or quoted text", f"write {Text(name)}", expr.span)
    raise InputError(f"{expr} is not a number or quoted text", "write each value out", expr.span)


def _checked_call(call: Call, place: Place) -> Call:
    name = call.function
    if name in TERM_FUNCTIONS:
        raise InputError(f"{name}() is a term of its own", "add it to a formula's right side with +", call.span)
    if name not in FUNCTIONS:
        known = [*FUNCTIONS, *(TERM_FUNCTIONS if place == Place.VARIABLE else ())]
        raise refusals.unknown("function", name, known, refusals.FUNCTIONS, call.span)
    signature = FUNCTIONS[name]
    if signature.place > place:
        where = "as a whole variable on" if signature.place == Place.VARIABLE else "in the covariates on"
        raise InputError(
            f"{name}() learns from the fitted rows, so it cannot be used here",
            f"use it only {where} a formula's right side",
            call.span,
        )
    if signature.parameters is None:
        bind(replace(call, arguments=()), ())
        return replace(call, arguments=_each(call.arguments, place))
    bound = bind(call, signature.parameters, signature.options)
    if name == "boxcox":
        constant(bound["lambda"])
    if name == "poly":
        bound["degree"] = Number(whole(bound["degree"], "degree", 1, MAX_DEGREE), span=bound["degree"].span)
    if isinstance(ref := bound.get("ref"), Column):
        ref = Text(ref.name, span=ref.span)
    arguments = _each(tuple(bound[parameter] for parameter in signature.parameters), place)
    return replace(call, arguments=arguments, options=(("ref", _literal(ref)),) if ref else ())
