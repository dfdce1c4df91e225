"""One topic of an exploration."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Section:
    key: str
    title: str
    lines: list[str]
    numbers: dict[str, Any]
    figures: dict[str, Callable[[Figure], None]] = field(default_factory=dict)


def skipped(key: str, title: str, reason: str) -> Section:
    return Section(key, title, [f"Skipped: {reason}."], {"skipped": reason})
