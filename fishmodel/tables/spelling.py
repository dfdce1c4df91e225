"""How numbers, labels and missing values are spelled in a cell."""

from __future__ import annotations

import datetime
import re
import unicodedata
from collections.abc import Collection, Iterable

import numpy as np

from fishmodel.dsl.syntax import number_text

PLAIN = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
TRUTHS = {"FALSE": 0.0, "TRUE": 1.0}
USUAL_MISSING = frozenset(
    ["na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none", "\\n", ".", "..", "-", "--", "\u2013", "\u2014", "?"]
)
SENTINELS = (-99, -999, -9999)

# A number in some dress, such as 1,234.5, <0.1, (12), 12%, $12 or 12 kg. It never makes its column a factor.
DRESSED = re.compile(
    r"[-+\u2013<>=~\u2264\u2265($\u20ac\u00a3'\" ]{0,4}(?:(?:EUR|USD|GBP) )?"
    r"(?:inf(?:inity)?|(?:\d{1,3}(?:[.,'\u2019\s]\d{2,3})*[.,'\u2019\s]\d{3}|\d+|(?=[.,]\d))(?:[.,]\d+)?(?:e[-+]?\d+)?)"
    r"(?:\s?(?:[-%*)\"$\u20ac\u00a3]|\u00b0\s?[NSEWC]?|[kcm]?m|k?g|t|tonnes|tons|lbs?|EUR|USD))?",
    re.IGNORECASE,
)

# A leading apostrophe keeps a spreadsheet from taking text for a formula or a number.
GUARD = "'"
NEEDS_GUARD = re.compile(r"'*\s*[-=+@]|'+[0-9]")
_PADDING = " \t\r\n\u00a0\u200b\u2009\u202f\u3000\ufeff"
_SPACING = re.compile(r"[\s\u00ad\u200b-\u200f\u2060\ufeff]")
_WHOLE = re.compile(r"([-+]?[0-9]+)\.0*")
_MARKED = {mark: re.compile(rf"[-+\u2212]?[0-9]*[{mark}][0-9]+(?:[eE][-+]?[0-9]+)?") for mark in ".,"}
_GROUPED = re.compile(r"[-+\u2212]?[1-9][0-9]{0,2}[.,][0-9]{3}")


def text_of(cell: object) -> str:
    """A cell's text, without padding or guard; a stored number is spelled so that it reads back exactly."""
    if isinstance(cell, str):
        text = unicodedata.normalize("NFC", cell.strip(_PADDING))
        return text[1:] if text[:1] == GUARD and (NEEDS_GUARD.match(text, 1) or text[1:2].isdigit()) else text
    if isinstance(cell, float | np.floating):
        return number_text(float(cell) + 0.0)  # -0 is 0
    if isinstance(cell, bool | np.bool_):
        return str(cell).upper()
    if isinstance(cell, datetime.datetime):
        return str(cell).removesuffix(" 00:00:00")
    return str(cell)


def guarded(text: str) -> str:
    return GUARD + text if NEEDS_GUARD.match(text) and not PLAIN.fullmatch(text) else text


def label_of(text: str) -> str:
    """2003.0 is the level 2003; every other spelling is its own level."""
    return whole[1] if (whole := _WHOLE.fullmatch(text)) else text


def folded(text: str) -> str:
    """What is left of a name when case, spacing and a final full stop are ignored."""
    return _SPACING.sub("", unicodedata.normalize("NFKC", text).casefold()).removesuffix(".")


def matches(name: str, names: Collection[str]) -> list[str]:
    """The name itself, or else those that differ from it only in case or spacing, an underscore being a space."""
    if name in names:
        return [name]
    wanted = folded(name.replace("_", " "))
    return [other for other in names if folded(other.replace("_", " ")) == wanted]


def decimal_marks(texts: Iterable[str]) -> tuple[set[str], set[str]]:
    """The marks that are surely decimal (1,5), and those that could equally group thousands (1,234)."""
    sure: set[str] = set()
    unsure: set[str] = set()
    for text in texts:
        for mark in ".,":
            if mark not in sure and mark in text and _MARKED[mark].fullmatch(text):
                (unsure if _GROUPED.fullmatch(text) else sure).add(mark)
    return sure, unsure


def ungrouped(text: str, thousands: str | None) -> str:
    """Without the marks between groups of three digits; a space stands for spaces of every width."""
    if not thousands:
        return text
    mark = r"\s" if thousands.isspace() else re.escape(thousands)
    groups = re.match(rf"[-+\u2212]?[1-9][0-9]{{0,2}}(?:{mark}[0-9]{{3}})+(?![0-9])", text)
    return re.sub(mark, "", groups[0]) + text[groups.end() :] if groups else text


def plain(text: str, decimal: str | None, thousands: str | None) -> str | None:
    """A number rewritten with a decimal point and no grouping; None if it is no number in this notation."""
    text = ungrouped(text, thousands).replace("\u2212", "-")
    if decimal != "." and "." in text:
        return None
    text = text.replace(",", ".") if decimal == "," else text
    return text if PLAIN.fullmatch(text) else None
