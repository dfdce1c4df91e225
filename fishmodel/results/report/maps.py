"""Maps of each field's posterior mean and sd, in the table's own coordinates."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter
from scipy.spatial import KDTree

from fishmodel.arrays import Floats, Sparse
from fishmodel.dsl.syntax import Column, label, number_text
from fishmodel.errors import InputError
from fishmodel.model import Response
from fishmodel.model.blocks import Placed
from fishmodel.model.factors import Spde
from fishmodel.model.space import Interpolation, coordinates
from fishmodel.results.fit import Fit
from fishmodel.results.report.canvas import WIDTH, grid, heading, short, tick
from fishmodel.results.report.items import Item, Plot, left_out
from fishmodel.results.summaries import block_effects
from fishmodel.spatial.projection import LATITUDE, LONGITUDE

PIXELS = 40_000
MOST_DRAWS = 1000
MOST_SITES = 3000
SPECKLE = " The sd is higher at the mesh's nodes than between them."


@dataclass(frozen=True)
class Sites:
    points: Floats  # (rows, 2)
    labels: tuple[str, str]
    degrees: bool

    @classmethod
    def at(cls, points: Floats, labels: tuple[str, str], degrees: bool) -> Sites:
        """Longitudes that straddle 180 degrees run on past it."""
        if degrees and np.ptp(points[:, 0] % 360) < np.ptp(points[:, 0]) - 1:
            points = np.c_[points[:, 0] % 360, points[:, 1]]
        return cls(points, labels, degrees)

    @classmethod
    def of_field(cls, response: Response, basis: Interpolation) -> Sites:
        term, points = basis.term, coordinates(basis.term, response.observed.table)
        return cls.at(points, (label(term.x), label(term.y)), bool(basis.space.projection.definition))

    @property
    def aspect(self) -> float:
        return float(1 / np.cos(np.radians(self.points[:, 1].mean()))) if self.degrees else 1.0

    @cached_property
    def corners(self) -> Floats:
        """(lower and upper, x and y)"""
        stretch = np.array([1, self.aspect])
        margin = 0.04 * (np.max(np.ptp(self.points, axis=0) * stretch) or 1) / stretch
        corners = np.array([self.points.min(axis=0) - margin, self.points.max(axis=0) + margin])
        return np.asarray(np.clip(corners, (-180, -90), (360, 90)) if self.degrees else corners)

    @property
    def shape(self) -> float:
        """Height over width."""
        width, height = np.ptp(self.corners, axis=0)
        return float(height * self.aspect / width)

    def frame(self, axes: Axes) -> None:
        axes.set(xlim=self.corners[:, 0], ylim=self.corners[:, 1], aspect=self.aspect, anchor="W")
        axes.locator_params(axis="x", nbins=3 if self.shape > 0.7 else 4)


def sites_of(response: Response) -> Sites | None:
    """Those of its field; or else any longitude and latitude, since a model with no field most needs the map."""
    for term in response.terms:
        if isinstance(term.loading.basis, Interpolation):
            return Sites.of_field(response, term.loading.basis)
    table = response.observed.table
    x, y = (next((name for name in table.columns if name.casefold() in each), "") for each in (LONGITUDE, LATITUDE))
    with suppress(InputError):  # text, or cells that are empty
        if x and y and (np.abs(points := np.c_[table.numbers(Column(x)), table.numbers(Column(y))]) <= (360, 89)).all():
            return Sites.at(points, (x, y), True)
    return None


def moments(weights: Sparse, draws: Floats) -> tuple[Floats, Floats]:
    """The mean and sd of weights @ nodes. Only the covariances of nodes that share a triangle are needed."""
    mean, near = draws.mean(axis=0, dtype=float), sp.coo_array(weights.T @ weights)
    centred = np.ascontiguousarray((draws - mean).T, np.float32)
    parts = np.array_split(np.arange(near.nnz), 1 + near.nnz // 10_000)
    products = np.concatenate([np.einsum("nd,nd->n", centred[near.row[at]], centred[near.col[at]]) for at in parts])
    covariance = sp.csr_array((products / max(len(draws) - 1, 1), (near.row, near.col)), near.shape)
    return weights @ mean, np.sqrt(np.maximum(((weights @ covariance) * weights).sum(axis=1), 0))


def _pixels(sites: Sites, basis: Interpolation, reach: float) -> tuple[Sparse, Floats]:
    """Each pixel's weights on the nodes, and a (rows, columns) mask of NaN where it is far from every site."""
    counts = np.clip(np.sqrt(PIXELS * np.array([1 / sites.shape, sites.shape])), 10, 1000).astype(int)
    x, y = (low + (high - low) * (np.arange(n) + 0.5) / n for low, high, n in zip(*sites.corners, counts, strict=True))
    project = basis.space.projection.apply
    points, sampled = project(np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)), project(sites.points)
    weights, outside = basis.space.mesh.interpolate(points)
    reach = max(reach, 0.03 * basis.space.extent)
    far = KDTree(sampled).query(points, distance_upper_bound=reach)[0] > reach
    return weights, np.where(outside | far, np.nan, 0.0).reshape(len(y), len(x))


