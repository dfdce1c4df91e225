"""Where the sites are: their map, the distances between them, and the mesh that a fit would start from."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from fishmodel.arrays import Floats
from fishmodel.dsl.spec import FieldTerm, SpaceSpec
from fishmodel.dsl.syntax import label
from fishmodel.model.observations import Observations
from fishmodel.model.space import coordinates, lay_out
from fishmodel.results.explore.section import Section
from fishmodel.results.style import BLUE, GREY, ORANGE, caption
from fishmodel.spatial import Mesh, Projection
from fishmodel.spatial.adequacy import typical_edge
from fishmodel.spatial.sizing import plain
from fishmodel.spatial.variogram import Pairs
from fishmodel.tables import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Region:
    """The plane and the mesh that all the fields share."""

    projection: Projection
    sites: Floats  # distinct and projected
    axis_labels: tuple[str, str]
    mesh: Mesh
    mesh_source: str

    def locate(self, observed: Observations, term: FieldTerm) -> Floats:
        return self.projection.apply(coordinates(term, observed.table))


def survey(space: SpaceSpec, fields: list[tuple[FieldTerm, Table]]) -> Region:
    term, laid_out = fields[0][0], lay_out(space, fields, None)
    projection = laid_out.projection
    labels = (label(term.x), label(term.y))
    if projection.definition:
        labels = ("km east of the centre", "km north of the centre")
    elif projection.unit == "km":
        labels = (f"{labels[0]} (km)", f"{labels[1]} (km)")
    source = "automatic"
    if space.mesh:
        source = "read from files" if space.mesh.nodes else "built from the spec's settings"
    return Region(projection, np.unique(laid_out.sites, axis=0), labels, laid_out.mesh, source)


def mesh_section(region: Region) -> Section:
    mesh, sites, unit = region.mesh, region.sites, region.projection.unit
    outside = mesh.locate(sites)[0] < 0
    edge = None if outside.all() else typical_edge(mesh, sites[~outside])
    width, height = np.ptp(sites, axis=0).tolist()
    summary = f"The mesh ({region.mesh_source}) has {len(mesh.nodes):,} nodes and {len(mesh.triangles):,} triangles"
    summary += f"; its typical edge at the sites is {plain(edge)} {unit}." if edge else "."
    lines = [f"{len(sites):,} distinct sites span {plain(width)} by {plain(height)} {unit}.", summary]
    if outside.any():
        lines.append(f"The mesh leaves out {outside.sum():,} of the sites, so a fit would refuse it.")
    numbers = {
        "projection": asdict(region.projection),
        "sites": len(sites),
        "extent": [width, height],
        "mesh": {
            "source": region.mesh_source,
            "nodes": len(mesh.nodes),
            "triangles": len(mesh.triangles),
            "typical_edge": edge,
            "sites_outside": int(outside.sum()),
        },
    }

    def draw(figure: Figure) -> None:
        axes = _map_axes(figure, region, mesh.nodes)
        axes.triplot(*mesh.nodes.T, mesh.triangles, color="#999999", linewidth=0.4)
        x, y = sites[~outside].T
        axes.scatter(x, y, s=_marker_area(len(sites)) / 5, color=BLUE, lw=0, zorder=2, rasterized=True)
        if outside.any():
            axes.scatter(*sites[outside].T, color=ORANGE, marker="x", label="outside the mesh", rasterized=True)
            axes.legend()
        figure.suptitle("The mesh and the sites")
        caption(figure, summary.replace("; ", ";\n"))

    return Section("space", "Space", lines, numbers, {"mesh": draw})


def layout(region: Region, sites: Floats, values: Floats, name: str, pairs: Pairs) -> Section:
    unit = region.projection.unit
    counts, edges = np.histogram(pairs.distance, bins=40, range=(0, pairs.distance.max()))
    median, longest = float(np.median(pairs.distance)), float(edges[-1])
    used = f"All {pairs.available:,} pairs of rows are used."
    if len(pairs.distance) < pairs.available:
        used = f"Distances and variograms use {len(pairs.distance):,} of {pairs.available:,} pairs, drawn at random."
    numbers = {"median": median, "max": longest, "pairs": pairs.available, "pairs_used": len(pairs.distance)}

    def draw_distances(figure: Figure) -> None:
        figure.set_size_inches(7, 4.2)
        axes = figure.subplots()
        axes.bar(edges[:-1], 100 * counts / counts.sum(), 0.92 * np.diff(edges), align="edge", color=BLUE)
        axes.axvline(median, color=ORANGE, label=f"median, {plain(median)} {unit}")
        axes.axvline(pairs.cutoff, color=GREY, linestyle=":", label="the variograms' longest lag")
        axes.set(xlabel=f"distance ({unit})", ylabel="% of pairs")
        axes.legend()
        figure.suptitle("Distances between sites")
        caption(figure, used)

    return Section(
        "distances",
        "distances between sites",
        [f"Median {plain(median)} {unit}, longest {plain(longest)} {unit}.", used],
        numbers | {"histogram": {"edges": edges.tolist(), "counts": counts.tolist()}},
        {"map": partial(_draw_map, region, sites, values, name), "distances": draw_distances},
    )


def _draw_map(region: Region, sites: Floats, values: Floats, name: str, figure: Figure) -> None:
    axes = _map_axes(figure, region, sites)
    distinct, site = np.unique(sites, axis=0, return_inverse=True)
    means = np.bincount(site.ravel(), values) / np.bincount(site.ravel())
    # Shuffled, so that no side of the map is always drawn on top.
    order = np.random.default_rng(0).permutation(len(distinct))
    low, high = np.quantile(means, [0.01, 0.99])
    area = _marker_area(len(distinct))
    x, y = distinct[order].T
    dots = axes.scatter(x, y, c=means[order], s=area, vmin=low, vmax=high, lw=0, rasterized=True)
    figure.colorbar(dots, label=name, shrink=0.7, extend="both")
    figure.suptitle(f"{len(sites):,} rows at {len(distinct):,} sites")
    if len(distinct) < len(sites):
        caption(figure, "A repeated site shows the mean of its rows.")


def _map_axes(figure: Figure, region: Region, points: Floats) -> Axes:
    width, height = np.ptp(points, axis=0)
    figure.set_size_inches(np.clip(6.5 * width / height, 4.5, 8) + 1.5, np.clip(8 * height / width, 3, 6.5) + 1)
    axes = figure.add_subplot(xlabel=region.axis_labels[0], ylabel=region.axis_labels[1])
    axes.set_aspect("equal", adjustable="datalim")
    return axes


def _marker_area(count: int) -> float:
    return float(np.clip(20_000 / count, 1.5, 40))
