"""The result of simulation-based calibration: a test of each quantity's ranks, a verdict, and the plots."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from fishmodel.arrays import Ints
from fishmodel.backends.verdict import Verdict
from fishmodel.errors import Problem, listing
from fishmodel.results.figures import save_figure
from fishmodel.results.output import new_file
from fishmodel.results.ranks import CUTS, RANKS, SMALLEST_P, band, counts_below, uniformity
from fishmodel.results.style import BLUE, GREY, ORANGE, PALE, STYLE, caption
from fishmodel.tables import write_csv
from fishmodel.text import columns, counted, printable

TESTS, RANK_TABLE, PLOTS = FILES = ("calibration.csv", "ranks.csv", "ranks.png")
LEVEL = 0.01  # the chance that a correct fit fails, over all its quantities
ENOUGH_REPLICATES = 100
MOST_LOST = 0.05  # the share of replicates that may fail
FEWEST_EFFECTIVE = 2 * RANKS  # effective draws, for the thinned ones to be nearly independent
MOST_PLOTTED, BINS = 24, 10


@dataclass(frozen=True)
class Replicate:
    ranks: dict[str, int]
    trusted: bool  # the fit's own verdict
    effective_draws: float  # the fewest, over the quantities
    cpu_seconds: float


def _fault(ranks: Ints) -> str:
    """Whichever is further from a uniform's, in standard errors: the ranks' mean or their spread."""
    centred = (ranks + 0.5) / RANKS - 0.5
    shift, spread = centred.mean() * np.sqrt(12), (np.mean(centred**2) - 1 / 12) * np.sqrt(180)
    if abs(shift) > abs(spread):
        return "posterior too low" if shift > 0 else "posterior too high"
    return "posterior too narrow" if spread > 0 else "posterior too wide"


def p_text(p: float) -> str:
    return f"<{SMALLEST_P:g}" if p <= SMALLEST_P else f"{p:.2g}"


@dataclass(frozen=True, eq=False, repr=False)
class Calibration:
    title: str
    folder: Path
    replicates: dict[int, Replicate]  # by number, from 1
    failures: dict[int, str]

    def ranks(self) -> pd.DataFrame:
        """A row for each quantity of each replicate; a rank runs from 0 to 59."""
        rows = [
            (number, name, rank, each.trusted)
            for number, each in self.replicates.items()
            for name, rank in each.ranks.items()
        ]
        return pd.DataFrame(rows, columns=["replicate", "quantity", "rank", "trusted"])

    @cached_property
    def _ranks(self) -> dict[str, Ints]:
        return {str(name): rows["rank"].to_numpy() for name, rows in self.ranks().groupby("quantity", sort=False)}

    @property
    def threshold(self) -> float:
        """Bonferroni's, which holds however the quantities depend on each other."""
        return LEVEL / len(self._ranks)

    @cached_property
    def _tests(self) -> pd.DataFrame:
        rows = []
        for name, ranks in self._ranks.items():
            p, covered = uniformity(ranks), np.mean(np.abs((ranks + 0.5) / RANKS - 0.5) < 0.45)
            rows.append((name, len(ranks), covered, p, _fault(ranks) if p <= self.threshold else "ok"))
        return pd.DataFrame(rows, columns=["quantity", "replicates", "coverage_90", "p_value", "finding"])

    def summary(self) -> pd.DataFrame:
        """A row for each quantity: how often its 90% interval held the truth, and the test of its ranks."""
        return self._tests.copy()

    @cached_property
    def verdict(self) -> Verdict:
        tests, done, lost = self._tests.sort_values("p_value"), self.replicates.values(), len(self.failures)
        faults, notes = list[Problem](), list[Problem]()
        if bad := [f"{row.quantity} ({row.finding})" for row in tests.itertuples() if row.finding != "ok"]:
            fix = "if the data came from the fitted spec, the computation is at fault: try another back end"
            faults.append(Problem(f"the ranks are not uniform for {listing(bad)}", fix))
        if lost:
            first = next(iter(self.failures.values()))
            cause = f"{counted(lost, 'replicate')} failed and cannot be ranked; the first because {first}"
            problem = Problem(cause, "run again to retry them; if the priors give absurd data, narrow them")
            (faults if lost > MOST_LOST * (lost + len(done)) else notes).append(problem)
        if doubted := sum(not each.trusted for each in done):
            cause = f"the verdict failed in {counted(doubted, 'fit')}, whose ranks are counted all the same"
            notes.append(Problem(cause))
        if short := sum(each.effective_draws < FEWEST_EFFECTIVE for each in done):
            cause = (
                f"{counted(short, 'fit')} had under {FEWEST_EFFECTIVE} effective draws, which pushes ranks to the ends"
            )
            notes.append(Problem(cause, "raise --draws"))
        if len(done) < ENOUGH_REPLICATES:
            notes.append(Problem(f"{counted(len(done), 'replicate')} can reveal only a gross fault", "run 200 or more"))
        evidence = (
            f"The smallest p-value is {p_text(tests['p_value'].iloc[0])}; "
            f"the threshold is {self.threshold:.2g}, which is {LEVEL} over {len(tests)} quantities."
        )
        return Verdict(evidence, tuple(faults), tuple(notes))

    def plot(self, path: Path) -> None:
        """A histogram and the deviation of the cumulative counts, for each quantity or for the worst ones."""
        from matplotlib import rc_context
        from matplotlib.figure import Figure

        shown = self._tests.nsmallest(MOST_PLOTTED, "p_value").sort_index()
        bands = {size: band(size, self.threshold) for size in set(shown["replicates"])}
        across = min(3, len(shown))
        down = -(-len(shown) // across)
        with rc_context(STYLE):
            figure = Figure((max(4.6 * across, 9), 1.9 * down + 0.9), layout="constrained")
            panels = figure.subfigures(down, across, squeeze=False).ravel()
            for panel, row in zip(panels, shown.to_dict("records"), strict=False):
                ranks, colour = self._ranks[row["quantity"]], BLUE if row["finding"] == "ok" else ORANGE
                size, (left, right) = len(ranks), panel.subplots(1, 2)
                left.hist(ranks, np.linspace(0, RANKS, BINS + 1), color=colour, edgecolor="white")
                left.axhline(size / BINS, color=GREY, linewidth=1)
                lower, upper = (count / size - CUTS for count in bands[size])
                right.fill_between(CUTS * RANKS, lower, upper, color=PALE, linewidth=0)
                right.plot(CUTS * RANKS, counts_below(ranks) / size - CUTS, color=colour)
                name = printable(row["quantity"])[:50]
                panel.suptitle(f"{name}: p {p_text(row['p_value'])}", fontsize=10, fontweight="normal")
            figure.suptitle(printable(self.title))
            caption(
                figure,
                "Left: ranks of the truth among the draws, which should be level.\n"
                "Right: their cumulative share less a uniform's; a line that leaves the band fails the test.",
            )
            save_figure(figure, Path(path), dpi=100)

    def save(self) -> None:
        for name, table in ((TESTS, self._tests), (RANK_TABLE, self.ranks())):
            with new_file(self.folder / name) as path:
                write_csv(table, path)
        self.plot(self.folder / PLOTS)

    def __repr__(self) -> str:
        verdict, uniform = self.verdict, (self._tests["finding"] == "ok").all()
        head = "no sign of miscalibration" if verdict.ok else "INCONCLUSIVE" if uniform else "CALIBRATION FAILED"
        rows = [
            [row["quantity"], row["finding"], f"{row['coverage_90']:.2f}", p_text(row["p_value"])]
            for row in self._tests.to_dict("records")
        ]
        lines = [
            f"{self.title}: {counted(len(self.replicates), 'replicate')}",
            "",
            *columns([["quantity", "finding", "coverage_90", "p_value"], *rows], labels=2),
            "",
            verdict.render(head),
            f"Saved in {self.folder}; the plots are {PLOTS}",
        ]
        return printable("\n".join(lines))
