"""Expressions evaluated on all rows at once. A row's fault travels with it, and counts only if the row is needed."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd

from fishmodel.arrays import Bools, Floats, Ints, Labels
from fishmodel.dsl.syntax import Binary, Call, Column, Expr, Items, Number, Text, Unary
from fishmodel.errors import InputError, Problems
from fishmodel.tables.cells import Kind, View
from fishmodel.tables.dates import DATE_FUNCTIONS, ISO_DATE, from_dates
from fishmodel.tables.faults import Fault, calculation_fault, cell_fault, date_fault, spelling_error
from fishmodel.tables.functions import FUNCTIONS, ORDERINGS
from fishmodel.tables.scope import Scope
from fishmodel.tables.sheet import shown
from fishmodel.tables.spelling import PLAIN, folded, label_of, text_of


@dataclass(frozen=True, eq=False)
class Values:
    numbers: Floats  # NaN wherever there is a fault
    faults: Ints  # 0, or the number of a Fault: negative for a missing value
    written: Labels | None = None  # the labels, unless they are just the numbers'
    is_text: bool = False
    is_logical: bool = False

    def labels(self) -> Labels:
        """Empty where there is none."""
        if self.written is not None:
            return self.written
        index, distinct = pd.factorize(self.numbers)
        texts = [text_of(bool(number) if self.is_logical else number) for number in distinct.tolist()]
        labels: Labels = np.array([*texts, ""], dtype=object)[index]
        return labels

    def label_faults(self) -> Ints:
        """A word is no number, but is a good label."""
        return self.faults if self.written is None else np.where(self.written == "", self.faults, 0)


class Evaluation:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._size = len(scope.origin.lines)
        self._faults: list[Fault] = []
        self._derived: dict[int, Values] = {}

    def report(self, faults: Ints, kinds: Collection[Kind] = tuple(Kind)) -> None:
        problems = Problems()
        for number in np.unique(faults[faults != 0]):
            if (fault := self._faults[abs(number) - 1]).kind in kinds:
                problems.found += fault.error(np.flatnonzero(faults == number)).problems
        problems.raise_any()

    def values(self, expr: Expr, depth: int) -> Values:
        match expr:
            case Column():
                return self._column(expr, depth)
            case Number(value=value):
                return self._computed(np.full(self._size, float(value)), np.zeros(self._size, dtype=int))
            case Text():
                return self._text(expr)
            case Call(function="I", arguments=(inner,)):
                return self.values(inner, depth)
            case Call(function="missing", arguments=(inner,)):
                faults = self.values(inner, depth).label_faults()
                return self._computed(faults < 0, np.maximum(faults, 0), is_logical=True)
            case Call(function="ifelse", arguments=(test, yes, no)):
                return self._choice(self.truth(test, depth), self.values(yes, depth), self.values(no, depth))
            case Call(function="row_number"):
                return self._row_number(expr, depth)
            case Call(function=name, arguments=(inner,)) if name in DATE_FUNCTIONS:
                dates = self.values(inner, depth)
                numbers, faults = from_dates(name, dates.labels()), dates.label_faults()
                undated = date_fault(inner, dates.labels(), self._scope.origin)
                return self._computed(numbers, faults + self._mark((faults == 0) & np.isnan(numbers), undated))
            case Unary(operator="not", operand=operand):
                inverse = self.truth(operand, depth)
                return self._computed(inverse.numbers == 0, inverse.faults, is_logical=True)
            case Binary(operator="and" | "or" as operator, left=left, right=right):
                return self._junction(self.truth(left, depth), self.truth(right, depth), float(operator == "or"))
            case Binary(operator="==" | "!=" | "in"):
                return self._membership(expr, depth)
            case Binary(operator=name, left=left, right=right):
                return self._calculation(expr, FUNCTIONS[name], (left, right), depth)
            case Unary(operator=name, operand=operand):
                return self._calculation(expr, FUNCTIONS[name], (operand,), depth)
            case Call(function=name, arguments=arguments) if name in FUNCTIONS:
                return self._calculation(expr, FUNCTIONS[name], arguments, depth)
        raise InputError(f"{expr} does not give one value for each row", "use a column or a calculation", expr.span)

    def truth(self, expr: Expr, depth: int) -> Values:
        values = self.values(expr, depth)
        if values.is_text or not np.isin(values.numbers[values.faults == 0], (0, 1)).all():
            raise InputError(f"{expr} is not true or false", "compare it with a value, using ==, > or in", expr.span)
        return values

    def _mark(self, rows: Bools, fault: Fault) -> Ints:
        self._faults.append(fault)
        return rows * (len(self._faults) * (-1 if fault.kind == Kind.MISSING else 1))

    def _computed(self, numbers: Floats, faults: Ints, is_logical: bool = False) -> Values:
        return Values(np.where(faults == 0, numbers, np.nan), faults, is_logical=is_logical)

    def _column(self, column: Column, depth: int) -> Values:
        found = self._scope.resolve(column, depth)
        if isinstance(found, View):
            return self._cells(column, found)
        if found not in self._derived:
            for position in self._scope.inputs(found):
                if position not in self._derived:
                    self._derived[position] = self.values(self._scope.derive[position][1], position)
        return self._derived[found]

    def _cells(self, column: Column, view: View) -> Values:
        reading, index = view.cells.reading, view.index
        kinds, faults = reading.kinds[index], np.zeros(self._size, dtype=int)
        for kind in Kind.MISSING, Kind.DOUBTFUL, Kind.WORD:
            faults += self._mark(kinds == kind, cell_fault(kind, column, view, self._scope.origin))
        return Values(reading.numbers[index], faults, reading.labels[index], reading.is_text)

    def _text(self, text: Text) -> Values:
        error = InputError(f"{text} is text where a number is needed", "write a number, without quotes", text.span)
        faults = self._mark(np.ones(self._size, dtype=bool), Fault(Kind.WORD, lambda rows: error))
        return Values(np.full(self._size, np.nan), faults, np.full(self._size, text.value, dtype=object), True)

    def _calculation(
        self, expr: Expr, function: Callable[..., Floats | float], operands: tuple[Expr, ...], depth: int
    ) -> Values:
        values = [self.values(operand, depth) for operand in operands]
        is_logical = function in ORDERINGS.values()
        if is_logical and all(map(_are_dates, values)):
            faults = _worst(*(each.label_faults() for each in values))
            return self._computed(np.asarray(function(*(each.labels() for each in values))), faults, is_logical)
        with np.errstate(all="ignore"):
            numbers = np.full(self._size, function(*(each.numbers for each in values)), dtype=float)
        faults = _worst(np.zeros(self._size, dtype=int), *(each.faults for each in values))
        given = [(operand, each.numbers) for operand, each in zip(operands, values, strict=True)]
        faults += self._mark((faults == 0) & ~np.isfinite(numbers), calculation_fault(expr, given, self._scope.origin))
        return self._computed(numbers, faults, is_logical)

    def _choice(self, test: Values, yes: Values, no: Values) -> Values:
        chosen, known = test.numbers == 1, test.faults == 0
        faults = np.where(known, np.where(chosen, yes.faults, no.faults), test.faults)
        numbers = np.where(known, np.where(chosen, yes.numbers, no.numbers), np.nan)
        written = None
        if yes.written is not None or no.written is not None:
            written = np.where(known, np.where(chosen, yes.labels(), no.labels()), "")
        return Values(numbers, faults, written, yes.is_text or no.is_text, yes.is_logical and no.is_logical)

    def _junction(self, left: Values, right: Values, decisive: float) -> Values:
        """One false side settles `and`, and one true side `or`, whatever is wrong with the other."""
        settled = (left.numbers == decisive) | (right.numbers == decisive)
        faults = np.where(settled, 0, _worst(left.faults, right.faults))
        return self._computed(np.where(settled, decisive, 1 - decisive), faults, is_logical=True)

    def _membership(self, expr: Binary, depth: int) -> Values:
        subject, other = expr.left, expr.right
        if isinstance(subject, Number | Text) and not isinstance(other, Items):
            subject, other = other, subject
        values = self.values(subject, depth)
        found, faults = np.zeros(self._size, dtype=bool), np.zeros(self._size, dtype=int)
        for item in other.items if isinstance(other, Items) else (other,):
            equal, item_faults = self._equality(subject, values, item, self.values(item, depth))
            found, faults = found | equal, _worst(faults, item_faults)
        return self._computed(found != (expr.operator == "!="), faults, is_logical=True)

    def _equality(self, subject: Expr, values: Values, item: Expr, other: Values) -> tuple[Bools, Ints]:
        if not (values.is_text or other.is_text):
            equal = values.numbers == other.numbers
            if isinstance(item, Number) and values.written is not None:
                _check_one_code(subject, set(values.written[equal]), item)
            return equal, _worst(values.faults, other.faults)
        labels = values.labels()
        if not isinstance(item, Number | Text):
            return labels == other.labels(), _worst(values.label_faults(), other.label_faults())
        wanted = item.value if isinstance(item, Text) else item.typed or text_of(item.value)
        index, distinct = pd.factorize(labels)
        equal = ((distinct == wanted) | (distinct == label_of(wanted)))[index]
        alike = np.array([folded(label) == folded(wanted) for label in distinct], dtype=bool)[index] & ~equal

        def error(rows: Ints) -> InputError:
            return spelling_error(subject, {wanted: "the spec", labels[rows[0]]: self._scope.origin.where(rows)})

        return equal, _worst(values.label_faults() * bool(wanted), self._mark(alike, Fault(Kind.NUMBER, error)))

    def _row_number(self, call: Call, depth: int) -> Values:
        if depth < len(self._scope.derive) and (view := self._scope.fixed.get(self._scope.key(depth, call))):
            return self._cells(Column(str(call), span=call.span), view)
        groups = [self.values(argument, depth) for argument in call.arguments]
        keys = [np.zeros(self._size, dtype=int), *(pd.factorize(group.labels())[0] for group in groups)]
        counts = pd.Series(keys[0]).groupby(keys).cumcount().to_numpy() + 1.0
        return self._computed(counts, _worst(keys[0], *(group.label_faults() for group in groups)))


def _worst(*faults: Ints) -> Ints:
    """Each row's first fault, a missing value counting least."""
    return reduce(lambda a, b: np.where((a > 0) | ((a < 0) & (b <= 0)), a, b), faults)


def _are_dates(values: Values) -> bool:
    """Dates written year first are in order as text."""
    return values.is_text and all(ISO_DATE.fullmatch(label) for label in set(values.labels()) - {""})


def _check_one_code(subject: Expr, spellings: set[str], number: Number) -> None:
    if len(codes := sorted(filter(PLAIN.fullmatch, spellings))) > 1:
        cause = f"{subject} has both {shown(codes[0])} and {shown(codes[1])}, which are equal as numbers"
        raise InputError(
            cause, f"if they are codes, list {subject} under data.text; if not, spell them alike", number.span
        )
