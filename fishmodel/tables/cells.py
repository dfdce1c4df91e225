"""One column's cells, each distinct cell being read once and only when the column is used."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fishmodel.arrays import Floats, Ints, Labels
from fishmodel.dsl.syntax import number_text
from fishmodel.tables import spelling

_CODE = re.compile(r"[A-Z]{2,3}")


class Kind(IntEnum):
    NUMBER = 0
    MISSING = 1
    DOUBTFUL = 2  # meant as a number, but not safely read as one
    WORD = 3


def _point() -> str:
    return "."


@dataclass(frozen=True)
class Conventions:
    """How one table spells its cells; None leaves a matter to the evidence."""

    decimal: str | None = None
    thousands: str | None = None
    missing: tuple[str, ...] | None = None
    usual_decimal: Callable[[], str | None] = _point  # what the rest of the table suggests
    partial: bool = False  # a table to predict on, which may hold only a few of a column's levels
    text_is_pure: bool = False  # a single number shows that a column is not text


EXACT = Conventions(decimal=".", missing=())


@dataclass(frozen=True)
class Reading:
    """A column's distinct cells; `index` gives each row's."""

    index: Ints
    typed: Labels
    labels: Labels  # "" where missing
    numbers: Floats  # NaN unless the kind is NUMBER
    kinds: Ints
    is_text: bool


@dataclass(frozen=True, eq=False)
class Cells:
    raw: Any  # a NumPy or pandas array
    conventions: Conventions = EXACT
    declared_text: bool = False
    headers: tuple[str, ...] = ()  # the columns stacked by `longer`, which the rows cycle through
    known: Reading | None = None  # the reading that these cells had as part of a longer column

    @cached_property
    def reading(self) -> Reading:
        if self.known:
            return self.known
        try:
            index, distinct = pd.factorize(self.raw)
        except TypeError:  # cells that hold lists
            index, distinct = pd.factorize(np.array([str(cell) for cell in self.raw], dtype=object))
        distinct = np.asarray(distinct) if distinct.dtype.kind == "f" else distinct
        if distinct.dtype == np.float32:  # 27.1 was meant, not 27.100000381
            distinct = distinct.astype(str).astype(float)
        cells = [*distinct.tolist(), ""]  # the index of a null is -1
        if distinct.dtype == np.float64 and np.isfinite(distinct).all():  # there is nothing to parse
            numbers = np.append(distinct + 0.0, np.nan)
            typed = np.array([*map(number_text, numbers[:-1].tolist()), ""], dtype=object)
        else:
            typed = np.array([spelling.text_of(cell) for cell in cells], dtype=object)
            numbers = self._numbers(typed, written=np.array([isinstance(cell, str) for cell in cells]))
        kinds = self._kinds(typed, numbers)
        numbers[kinds != Kind.NUMBER] = np.nan
        labels = np.where(kinds == Kind.MISSING, "", typed)
        if not self.declared_text:
            for i in np.flatnonzero(numbers == np.floor(numbers)):
                labels[i] = typed[i].upper() if typed[i].isalpha() else spelling.label_of(typed[i])
        if self.conventions.partial and set(typed) == {"NA", ""}:
            labels = typed  # Namibia alone, if labels are what is asked for
        is_mixed = self.conventions.text_is_pure and np.isin(kinds, (Kind.NUMBER, Kind.DOUBTFUL)).any()
        is_text = self.declared_text or (not is_mixed and _mostly_words(kinds, index))
        return Reading(index, typed, labels, numbers, kinds, is_text)

    def _numbers(self, typed: Labels, written: Any) -> Floats:
        """Also rewrites in `typed` the numbers that are in another notation."""
        is_plain = spelling.PLAIN.fullmatch
        numbers = np.array([float(text) if is_plain(text) else np.nan for text in typed])
        if not self.declared_text:
            decimal, thousands = self._decimal(typed[written]), self.conventions.thousands
            for i in np.flatnonzero(written & (np.isnan(numbers) | (decimal != "."))):
                text = spelling.plain(typed[i], decimal, thousands)
                typed[i], numbers[i] = (text, float(text)) if text else (typed[i], np.nan)
        for i in np.flatnonzero(np.isnan(numbers)):
            numbers[i] = spelling.TRUTHS.get(typed[i].upper(), np.nan)
        return numbers

    def _decimal(self, texts: Labels) -> str | None:
        conventions = self.conventions
        if stated := conventions.decimal or {".": ",", ",": "."}.get(conventions.thousands or ""):
            return stated
        sure, unsure = spelling.decimal_marks(spelling.ungrouped(text, conventions.thousands) for text in texts)
        if sure or not unsure:
            return "," if sure == {","} else "."
        return conventions.usual_decimal()

    def _kinds(self, typed: Labels, numbers: Floats) -> Ints:
        kinds = np.where(np.isinf(numbers), Kind.DOUBTFUL, Kind.NUMBER)
        unread = np.flatnonzero(np.isnan(numbers))
        kinds[unread] = [Kind.DOUBTFUL if spelling.DRESSED.fullmatch(text) else Kind.WORD for text in typed[unread]]
        kinds[typed == ""] = Kind.MISSING
        if self.declared_text:
            return kinds
        if (stated := self.conventions.missing) is not None:
            for text in stated:
                kinds[(typed == text) | (numbers == float(text) if spelling.PLAIN.fullmatch(text) else False)] = (
                    Kind.MISSING
                )
            return kinds
        usual = [i for i in unread if typed[i].casefold() in spelling.USUAL_MISSING]
        kinds[usual] = Kind.MISSING
        words = typed[kinds == Kind.WORD]
        if len(words) > np.isfinite(numbers).sum():  # among labels, None is one, and so is NA beside NO or PT
            coded = any(map(_CODE.fullmatch, words))
            kinds[[i for i in usual if typed[i].casefold() == "none" or (coded and typed[i] == "NA")]] = Kind.WORD
        if np.isin(numbers[numbers < 0], spelling.SENTINELS).all():
            kinds[numbers < 0] = Kind.DOUBTFUL
        return kinds


def _mostly_words(kinds: Ints, index: Ints) -> bool:
    """Words must outnumber numbers both as cells and as distinct values: many `<LOD` do not make a factor."""
    tallies = (np.bincount(each, minlength=len(Kind)) for each in (kinds, kinds[index]))
    return all(tally[Kind.WORD] > tally[Kind.NUMBER] + tally[Kind.DOUBTFUL] for tally in tallies)


@dataclass(frozen=True, eq=False)
class View:
    """Some rows of a column. Subsets of a table share its Cells, and so their reading."""

    cells: Cells
    rows: Ints

    @classmethod
    def of(cls, cells: Cells) -> View:
        return cls(cells, np.arange(len(cells.raw)))

    @property
    def index(self) -> Ints:
        """Each row's position among the distinct cells."""
        index: Ints = self.cells.reading.index[self.rows]
        return index

    def as_typed(self) -> Any:
        raw = self.cells.raw
        is_written = isinstance(raw, np.ndarray) and raw.dtype == object
        return self.cells.reading.typed[self.index] if is_written else raw[self.rows]
