"""Laying a long line of a program out over several. Only white space changes."""

from __future__ import annotations

import re

WIDTH = 110
# Where a line may break, the best first: after a comma or a bar, or before a sign, a relation or a product.
_BREAKS = (r"(?<=[,|]) ", r" (?=[-+] )", r" (?=(<-|~|=) )", r" (?=([*/]|%\*%) )")
_LOOP = re.compile(r"( *)(for \([^{]*\) \{) (.*) \}")
_REMARK = re.compile(r"( *)(\S.*?)  ((?:#|//) .*)")


def _depth(text: str) -> int:
    return sum(map(text.count, "([")) - sum(map(text.count, ")]"))


def _break(line: str, indent: int) -> int | None:
    """The place inside fewest brackets, then of the best kind, then the latest that fits."""
    places = [
        (_depth(line[: found.start()]), kind, -found.start())
        for kind, pattern in enumerate(_BREAKS)
        for found in re.finditer(pattern, line)
        if indent + WIDTH // 5 < found.start() <= WIDTH
    ]
    return -min(places)[2] if places else None


def _fold(line: str) -> list[str]:
    if len(line) <= WIDTH or line.lstrip().startswith(("#", "//")):
        return [line]
    if remarked := _REMARK.fullmatch(line):
        return [remarked[1] + remarked[3], *_fold(remarked[1] + remarked[2])]
    if loop := _LOOP.fullmatch(line):
        return [loop[1] + loop[2], *_fold(f"{loop[1]}  {loop[3]}"), loop[1] + "}"]
    indent, lines = len(line) - len(line.lstrip()), []
    hanging = indent if line.lstrip().startswith(("+", "-")) else indent + 4
    while len(line) > WIDTH and (place := _break(line, indent)):
        lines.append(line[:place])
        line = " " * hanging + line[place + 1 :]
    return [*lines, line]


def folded(code: str) -> str:
    """Names come from the user's columns, so a template cannot know which of its lines will be long."""
    return "\n".join(part for line in code.split("\n") for part in _fold(line))
