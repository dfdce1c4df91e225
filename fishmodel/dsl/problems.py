"""Gathering a spec's faults: all at once, in reading order, up to a limit."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from fishmodel.dsl.limits import MAX_PROBLEMS
from fishmodel.errors import InputError, Problem, Problems


class SpecProblems(Problems):
    @contextmanager
    def gather(self) -> Iterator[None]:
        """Gives up past the limit, since suggesting fixes for a file that is all faults is slow."""
        with super().gather():
            yield
        if len(self.found) > MAX_PROBLEMS:
            self.raise_any()

    @contextmanager
    def report(self) -> Iterator[None]:
        """Runs the whole of a reading, and then raises what it found."""
        try:
            yield
        except InputError as error:
            self.found += error.problems
        self.found = sorted(dict.fromkeys(self.found), key=_position)
        if len(self.found) > MAX_PROBLEMS:
            self.found[MAX_PROBLEMS:] = [Problem(f"there are more than {MAX_PROBLEMS} errors", "fix these first")]
        self.raise_any()


def _position(problem: Problem) -> tuple[str, int, int]:
    return (problem.span.file, problem.span.line, problem.span.column) if problem.span else ("", 0, 0)
