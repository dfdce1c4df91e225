"""The Comparison that users hold: its tables, its text and its files."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd

from fishmodel.errors import InputError
from fishmodel.results.criteria.scores import Scores
from fishmodel.results.output import PathLike, check_file, new_file
from fishmodel.tables import write_csv
from fishmodel.text import columns, printable

CRITERIA, CPO, TEXT = "criteria.csv", "cpo.csv", "comparison.txt"
BEGINNINGS = {CRITERIA: "model,mean_deviance,", CPO: "model,group,log_cpo", TEXT: "Ranked by "}
HIGHER_IS_BETTER = {"elpd_loo": True, "waic": False, "dic": False, "ped": False, "log_evidence": True}
FLATTERING = ("waic", "dic")
NOTHING = "-"


def check_target(folder: PathLike) -> None:
    """A comparison replaces only the files of an earlier one."""
    if Path(folder).is_file():
        raise InputError(f"{folder} is a file, and a comparison is saved in a folder", "give -o a folder")
    for name, beginning in BEGINNINGS.items():
        check_file(Path(folder, name), "a part of a comparison", partial(_begins, beginning))


def _begins(beginning: str, content: bytes) -> bool:
    return content[:100].replace(b'"', b"").startswith(beginning.encode())


def _shown(value: float, digits: int = 1, error: float | None = None) -> str:
    if not np.isfinite(value):
        return NOTHING
    return f"{value:z.{digits}f}" + ("" if error is None else f" ({error:.{digits}f})")


def _power(log_value: float) -> str:
    """exp(log_value), which may be far past the largest float."""
    if log_value < np.log(1000):
        return f"{np.exp(log_value):.3g}"
    mantissa, _, carry = f"{10 ** (log_value / np.log(10) % 1):.1e}".partition("e")
    return f"{mantissa}e{int(log_value / np.log(10)) + int(carry)}"


def _lines(frame: pd.DataFrame) -> list[str]:
    rows = [list(frame.columns), *frame.to_numpy().tolist()]
    return columns([[printable(cell).replace("\n", "\\n") for cell in row] for row in rows], labels=1)


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """`criteria` and `cpo` have NaN where a figure is withheld, and `notes` say why."""

    scores: Mapping[str, Scores]  # whose pointwise values are in one common order
    notes: list[str]
    trusted: bool  # whether every fit passed its verdict

    @cached_property
    def criteria(self) -> pd.DataFrame:
        """A row for each fit, in the order given."""
        rows = [
            {"model": name, "mean_deviance": own.mean_deviance, "p_dic": own.p_dic}
            | {criterion: shares.sum() for criterion, shares in own.pointwise.items()}
            | {"log_evidence": own.evidence.value, "log_evidence_se": own.evidence.error}
            for name, own in self.scores.items()
        ]
        return pd.DataFrame(rows).replace([np.inf, -np.inf], np.nan)

    @cached_property
    def cpo(self) -> pd.DataFrame | None:
        rows = [(name, level, each.value) for name, own in self.scores.items() for level, each in own.cpo.items()]
        return pd.DataFrame(rows, columns=["model", "group", "log_cpo"]) if rows else None

    @property
    def ranked_by(self) -> str:
        """The first criterion that the most fits have; one that flatters some only if no other can rank them."""
        flattered = any(own.flattered for own in self.scores.values())
        usable = [name for name in HIGHER_IS_BETTER if not (flattered and name in FLATTERING)]
        rivalled = max(self.criteria[name].count() for name in usable) >= min(len(self.scores), 2)
        return max(usable if rivalled else HIGHER_IS_BETTER, key=lambda name: self.criteria[name].count())

    def _best_first(self, criterion: str) -> pd.DataFrame:
        ascending = not HIGHER_IS_BETTER[criterion]
        return self.criteria.set_index("model").sort_values(criterion, ascending=ascending, kind="stable")

    def _differences(self, criterion: str) -> dict[str, str]:
        """From the best fit, with the standard error over observations, or for evidence the Monte Carlo error."""
        best, found = self.scores[self._best_first(criterion).index[0]], {}
        for name, own in self.scores.items():
            if criterion == "log_evidence":
                apart = own.evidence.plus(best.evidence, -1)
                value, error, digits = apart.value, apart.error, 2
            else:
                shares = own.pointwise[criterion] - best.pointwise[criterion]
                value, error, digits = shares.sum(), np.sqrt(len(shares) * shares.var()), 1
            rivalled = self.criteria[criterion].count() > 1
            found[name] = "best" if own is best and rivalled else _shown(value if rivalled else np.nan, digits, error)
        return found

    @cached_property
    def ranked(self) -> pd.DataFrame:
        """Text, best first. Each `diff` is from the best fit by that criterion, with its error."""
        table = self._best_first(self.ranked_by)
        shown = pd.DataFrame(index=table.index)
        for criterion in HIGHER_IS_BETTER:
            marks = ["*" * (self.scores[name].flattered and criterion in FLATTERING) for name in table.index]
            digits = 2 if criterion == "log_evidence" else 1
            shown[criterion] = [mark + _shown(v, digits) for mark, v in zip(marks, table[criterion], strict=True)]
            if len(table) > 1 and criterion in (self.ranked_by, "elpd_loo", "log_evidence"):
                shown[f"{criterion.rpartition('_')[2]}_diff (se)"] = pd.Series(self._differences(criterion))
            if criterion == "dic":
                shown["p_dic"] = table["p_dic"].map(_shown)
        if len(table) == 1:
            shown["evidence_se"] = [_shown(error, 2) for error in table["log_evidence_se"]]
        return shown.reset_index()

    def _bayes_factors(self) -> list[str]:
        evidence = self._best_first("log_evidence")["log_evidence"].dropna()
        if len(evidence) < 2:
            return []
        factors = [[f"  over {name}", _power(evidence.iloc[0] - value)] for name, value in evidence.iloc[1:].items()]
        return ["", f"Bayes factors for {evidence.index[0]}, which has the highest evidence:", *columns(factors, 1)]

    def _groups(self) -> list[str]:
        if self.cpo is None:
            return []
        cpo = {name: list(self.scores[name].cpo.values()) for name in self.ranked["model"]}
        levels = next(iter(self.scores.values())).cpo
        cells = [[*levels, "total"]] + [
            [*(_shown(each.value, 2) for each in own), _shown(sum(each.value for each in own), 2)]
            for own in cpo.values()
        ]
        error = np.nanmax([0.0, *(each.error for own in cpo.values() for each in own)])
        heading = f"Log CPO of each group given the others (higher is better; Monte Carlo errors up to {error:.2f}):"
        return ["", heading, *_lines(pd.DataFrame(zip(*cells, strict=True), columns=["group", *cpo]))]

    def __repr__(self) -> str:
        heading = f"Ranked by {self.ranked_by}. Higher elpd_loo and log_evidence are better; lower waic, dic and ped."
        lines = [heading, "", *_lines(self.ranked), *self._bayes_factors(), *self._groups(), "", *self.notes]
        return printable("\n".join(lines))

    def save(self, folder: PathLike) -> None:
        """Writes criteria.csv, cpo.csv and the printed text, in place of an earlier comparison's."""
        check_target(folder)
        for name, table in ((CRITERIA, self.criteria), (CPO, self.cpo)):
            if table is None:
                Path(folder, name).unlink(missing_ok=True)
            else:
                with new_file(Path(folder, name)) as path:
                    write_csv(table, path)
        with new_file(Path(folder, TEXT)) as path:
            path.write_text(f"{self}\n", "utf-8")