def colour_bar(axes: Axes, colours: ScalarMappable, text: str) -> None:
    bar = axes.figure.colorbar(colours, axes.inset_axes((1.05, 0.1, 0.045, 0.8)), format=FuncFormatter(tick))
    bar.set_label(text)
    bar.ax.spines["outline"].set_visible(False)


def _colours(kind: str, images: Floats) -> ScalarMappable:
    top = float(np.nanmax(np.abs(images)))
    if kind == "mean":
        return ScalarMappable(Normalize(-top, top), "RdBu_r")
    return ScalarMappable(Normalize(float(np.nanmin(images)), top), "viridis")


def _draw(axes: Axes, sites: Sites, image: Floats, colours: ScalarMappable, points: Floats, size: float) -> None:
    (left, right, bottom, top), (low, high) = sites.corners.T.ravel(), colours.get_clim()
    axes.imshow(
        image,
        colours.cmap,
        vmin=low,
        vmax=high,
        origin="lower",
        extent=(left, right, bottom, top),
        interpolation="nearest",
    )
    points = np.unique(points, axis=0)
    axes.plot(*points[:: -(-len(points) // MOST_SITES)].T, ".", color="black", markersize=size, mew=0, alpha=0.6)
    sites.frame(axes)


def _side_by_side(sites: Sites, images: dict[str, Floats]) -> Figure:
    width = min(3.2, 4.6 / sites.shape)
    page, panels = grid(2, 2, max(width * sites.shape, 0.8), widest=width + 1.55)
    for axes, (kind, image) in zip(panels, images.items(), strict=True):
        box = axes.get_position()
        axes.set_position((box.x0, box.y0, width / page.get_figwidth(), box.height))
        _draw(axes, sites, image[0], colours := _colours(kind, image), sites.points, 2.5)
        colour_bar(axes, colours, "")
        axes.set(xlabel=short(sites.labels[0]), ylabel=short(sites.labels[1]))
        heading(axes, f"Posterior {kind}")
    return page


def _by_time(sites: Sites, kind: str, images: Floats, sampled: dict[str, Floats]) -> Figure:
    count = len(sampled)
    across = min(count, int(np.clip(round(np.sqrt(count * sites.shape * 1.2)), 2, 6)))
    width = min((WIDTH - 1.5) / across - 0.25, 3.2, 4 / sites.shape)
    page, panels = grid(count, across, width * sites.shape, left=0.1, above=0.28, below=0.05, widest=width + 0.25)
    inner = page.get_size_inches()
    page.set_size_inches(outer := inner + np.array([1.4, 0.45]))
    colours = _colours(kind, images)
    for place, (axes, image, (time, points)) in enumerate(zip(panels, images, sampled.items(), strict=True)):
        box = np.reshape(axes.get_position().bounds, (2, 2)) * inner + [[0.65, 0.45], [0, 0]]
        axes.set_position(tuple((box / outer).ravel()))
        _draw(axes, sites, image, colours, points, 1.8)
        axes.tick_params(labelleft=place % across == 0, labelbottom=place >= (count - 1) // across * across)
        axes.set_title(short(time))
    bar = page.add_axes((1 - 0.8 / outer[0], 0.3, 0.12 / outer[0], 0.45))
    page.colorbar(colours, bar, label=f"posterior {kind}", format=FuncFormatter(tick))
    page.supxlabel(short(sites.labels[0]), y=0.05 / outer[1], fontsize=8.5)
    page.supylabel(short(sites.labels[1]), x=0.05 / outer[0], fontsize=8.5)
    return page


def _field(fit: Fit, response: Response, term: Placed, basis: Interpolation, most: int) -> Iterator[Plot]:
    block, sites = term.block, Sites.of_field(response, basis)
    assert isinstance(block.inner, Spde)
    weights, mask = _pixels(sites, basis, float(np.median(fit.draws.theta[block.inner.range.name])))
    keys = block.outer.keys
    order = np.argsort([key.time for key in keys])
    chosen = order[np.unique(np.linspace(0, len(keys) - 1, most).round().astype(int))]
    draws, some = block_effects(fit.model, fit.draws, block), fit.draws.spaced(MOST_DRAWS)
    found = np.array([moments(weights, draws[some, place]) for place in chosen]).reshape(-1, 2, *mask.shape) + mask
    images = {"mean": found[:, 0], "sd": found[:, 1]}
    scale = label(response.observed.spec.formula.left) if response.link.name == "identity" else response.link.name
    caption = f"The field alone, on the {scale} scale. Dots are sites, and places over one range from any are blank."

    name = f"{response.name}.{term.loading.term}"
    if basis.term.time is None:
        yield Plot(f"field-{name}", f"The field {name}", caption + SPECKLE, _side_by_side(sites, images), dense=True)
        return
    sampled = {number_text(keys[place].time): sites.points[term.key == place] for place in chosen}
    caption += left_out(len(chosen), len(keys), "times", "an evenly spaced")
    for kind, image in images.items():
        title = f"The {kind} of the field {name}"
        yield Plot(
            f"field-{kind}-{name}",
            title,
            caption + SPECKLE * (kind == "sd"),
            _by_time(sites, kind, image, sampled),
            dense=True,
        )


def fields(fit: Fit, most: int) -> Iterator[Item]:
    for response in fit.model.responses:
        for term in response.terms:
            if isinstance(term.loading.basis, Interpolation):
                yield from _field(fit, response, term, term.loading.basis, most)
