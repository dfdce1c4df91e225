"""Quoted text, back-quoted names and dotted parameter names: how each is written and read back."""

from __future__ import annotations

import re

_NAME = re.compile(r"[^\W\d]\w*(?:\.\w+)*")
_QUOTED = re.compile(r"`(?:[^`\\\n]|\\.)*`")
KEYWORDS = frozenset({"and", "or", "not", "in", "true", "false"})
_ESCAPES = {"\n": "n", "\r": "r", "\t": "t", "\\": "\\"}
_UNESCAPES = {letter: character for character, letter in _ESCAPES.items()} | {mark: mark for mark in "\"'`"}
_CLOSERS = {"(": ")", "[": "]"}


def quote(text: str, mark: str = '"') -> str:
    def escape(character: str) -> str:
        if character == mark or character in _ESCAPES:
            return "\\" + _ESCAPES.get(character, mark)
        return character if character.isprintable() or ord(character) > 0xFFFF else f"\\u{ord(character):04x}"

    return mark + "".join(map(escape, text)) + mark


def unquote(quoted: str) -> str:
    """A backslash that starts no known escape stands for itself."""

    def unescape(match: re.Match[str]) -> str:
        return chr(int(match[1], 16)) if match[1] else _UNESCAPES.get(match[2], match[0])

    return re.sub(r"\\(?:u(?![dD][89a-fA-F])([0-9a-fA-F]{4})|(.))", unescape, quoted[1:-1])


def quote_name(name: str) -> str:
    """A column's name as an expression has to spell it."""
    plain = _NAME.fullmatch(name) and name.casefold() not in KEYWORDS and name != "pi"
    return name if plain else quote(name, "`")


def _bare_end(text: str, start: int) -> int:
    """Where an unquoted part ends: at the first dot, space or back-quote outside brackets. -1 if they do not pair."""
    expected: list[str] = []
    for position in range(start, len(text)):
        character = text[position]
        if character in _CLOSERS:
            expected.append(_CLOSERS[character])
        elif character in ")]":
            if not expected or expected.pop() != character:
                return -1
        elif not expected and (character in ".`" or character.isspace()):
            return position
    return -1 if expected else len(text)


def dotted(parts: tuple[str, ...]) -> str:
    """A parameter's name as users read and write it: `catch.coef.tonnage[very large]`."""
    return ".".join(
        part if part and part.isprintable() and _bare_end(part, 0) == len(part) else quote(part, "`") for part in parts
    )


def undotted(name: str) -> tuple[str, ...] | None:
    """The inverse of `dotted`; None if `name` is not a dotted name."""
    parts, position = [], 0
    while True:
        quoted = _QUOTED.match(name, position)
        end = quoted.end() if quoted else _bare_end(name, position)
        if end <= position:
            return None
        parts.append(unquote(quoted[0]) if quoted else name[position:end])
        if end == len(name):
            return tuple(parts)
        if name[end] != ".":
            return None
        position = end + 1
