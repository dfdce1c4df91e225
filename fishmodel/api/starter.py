"""A first spec for a table that fishmodel has not seen."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from textwrap import indent
from typing import Any

import numpy as np

from fishmodel.arrays import Floats
from fishmodel.dsl import parse_spec
from fishmodel.dsl.spec import DataSpec
from fishmodel.dsl.syntax import Column
from fishmodel.dsl.writing import path_text
from fishmodel.dsl.yaml_syntax import write_yaml
from fishmodel.errors import InputError, listing
from fishmodel.model import build_model
from fishmodel.model.doubts import doubts
from fishmodel.tables import Table, load
from fishmodel.text import counted, printable

MOST_LISTED = 60
FEWEST_GROUPS, MOST_LEVELS = 5, 1_000  # fewer levels are too few to learn an sd from
_YEAR = re.compile(r"(19|20)\d\d")
_DATE = re.compile(r"\d+[-/.]\d+[-/.]\d+")
LARGEST_COUNT = 10_000  # larger whole numbers are more likely weights
_TIME = re.compile(r"years?|yr|ano|año|année|jahr", re.IGNORECASE)
_RESPONSE = re.compile(r"catch|landing|tonne|cpue|density|biomass|abundance|count(?!r|y)|weight|^y$", re.IGNORECASE)
_NO_RESPONSE = re.compile(r"^lon|^lat|^x$|^n$|idx?$|code|month|day|depth|effort|^column_\d+$", re.IGNORECASE)
_ADVICE = """\
    # Other terms:  x   factor(year)   s(depth)   offset(log(effort))   (1 + x | vessel)
    #               ar1(year | stock)   matern(lon, lat), which needs  space: {crs: EPSG:4326}
    # Families:     gaussian, lognormal, gamma, poisson, negative_binomial, tweedie, delta_gamma and more

# Without priors, the defaults follow the data's units; `fishmodel check` prints them.
# priors:
#   coef: normal(0, 10)
#   sd: pc(above=1, prob=0.01)

# fit: {backend: laplace}       # the quickest; the default is stan
"""


@dataclass(frozen=True)
class _Survey:
    """What each column holds."""

    numbers: dict[Column, Floats]  # without their missing values
    levels: dict[Column, int]
    notes: dict[Column, str]

    @classmethod
    def of(cls, table: Table) -> _Survey:
        found = cls({}, {}, {})
        for column in map(Column, table.columns):
            try:
                found.notes[column] = found._add(column, table)
            except InputError as error:
                found.notes[column] = f"not usable yet: {error.problems[0].cause}"
        return found

    def _add(self, column: Column, table: Table) -> str:
        if table.is_text(column):
            if not _DATE.match((labels := table.codes(column)[1])[0]):
                self.levels[column] = len(labels)
            return f"text: {listing((label[:20] for label in labels), 4)}"
        values = table.numbers(column, missing_ok=True)
        if not len(values := values[~np.isnan(values)]):
            return "empty"
        self.numbers[column], missing = values, len(table) - len(values)
        return f"numbers from {values.min():g} to {values.max():g}" + f", {missing:,} missing" * (missing > 0)

    def responses(self) -> list[Column]:
        """The likeliest first: by name, and then the last column that varies."""

        def likelihood(column: Column) -> tuple[bool, ...]:
            named = _RESPONSE.search(column.name) and not _NO_RESPONSE.search(column.name)
            unlikely = _TIME.fullmatch(column.name) or _NO_RESPONSE.search(column.name)
            return bool(np.ptp(self.numbers[column])), bool(named), not unlikely

        return sorted(self.numbers, key=likelihood)[::-1]

    def terms(self, response: Column) -> list[str]:
        """A trend, and the text column with most levels."""
        times = [each for each in self.numbers if _TIME.fullmatch(each.name) and each != response]
        groups = sorted(
            (each for each, count in self.levels.items() if count <= MOST_LEVELS), key=self.levels.__getitem__
        )
        effects = [f"(1 | {each})" if self.levels[each] >= FEWEST_GROUPS else str(each) for each in groups[-1:]]
        return [f"center({each})" for each in times[:1]] + effects


def _family(values: Floats) -> str:
    if np.isin(values, (0, 1)).all():
        return "bernoulli"
    if values.min() == 0:
        return "negative_binomial" if (values == np.minimum(np.round(values), LARGEST_COUNT)).all() else "tweedie"
    return "gaussian"


def _is_sound(tree: dict[str, Any], table: Table) -> bool:
    with suppress(InputError):
        return not doubts(build_model(parse_spec(write_yaml(tree)), table))
    return False


def _data_section(path: Path, folder: Path) -> tuple[dict[str, Any], Table]:
    """A table with a column for each year is made longer."""
    data: dict[str, Any] = {"file": path_text(path.resolve(), folder)}
    table = load(DataSpec(file=path))
    if len(years := sorted(filter(_YEAR.fullmatch, table.columns))) > 2 and not {"year", "value"} & {*table.columns}:
        data["longer"] = {"columns": f"{years[0]}..{years[-1]}", "names": "year", "values": "value"}
        table = load(parse_spec(write_yaml({"data": data, "responses": {"y": {"formula": "y ~ 1"}}})).data, path)
    return data, table


def starter(path: Path, folder: Path) -> str:
    """The text of a spec in `folder`. Each guess is kept only if the model then passes `check` without a warning."""
    data, table = _data_section(path, folder)
    survey = _Survey.of(table)
    if not survey.numbers:
        notes = listing((f"{column} ({note})" for column, note in survey.notes.items()), 4)
        raise InputError(f"{table.source} has no column of numbers to model: {notes}", "correct the table")
    left = survey.responses()[0]
    values = survey.numbers[left]
    entry = {"formula": f"log({left}) ~ 1" if values.min() > 0 else f"{left} ~ 1", "family": _family(values)}
    name = re.sub(r"\W+", "_", left.name).strip("_")[:40] if left.name[:1].isalpha() else "response"
    for term in survey.terms(left):
        if _is_sound({"responses": {name: (longer := entry | {"formula": f"{entry['formula']} + {term}"})}}, table):
            entry = longer
    listed = [f"  {str(column)[:60]}: {note[:200]}" for column, note in survey.notes.items()][:MOST_LISTED]
    about = [
        f"A first guess at a model, to be edited. The table has {counted(len(table), 'row')}, and these columns:",
        *listed,
    ]
    about += [f"  and {len(survey.notes) - MOST_LISTED:,} more"] * (len(survey.notes) > MOST_LISTED)
    return "".join(
        [
            indent(printable("\n".join(line.replace("\n", " ") for line in about)), "# "),
            "\n\n" + write_yaml({"data": data}),
            "  # rows: year >= 2000          # a filter\n  # derive: {t: year - 2000}    # new columns\n\n",
            write_yaml({"responses": {name: entry}}),
            _ADVICE,
        ]
    )
