"""Figures as images inside the page, and as files beside it."""

from __future__ import annotations

import base64
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from textwrap import fill

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

from fishmodel.results.figures import METADATA, save_figure
from fishmodel.results.report.items import Plot
from fishmodel.results.style import GREY
from fishmodel.text import printable

PAGE_DPI, FILE_DPI = 170, 200


@dataclass(frozen=True)
class Picture:
    title: str
    caption: str
    file: str
    source: str  # a data URL
    width: int
    height: int


def _encoded(plot: Plot) -> tuple[str, bytes]:
    buffer = io.BytesIO()
    if not plot.dense:
        plot.figure.savefig(buffer, format="svg", metadata=METADATA["svg"])
        return "svg+xml", re.sub(rb"\n +", b"\n", buffer.getvalue())
    plot.figure.set_dpi(PAGE_DPI)
    canvas = FigureCanvasAgg(plot.figure)
    canvas.draw()  # type: ignore[no-untyped-call]
    pixels = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")  # type: ignore[no-untyped-call]
    # A palette takes under half the space. The truer method is slow where there are very many colours, as in traces.
    method = Image.Quantize.MAXCOVERAGE if pixels.getcolors(10_000) else Image.Quantize.FASTOCTREE
    pixels.quantize(256, method).save(buffer, "png")
    return "png", buffer.getvalue()


@dataclass
class Gallery:
    """With a `folder`, each figure is also saved there."""

    folder: Path | None
    image_format: str
    saved: list[Path] = field(default_factory=list)
    _taken: set[str] = field(default_factory=set)

    def add(self, plot: Plot, owner: str, caveats: Sequence[str]) -> Picture:
        kind, content = _encoded(plot)
        file = self._stem(owner, plot.key)
        if self.folder:
            # A file travels without its page, so it carries the caveats itself.
            stamp = "\n".join(fill(printable(each), 110) for each in caveats)
            plot.figure.text(0.5, 0, stamp, ha="center", va="top", color=GREY, fontsize=7.5)
            self.saved.append(self.folder / f"{file}.{self.image_format}")
            save_figure(plot.figure, self.saved[-1], dpi=FILE_DPI, bbox_inches="tight")
        width, height = (round(96 * inches) for inches in plot.figure.get_size_inches())
        source = f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
        return Picture(plot.title, plot.caption, file, source, width, height)

    def _stem(self, owner: str, key: str) -> str:
        """Safe as a file's name, and numbered if that leaves two alike."""
        parts = (re.sub(r"[^\w-]+", "_", part).strip("_-")[:35] for part in (owner, key))
        name = stem = "-".join(filter(None, parts))
        number = 1
        while name.casefold() in self._taken:
            name = f"{stem}-{(number := number + 1)}"
        self._taken.add(name.casefold())
        return name
