"""Why some rows of an expression have no value, in words."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fishmodel.arrays import Floats, Ints, Labels
from fishmodel.dsl.syntax import Call, Column, Expr
from fishmodel.errors import InputError, listing
from fishmodel.tables.cells import Kind, View
from fishmodel.tables.dates import ISO_DATE
from fishmodel.tables.sheet import Origin, shown
from fishmodel.tables.spelling import PLAIN, SENTINELS, plain, text_of


@dataclass(frozen=True)
class Fault:
    """It is reported only if its rows are needed. A failed calculation has the kind NUMBER."""

    kind: Kind
    error: Callable[[Ints], InputError]


def cell_fault(kind: Kind, column: Column, view: View, origin: Origin) -> Fault:
    def error(rows: Ints) -> InputError:
        reading, headers = view.cells.reading, view.cells.headers
        texts = list(dict.fromkeys(reading.typed[view.index[rows]]))
        name, cells, place = column.name, listing(map(shown, texts), 3), origin.where(rows)
        if headers:
            place += f", under {listing(dict.fromkeys(headers[i] for i in view.rows[rows] % len(headers)), 3)}"
        as_labels = f"if {name} holds labels, list it under data.text"
        if kind == Kind.MISSING:
            cause = f"{name} is missing" + (f" ({cells})" if any(texts) else "")
            fix = f"fill it in, or leave such rows out with data.rows: not missing({column})"
            fix += f"; {as_labels}" if any(texts) and reading.is_text else ""
        elif reading.is_text:
            cause, fix = f"{name} holds text ({cells}) where numbers are needed", "use a numeric column here"
            fix = f"for dates, write days({column}) or year({column})" if ISO_DATE.fullmatch(texts[0]) else fix
        elif kind == Kind.DOUBTFUL:
            cause = f"{name} has {cells}, which cannot safely be read as a number"
            fix = f"{_notation_fix(texts[0])}; {as_labels}"
        else:
            cause = f"{name} is a column of numbers, but has {cells}"
            fix = f"correct the cell; if it means a missing value, list it under data.missing; {as_labels}"
        return InputError(f"{place}: {cause}", fix, column.span)

    return Fault(kind, error)


def _notation_fix(text: str) -> str:
    if PLAIN.fullmatch(text) and float(text) in SENTINELS:
        return f"set data.missing to [{text}] if it marks a missing value, or to [NA] if it is a real one"
    if PLAIN.fullmatch(text) and np.isinf(float(text)):
        return "write a finite number"
    readings = [
        f'data.decimal: "{mark}" reads it as {number}' for mark in ".," if (number := plain(text, mark, None))
    ] + [
        f'data.thousands: "{mark}" reads it as {number}'
        for mark in ",. '\u2019"
        if mark in re.sub(r"\s", " ", text)
        and (number := plain(text, "," if "," in text.replace(mark, "") or mark == "." else ".", mark))
        and number != text
    ]
    return "; ".join(readings) or "write a plain, finite number, without units or signs such as < and %"


def calculation_fault(expr: Expr, operands: list[tuple[Expr, Floats]], origin: Origin) -> Fault:
    def error(rows: Ints) -> InputError:
        values = {str(operand): text_of(numbers[rows[0]]) for operand, numbers in operands}
        given = " and ".join(f"{name} is {value}" for name, value in values.items() if not PLAIN.fullmatch(name))
        cause = f"{origin.where(rows)}: {expr} has no finite value" + (f" where {given}" if given else "")
        fix = "correct the data, change the expression, or leave these rows out with data.rows"
        if isinstance(expr, Call) and expr.function in ("log", "log10", "boxcox") and operands[0][1][rows[0]] == 0:
            fix += "; real zero catches should stay in, with no log and the tweedie or delta_gamma family"
        return InputError(cause, fix, expr.span)

    return Fault(Kind.NUMBER, error)


def date_fault(expr: Expr, labels: Labels, origin: Origin) -> Fault:
    def error(rows: Ints) -> InputError:
        cause = f"{origin.where(rows)}: {expr} has {shown(labels[rows[0]])}, which is not a date written year first"
        return InputError(cause, "write dates as 2019-03-31, or keep them as dates in a workbook", expr.span)

    return Fault(Kind.NUMBER, error)


def spelling_error(expr: Expr, spellings: dict[str, str]) -> InputError:
    """`spellings` says where each of some lookalike labels is."""
    places = " and ".join(f"{shown(label)} ({place})" for label, place in spellings.items())
    cause = f"{expr} has labels that differ only in case, spacing or a full stop: {places}"
    return InputError(cause, "spell them alike", expr.span)
