"""The errors that users see: each says where, why and what to do."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass(frozen=True)
class Span:
    """A stretch of one source line; `line` and `column` count from 1."""

    file: str
    line: int
    column: int = 1
    length: int = 1
    text: str = ""


@dataclass(frozen=True)
class Problem:
    cause: str
    fix: str = ""
    span: Span | None = None

    def render(self, severity: str = "error") -> str:
        lines = [f"{severity}: {self.cause}"]
        if span := self.span:
            lines[0] = f"{span.file}:{span.line}:{span.column}: {lines[0]}"
            if span.text:
                lines += [f"  | {span.text}", "  | " + " " * (span.column - 1) + "^" * max(span.length, 1)]
        if self.fix:
            lines.append(f"  fix: {self.fix}")
        return "\n".join(lines)


class FishmodelError(Exception):
    """A failure that is reported without a traceback."""

    exit_code = 1


class EngineError(FishmodelError):
    """Stan, JAGS or their toolchain could not be installed or run."""


class InputError(FishmodelError):
    """One or more faults in a spec, a table or an argument."""

    exit_code = 2

    def __init__(self, cause: str, fix: str = "", span: Span | None = None) -> None:
        super().__init__(cause)
        self.problems = [Problem(cause, fix, span)]

    def __str__(self) -> str:
        return "\n\n".join(problem.render() for problem in self.problems)


class Problems:
    """Gathers the faults of independent steps, so that all are reported at once."""

    def __init__(self) -> None:
        self.found: list[Problem] = []

    def add(self, cause: str, fix: str = "", span: Span | None = None) -> None:
        self.found.append(Problem(cause, fix, span))

    @contextmanager
    def gather(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.found += error.problems

    def raise_any(self) -> None:
        if self.found:
            error = InputError(self.found[0].cause)
            error.problems = list(dict.fromkeys(self.found))
            raise error


def listing(items: Iterable[object], most: int = 8) -> str:
    """`a, b, c and 4 more`."""
    names = [str(item) for item in items]
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def suggest(word: str, known: Iterable[str]) -> str:
    """A fix for a name that is not among the known ones."""
    folded = {name.casefold(): name for name in known}
    if near := difflib.get_close_matches(word.casefold(), folded, n=1):
        return f"did you mean {folded[near[0]]}?"
    return f"use one of {listing(folded.values(), 16)}" if folded else "remove it"
