"""Gathers every section that suits a spec, as text, numbers and figures."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fishmodel.dsl.spec import FieldTerm, Spec
from fishmodel.errors import InputError
from fishmodel.model.observations import Observations
from fishmodel.results.explore.dependence import IsotropySettings, dependence
from fishmodel.results.explore.distribution import distribution
from fishmodel.results.explore.geography import mesh_section, survey
from fishmodel.results.explore.section import Section
from fishmodel.results.explore.series import longitudinal
from fishmodel.results.figures import check_figure, check_format, save_figure
from fishmodel.results.output import check_file, new_file
from fishmodel.results.style import STYLE
from fishmodel.tables import Table
from fishmodel.text import printable

RECORD_START = rb'\{\s+"title": .*\s+"seed": '


@dataclass(frozen=True)
class Exploration:
    title: str
    seed: int
    space: Section | None
    responses: dict[str, list[Section]]

    @property
    def numbers(self) -> dict[str, Any]:
        return {
            "title": self.title,
            "seed": self.seed,
            "space": self.space and self.space.numbers,
            "responses": {
                name: {section.key: section.numbers for section in sections}
                for name, sections in self.responses.items()
            },
        }

    def text(self) -> str:
        lines = [self.title]
        for name, section in self._sections():
            lines += ["", f"{name}: {section.title}" if name else section.title]
            lines += [f"  {line}" for line in section.lines]
        return "\n".join(map(printable, lines)).strip()

    def save(self, folder: str | Path, image_format: str = "png") -> list[Path]:
        """Writes explore.json and the figures, and returns their paths."""
        from matplotlib import rc_context
        from matplotlib.figure import Figure

        check_format(image_format)
        record, prefixes = Path(folder, "explore.json"), self._prefixes()
        figures = {
            Path(folder, f"{prefixes.get(name, '')}{kind}.{image_format}"): draw
            for name, section in self._sections()
            for kind, draw in section.figures.items()
        }
        check_file(record, "an exploration", lambda content: re.match(RECORD_START, content) is not None)
        for path in figures:
            check_figure(path)
        with new_file(record) as path:
            path.write_text(json.dumps(self.numbers, indent=1, allow_nan=False) + "\n", encoding="utf-8")
        with rc_context(STYLE):
            for path, draw in figures.items():
                draw(figure := Figure(layout="constrained"))
                save_figure(figure, path, dpi=130)
        return [record, *figures]

    def _sections(self) -> list[tuple[str, Section]]:
        shared = [("", self.space)] if self.space else []
        return shared + [(name, section) for name, sections in self.responses.items() for section in sections]

    def _prefixes(self) -> dict[str, str]:
        """Responses' names made safe for files, and numbered if that leaves two alike."""
        stems = {name: re.sub(r"\W", "_", name)[:40] for name in self.responses}
        if len({stem.casefold() for stem in stems.values()}) == len(stems):
            return {name: f"{stem}-" for name, stem in stems.items()}
        return {name: f"{number}-{stem}-" for number, (name, stem) in enumerate(stems.items(), 1)}


def explore(
    spec: Spec,
    table: Table,
    *,
    lags: Sequence[Sequence[float]] | None = None,
    blocks: Sequence[float] | None = None,
    seed: int = 1,
) -> Exploration:
    """`lags`, as (dx, dy) contrasted in pairs, and `blocks`, a (width, height), set the isotropy test."""
    try:
        isotropy = IsotropySettings(*(None if given is None else np.array(given, float) for given in (lags, blocks)))
    except (TypeError, ValueError):
        raise InputError("lags and blocks must be numbers", "give (dx, dy) lags, and one (width, height)") from None
    if seed < 0:
        raise InputError("the seed is negative", "give a whole number from 0 up")
    observations = [Observations.read(response, table) for response in spec.responses]
    placed = [(o, term) for o in observations for term in o.spec.formula.terms if isinstance(term, FieldTerm)]
    if not placed and (lags is not None or blocks is not None):
        raise InputError("lags and blocks set the isotropy test, but no formula has a matern term", "leave them out")
    region = survey(spec.space, [(term, each.table) for each, term in placed]) if placed else None
    responses = {}
    for observed in observations:
        sections = [distribution(observed, np.random.default_rng(seed))]
        if region and (terms := [term for each, term in placed if each is observed]):
            alike = [term for term in terms if (term.x, term.y) == (terms[0].x, terms[0].y)]
            sections += dependence(observed, alike, region, isotropy, seed)
        if series := longitudinal(observed, np.random.default_rng(seed)):
            sections.append(series)
        responses[observed.spec.name] = sections
    return Exploration(spec.title, seed, mesh_section(region) if region else None, responses)
