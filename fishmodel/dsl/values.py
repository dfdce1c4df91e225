"""The kinds of value that a spec's keys take: how each is read, and what it looks like in JSON Schema."""

from __future__ import annotations

import math
import os
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fishmodel.dsl.arguments import choice
from fishmodel.dsl.document import Item, Scalar, Sequence
from fishmodel.dsl.quoting import quote
from fishmodel.errors import InputError

Json = dict[str, Any]
_ANY_TEXT: Json = {"type": ["string", "number", "boolean"]}  # editors type scalars that are read here as text
_CURLY_QUOTES = tuple("\u201c\u201d\u2018\u2019\u201e")


@dataclass(frozen=True)
class Value:
    """One scalar or, with `most` above 1, a list of them in which a single item needs no brackets."""

    convert: Callable[[Scalar], Any]
    schema: Json = field(default_factory=_ANY_TEXT.copy)
    most: float = 1
    may_be_empty: bool = False

    def read(self, item: Item) -> Any:
        if self.most == 1:
            return self.convert(_scalar(item))
        return tuple(self.convert(_scalar(one)) for one in (item.items if isinstance(item, Sequence) else (item,)))


def _scalar(item: Item) -> Scalar:
    assert isinstance(item, Scalar)
    return item


def _text(scalar: Scalar) -> str:
    if scalar.text.startswith(_CURLY_QUOTES):
        raise InputError("this is a curly quote", 'type straight quotes: "text"', scalar.locate(0, 1))
    return scalar.text


def settled(path: Path) -> Path:
    """Absolute, with `..` followed as the system would. A linked file keeps its own name, which says its format."""
    return Path(os.path.normpath(Path(os.path.realpath(path.parent), path.name)))


def _path(scalar: Scalar) -> Path:
    if re.search(r"[\x00-\x1f]", text := _text(scalar)):
        raise InputError(f"the path {quote(text)} holds a control character", "separate folders with /", scalar.span)
    if re.match(r"\w\w+://", text):
        raise InputError("this is an address, not a file", "download the file and give its path", scalar.span)
    # The spec's accents were joined to their letters; a file that came from macOS may have them apart.
    spellings = (os.path.expanduser(each) for each in (text, unicodedata.normalize("NFD", text)))  # noqa: PTH111
    paths = [settled(scalar.source.folder / each) for each in spellings]
    return next(filter(os.path.exists, paths), paths[0])


def _separator(scalar: Scalar) -> str:
    return _mark(scalar, {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"})


def _mark(scalar: Scalar, spelled: dict[str, str]) -> str:
    text = spelled.get(scalar.text.lower(), scalar.text)
    if len(text) != 1 or text.isalnum() or text in "\r\n\0":
        fix = f'give one mark in quotes, such as ",", or write {" or ".join(spelled)}'
        raise InputError(f"{quote(scalar.text)} is not a single mark", fix, scalar.span)
    return text


def _encoding(scalar: Scalar) -> str:
    try:
        "a".encode(_text(scalar))
    except (LookupError, ValueError):
        raise InputError(f"unknown encoding {scalar.text}", "try utf-8, cp1252 or utf-16", scalar.span) from None
    return scalar.text


def _column_run(scalar: Scalar) -> str | tuple[str, str]:
    run = re.fullmatch(r"([^.].*?)\.\.([^.].*)", _text(scalar))
    return (run[1].strip(), run[2].strip()) if run and run[1].strip() and run[2].strip() else scalar.text


def one_of(name: str, *allowed: str) -> Value:
    return Value(lambda scalar: choice(_text(scalar), name, allowed, scalar.span), {"enum": list(allowed)})


def _number(scalar: Scalar, accept: Callable[[float], bool], wanted: str) -> float:
    plain = re.fullmatch(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?", scalar.text)
    if not (plain and math.isfinite(value := float(scalar.text)) and accept(value)):
        raise InputError(f"{scalar.text} is not {wanted}", "use digits only, with a point for decimals", scalar.span)
    return value


def integer(least: int, most: int) -> Value:
    def convert(scalar: Scalar) -> int:
        wanted = f"a whole number from {least} to {most}"
        return int(_number(scalar, lambda value: value.is_integer() and least <= value <= most, wanted))

    return Value(convert, {"type": "integer", "minimum": least, "maximum": most})


def number(below: float = math.inf, zero: bool = False, most: int = 1) -> Value:
    """A positive number, or zero too."""
    wanted = ("a number of 0 or more" if zero else "a number above 0") + f" and below {below}" * (below < math.inf)
    schema: Json = {"type": "number", "minimum" if zero else "exclusiveMinimum": 0}
    if below < math.inf:
        schema["exclusiveMaximum"] = below
    return Value(lambda scalar: _number(scalar, lambda x: 0 < x < below or (zero and x == 0), wanted), schema, most)


TEXT = Value(_text)
PROSE = Value(lambda scalar: scalar.text, may_be_empty=True)
NAMES = Value(_text, most=math.inf)
SPELLINGS = Value(_text, most=math.inf, may_be_empty=True)
COLUMN_RUNS = Value(_column_run, most=math.inf)
PATH = Value(_path, {"type": "string"})
ENCODING = Value(_encoding)
SEPARATOR = Value(_separator, {"type": "string"})
DECIMAL = Value(lambda scalar: _mark(scalar, {"comma": ",", "point": "."}), {"enum": [".", ",", "point", "comma"]})
THOUSANDS = Value(lambda scalar: _mark(scalar, {"comma": ",", "point": ".", "space": " "}), {"type": "string"})
CODE = Value(lambda scalar: scalar)  # parsed later, once its neighbours are known
