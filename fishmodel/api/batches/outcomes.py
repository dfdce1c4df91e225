"""What became of each fit in a batch, and the tables that combine them."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from fishmodel.api.batches.folders import FITS, SUMMARY
from fishmodel.api.batches.workers import Failure
from fishmodel.errors import listing
from fishmodel.results.fit import APPROXIMATE
from fishmodel.results.folder import read_record
from fishmodel.results.output import new_file
from fishmodel.results.summaries import FORMATS, STATISTICS
from fishmodel.tables import write_csv
from fishmodel.tables.spelling import text_of
from fishmodel.text import printable

_STATISTICS = [*STATISTICS, *FORMATS]
_OF_FITS = ["status", "approximate", "reused", "cpu_seconds", "folder", "message"]
_MOST_SHOWN = 10


@dataclass(frozen=True)
class Outcome:
    model: str
    labels: tuple[str, ...]  # none for a spec that failed before its table was split
    folder: Path
    failure: Failure | None = None
    reused: bool = False
    record: dict[str, Any] = field(default_factory=dict, repr=False)  # its fit.json

    @property
    def name(self) -> str:
        return " ".join((self.model, *self.labels))

    @property
    def status(self) -> str:
        return "failed" if self.failure else "ok" if self.record["verdict"]["ok"] else "untrusted"

    def findings(self, kind: str) -> list[str]:
        return [each["cause"] for each in self.record.get("verdict", {}).get(kind, ())]


@dataclass(frozen=True, eq=False, repr=False)
class Batch:
    folder: Path
    by: tuple[str, ...]
    outcomes: tuple[Outcome, ...]

    @property
    def folders(self) -> list[Path]:
        """Of the fits that were made, as `load`, `compare` and `report` take them."""
        return [each.folder for each in self.outcomes if not each.failure]

    @property
    def exit_code(self) -> int:
        """The gravest among the fits: 1 for a crash, then 2 for bad input, then 3 for a fit not to be trusted."""
        codes = (each.failure.error.exit_code if each.failure else 3 for each in self.outcomes if each.status != "ok")
        return min(codes, default=0)

    @cached_property
    def _keys(self) -> list[str]:
        keys = ["model"]
        for name in self.by:
            while name in (*keys, "parameter", *_STATISTICS, *_OF_FITS):
                name = f"by_{name}"
            keys.append(name)
        return keys

    def _about(self, outcome: Outcome) -> dict[str, Any]:
        keys = dict(zip(self._keys, (outcome.model, *outcome.labels), strict=False))
        return keys | {"status": outcome.status, "approximate": outcome.record.get("approximate")}

    @cached_property
    def _summary(self) -> pd.DataFrame:
        readers = {"parameter": text_of} | dict.fromkeys(_STATISTICS, lambda text: float(text or "nan"))
        rows = [
            self._about(each) | row
            for each in self.outcomes
            if not each.failure
            for row in pd.read_csv(each.folder / SUMMARY, converters=readers).to_dict("records")
        ]
        return pd.DataFrame(rows, columns=[*self._keys, "parameter", *_STATISTICS, *_OF_FITS[:2]])

    def summary(self) -> pd.DataFrame:
        """A row for each parameter of each fit that was made, with that fit's status."""
        return self._summary.copy()

    def fits(self) -> pd.DataFrame:
        """A row for each fit that was asked for. Its `status` is ok, untrusted or failed."""
        rows = [
            self._about(each)
            | {
                "reused": each.reused,
                "cpu_seconds": each.record.get("cpu_seconds", {}).get("sample"),
                "folder": None if each.failure else each.folder.relative_to(self.folder).as_posix(),
                "message": "; ".join(
                    [each.failure.cause] if each.failure else each.findings("faults") + each.findings("notes")
                ),
            }
            for each in self.outcomes
        ]
        return pd.DataFrame(rows, columns=[*self._keys, *_OF_FITS])

    def save(self) -> None:
        for name, table in ((SUMMARY, self.summary()), (FITS, self.fits())):
            with new_file(self.folder / name) as path:
                write_csv(table, path)

    def _findings(self) -> list[str]:
        """Fits with the same finding share a paragraph."""
        alike: dict[tuple[str, str], list[str]] = {}
        for each in sorted(self.outcomes, key=lambda each: each.status != "failed"):
            if each.status != "ok":
                text = str(each.failure) if each.failure else f"problem: {each.findings('faults')[0]}"
                alike.setdefault(("Failed" if each.failure else "DO NOT TRUST", text), []).append(each.name)
        paragraphs = [f"{head}: {listing(names)}\n{text}" for (head, text), names in alike.items()]
        if len(paragraphs) > _MOST_SHOWN:
            paragraphs[_MOST_SHOWN:] = [f"{FITS} has the other problems."]
        if noted := [each.name for each in self.outcomes if each.findings("notes")]:
            paragraphs.append(f"{FITS} has notes on {listing(noted)}.")
        if left := [each.folder for each in self.outcomes if each.failure and read_record(each.folder)]:
            paragraphs.append(f"These folders still hold earlier fits, which the tables leave out: {listing(left)}")
        return paragraphs

    def __repr__(self) -> str:
        counts, reused = Counter(each.status for each in self.outcomes), sum(each.reused for each in self.outcomes)
        lines = [
            f"Fits: {counts['ok']} can be used, {counts['untrusted']} not to be trusted, {counts['failed']} failed."
            + f" {reused} unchanged since an earlier run." * (reused > 0)
        ]
        if approximate := [each.name for each in self.outcomes if each.record.get("approximate")]:
            lines.append(f"These are {APPROXIMATE}: {listing(approximate)}")
        lines.append(f"Saved in {self.folder}: {SUMMARY} has every estimate, and {FITS} every verdict.")
        return printable("\n\n".join([*self._findings(), "\n".join(lines)]))
