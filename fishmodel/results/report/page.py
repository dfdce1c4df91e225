"""The verb `report`: the page's outline, and writing it."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from importlib.metadata import version
from itertools import chain
from pathlib import Path

import matplotlib.style
from threadpoolctl import threadpool_limits

from fishmodel.dsl import to_yaml
from fishmodel.dsl.spec import Spec
from fishmodel.errors import InputError
from fishmodel.results.figures import check_format
from fishmodel.results.fit import APPROXIMATE, Fit, load_all
from fishmodel.results.output import PathLike, check_file, new_file
from fishmodel.results.report import effects, overview, parameters
from fishmodel.results.report.canvas import LOOK
from fishmodel.results.report.curves import curves
from fishmodel.results.report.images import Gallery, Picture
from fishmodel.results.report.items import Item, Listing, Plot, Remark
from fishmodel.results.report.maps import fields
from fishmodel.results.report.predictive import predictive
from fishmodel.results.report.residuals import residuals
from fishmodel.results.report.sensitivity import sensitivity
from fishmodel.results.report.trajectories import trajectories
from fishmodel.results.report.typesetting import Typesetter
from fishmodel.templates.render import environment
from fishmodel.text import counted, printable

SIGNATURE = b'<meta name="generator" content="fishmodel'
MOST_PANELS = 100
SECTIONS = {
    "Effects": (effects.coefficients, curves, effects.group_effects),
    "Trajectories": (trajectories,),
    "Maps": (fields,),
    "Predictive checks": (predictive,),
    "Residuals": (residuals,),
    "Prior sensitivity": (parameters.prior_and_posterior, sensitivity),
    "Sampling": (parameters.traces,),
}

Shown = Picture | Listing | Remark


@dataclass(frozen=True, repr=False)
class Report:
    """What was written. `trusted` is whether every fit passed its verdict."""

    path: Path
    figures: list[Path]
    caveats: list[str]
    trusted: bool

    def __repr__(self) -> str:
        saved = f", and {counted(len(self.figures), 'figure')} in {self.figures[0].parent}" if self.figures else ""
        return printable("\n".join([*self.caveats, f"Wrote {self.path}{saved}"]))


@dataclass(frozen=True)
class Chapter:
    fit: Fit
    typeset: Typesetter
    priors: Listing
    sections: dict[str, list[Shown]]
    spec: str


def _spec_text(spec: Spec) -> str:
    """Files go by their names alone: a page is sent to others, and paths are the sender's own business."""
    data, mesh = spec.data, spec.space.mesh
    if mesh and mesh.nodes and mesh.triangles:
        mesh = replace(mesh, nodes=Path(mesh.nodes.name), triangles=Path(mesh.triangles.name))
    data = replace(data, file=data.file and Path(data.file.name))
    return to_yaml(replace(spec, data=data, space=replace(spec.space, mesh=mesh)))


def _chapter(fit: Fit, gallery: Gallery, panels: int) -> Chapter:
    def shown(items: Iterable[Item]) -> list[Shown]:
        return [gallery.add(each, fit.name, fit.caveats) if isinstance(each, Plot) else each for each in items]

    sections = {"Estimates": shown([parameters.summary(fit)])}
    for title, makers in SECTIONS.items():
        if items := shown(chain.from_iterable(make(fit, panels) for make in makers)):
            sections[title] = items
    return Chapter(fit, Typesetter(fit.model), parameters.priors(fit), sections, _spec_text(fit.model.spec))


def report(
    fits: Fit | PathLike | Iterable[Fit | PathLike],
    output: PathLike = "report.html",
    *,
    figures: PathLike | None = None,
    image_format: str = "png",
    title: str | None = None,
    group: str | None = None,
    compare: bool = True,
    panels: int = 24,
) -> Report:
    """Writes one self-contained page about one or several fits, given as Fits or folders.

    With `figures`, each figure is also saved in that folder, as png, svg or pdf. Several fits are compared unless
    `compare` is false, and by leaving out each level of the column `group` if that is given. A figure has at most
    `panels` panels.
    """
    check_format(image_format)
    if not isinstance(panels, int) or not 1 <= panels <= MOST_PANELS:
        raise InputError(f"a figure cannot have {panels} panels", f"give a whole number from 1 to {MOST_PANELS}")
    check_file(output, "a report", lambda content: SIGNATURE in content[:500])
    opened, gallery = load_all(fits), Gallery(None if figures is None else Path(figures), image_format)
    with (
        new_file(output) as path,
        matplotlib.style.context(["default", LOOK]),
        threadpool_limits(1),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing from font")  # the browser draws most labels itself
        together = list(overview.criteria(opened, group)) if group is not None or (compare and len(opened) > 1) else []
        together += [overview.estimates(opened)] if len(opened) > 1 else []
        chapters = [_chapter(fit, gallery, panels) for fit in opened]
        template = environment().get_template("report/page.html")
        page = template.render(
            title=title, chapters=chapters, together=together, approximate=APPROXIMATE, version=version("fishmodel")
        )
        path.write_text(page, "utf-8", "backslashreplace")
    caveats = [caveat for fit in opened for caveat in fit.caveats]
    return Report(Path(output), gallery.saved, caveats, all(fit.verdict.ok for fit in opened))
