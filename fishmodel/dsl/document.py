"""A spec as nested mappings of text that remembers where it was written. YAML and .fish both read into this."""

from __future__ import annotations

from bisect import bisect_right
from collections import abc
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from pathlib import Path

from fishmodel.errors import Span

_LONGEST_QUOTED_LINE = 500


@dataclass(frozen=True, eq=False)
class Source:
    text: str
    file: str
    folder: Path  # what its paths are relative to
    depth: int = 0  # how many `extends` lead to it

    @cached_property
    def _lines(self) -> list[str]:
        return self.text.replace("\t", " ").split("\n")

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self._lines[:-1])]

    def span(self, start: int, end: int) -> Span:
        """The characters from `start` to `end`, cut at the end of the first line."""
        index = bisect_right(self._starts, start) - 1
        line, column = self._lines[index], start - self._starts[index]
        length = max(1, min(end - start, len(line) - column))
        return Span(self.file, index + 1, column + 1, length, line if len(line) <= _LONGEST_QUOTED_LINE else "")


@dataclass(frozen=True)
class Scalar:
    text: str
    source: Source
    offsets: abc.Sequence[int]  # the position in the source of each character, and of the end
    replaces: Scalar | None = None  # what the extended spec said here

    @classmethod
    def at(cls, text: str, source: Source, start: int) -> Scalar:
        return cls(text, source, range(start, start + len(text) + 1))

    @property
    def span(self) -> Span:
        return self.source.span(self.offsets[0], self.offsets[-1])

    def slice(self, start: int, end: int) -> Scalar:
        return Scalar(self.text[start:end], self.source, self.offsets[start : end + 1])

    def standing_for(self, text: str) -> Scalar:
        """Other text, which errors cite at this place."""
        return Scalar(text, self.source, [self.offsets[0]] * len(text) + [self.offsets[-1]])

    def locate(self, start: int, end: int) -> Span:
        return self.source.span(self.offsets[start], self.offsets[max(start, end - 1)] + 1)


@dataclass(frozen=True)
class Null:
    """Removes what the extended spec said here."""

    span: Span


@dataclass(frozen=True)
class Sequence:
    items: tuple[Item, ...]
    span: Span


@dataclass(frozen=True)
class Mapping:
    span: Span
    values: dict[str, Item] = field(default_factory=dict)
    keys: dict[str, Scalar] = field(default_factory=dict)
    inline: bool = False  # written as {...}, where a comma ends a value

    def put(self, name: str, key: Scalar, value: Item) -> None:
        self.keys[name], self.values[name] = key, value


Item = Scalar | Null | Sequence | Mapping
