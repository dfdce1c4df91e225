"""`python -m benchmarks [TOPIC...]` runs each topic, and rewrites its table in docs/speed.md."""

from __future__ import annotations

import argparse
import re
import tempfile
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from benchmarks.harness import ROOT, SHARED, Figure

PAGE = ROOT / "docs" / "speed.md"


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def row(found: Figure | Sequence[str]) -> str:
    if isinstance(found, Figure):
        target = "" if found.target is None else f"{'at least' if found.at_least else 'at most'} {number(found.target)}"
        found = [found.case, f"{number(found.value)} {found.unit}", target + ": **missed**" * (found.met is False)]
    return f"| {' | '.join(found)} |"


def main() -> None:
    topics = re.findall(r"<!-- (\w+) -->", PAGE.read_text())
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", nargs="*", help=f"any of {', '.join(topics)}; by default, all")
    parser.add_argument("--dry-run", action="store_true", help="print the figures, and leave the page as it is")
    arguments = parser.parse_args()
    if not SHARED.is_dir():
        parser.error("the benchmarks read their data and baselines from ../shared")
    for topic in arguments.topics or topics:
        benchmark = import_module(f"benchmarks.{topic}")
        headings = getattr(benchmark, "HEADINGS", ("Case", "Measured", "Target"))
        lines = [row(headings), "|---" * len(headings) + "|"]
        with tempfile.TemporaryDirectory(prefix="fishmodel-") as scratch:
            for figure in benchmark.run(Path(scratch)):
                lines.append(row(figure))
                print(lines[-1], flush=True)
        if not arguments.dry_run:
            before, opening, rest = PAGE.read_text().partition(f"<!-- {topic} -->\n")
            PAGE.write_text(before + opening + "\n".join(lines) + "\n" + rest[rest.index("<!-- /") :])


main()
