"""Builds a mesh: equilateral triangles over the sites' convex hull, doubling in size towards a distant boundary."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fishmodel.arrays import Floats
from fishmodel.dsl.spec import MeshSpec
from fishmodel.errors import InputError, Span
from fishmodel.spatial.mesh import MAX_NODES, Mesh
from fishmodel.spatial.sites import GRAIN, canonical_frame, check_sites, snap
from fishmodel.spatial.sizing import Sizing, choose_sizing, guess_ranges, plain

ROW = np.sqrt(3) / 2  # the height of an equilateral triangle of side 1
BAND = 1.5  # the width of each band of the extension, in its own edges
LONGEST = 1000  # the limit on any length of a mesh, in radii of the sites


@dataclass(frozen=True)
class Outline:
    """The convex polygon {x: normals x <= support}, with evenly spaced normals."""

    normals: Floats
    support: Floats

    @classmethod
    def around(cls, points: Floats, sides: int, offset: float) -> Outline:
        angles = 2 * np.pi * np.arange(sides) / sides
        normals = np.column_stack([np.cos(angles), np.sin(angles)])
        return cls(normals, np.array([(points @ normal).max() + offset for normal in normals]))

    def beyond(self, points: Floats) -> Floats:
        """How far outside each point lies; negative inside."""
        distance = np.full(len(points), -np.inf)
        for normal, support in zip(self.normals, self.support, strict=True):
            np.maximum(distance, points @ normal - support, out=distance)
        return distance

    def corners(self, offset: float = 0) -> Floats:
        pairs = (np.arange(len(self.support))[:, None] + (0, 1)) % len(self.support)
        return np.linalg.solve(self.normals[pairs], self.support[pairs, None] + offset)[..., 0]

    def area(self, offset: float = 0) -> float:
        x, y = self.corners(offset).T
        return float(x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2


def build_mesh(sites: Floats, settings: MeshSpec | None, ranges: tuple[float, float] | None = None) -> Mesh:
    """A mesh that resolves the shorter of `ranges` and keeps its boundary clear of the longer.

    It is built in the sites' canonical frame, so it moves with them under any change of unit, origin or axes.
    """
    settings = settings or MeshSpec()
    check_sites(sites, settings.span)
    given = choose_sizing(settings, ranges or guess_ranges(sites))
    frame = canonical_frame(sites)
    lengths = np.array([*given.max_edge, *given.offset, given.cutoff or 0]) / frame.radius
    if not lengths.max() <= LONGEST:
        raise InputError(
            f"`{given.text()}` is out of all proportion to sites that span {plain(2 * frame.radius)}",
            "give lengths in km with a crs, and otherwise in the coordinates' own unit",
            settings.span,
        )
    inner, outer, margin, extension, cutoff = np.maximum(snap(lengths), 64 * GRAIN).tolist()
    sizing = Sizing((inner, outer), (margin, extension), None if given.cutoff is None else cutoff, given.min_angle)
    mesh = _triangulate(np.unique(frame.enter(sites), axis=0), sizing, _too_large(given, settings.span))
    return Mesh(frame.leave(mesh.nodes), mesh.triangles)


def _too_large(sizing: Sizing, span: Span | None) -> InputError:
    return InputError(
        f"`{sizing.text()}` needs more than the limit of {MAX_NODES:,} nodes",
        "set a longer max_edge or cutoff under `space: {mesh: ...}`; with a crs, lengths are in km",
        span,
    )


def _triangulate(sites: Floats, sizing: Sizing, too_large: InputError) -> Mesh:
    inner, outer = sizing.max_edge
    fine = Outline.around(sites, 128, sizing.offset[0])
    boundary = Outline.around(sites, 16, sum(sizing.offset))
    # The slack keeps an outer edge of exactly four inner ones at two doublings after rounding.
    spacings = inner * 2.0 ** np.arange(int(np.log2(outer / inner) + 1e-3) + 1)
    if (fine.area(inner) / inner**2 + boundary.area(outer) / spacings[-1] ** 2) / ROW > MAX_NODES:
        raise too_large
    points = _lattices(fine, boundary, spacings)
    if sizing.cutoff is not None:
        from scipy.spatial import KDTree

        kept = _thinned(sites, sizing.cutoff)
        clear = KDTree(kept).query(points)[0] > max(inner / 2, min(sizing.cutoff, inner))
        points = np.vstack([kept, points[clear]])
    rim = _rim(boundary, spacings[-1])
    while True:
        if len(rim) + len(points) > MAX_NODES:
            raise too_large
        mesh = _refined(rim, points, sizing.min_angle)
        ends = mesh.nodes[mesh.edges()[0]]
        middles = ends.mean(axis=1)
        along = np.linspace(ends[:, 0], ends[:, 1], 5)
        limits = np.where(fine.beyond(along.reshape(-1, 2)).reshape(5, -1).min(axis=0) < 0, inner, outer)
        long = np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1) > limits * 1.002
        if not long.any() and len(mesh.nodes) <= MAX_NODES:
            return mesh
        points = np.vstack([mesh.nodes, middles[long]])
        on_rim = boundary.beyond(points) > -GRAIN / 16
        rim, points = points[on_rim], points[~on_rim]
        rim = rim[np.argsort(np.arctan2(rim[:, 1], rim[:, 0]))]


def _lattices(fine: Outline, boundary: Outline, spacings: Floats) -> Floats:
    """Nested triangular lattices: each fills a band around the one before, and the last runs to the boundary."""
    reaches = spacings[0] + BAND * (np.cumsum(spacings) - spacings[0])
    reaches[-1] = np.inf
    cells = []
    for level, (spacing, reach) in enumerate(zip(spacings, reaches, strict=True)):
        corners = boundary.corners() if np.isinf(reach) else fine.corners(reach)
        # Cell (i, j) lies at (i / 2, j ROW) inner edges, where i + j is even.
        step = spacing * np.array([0.5, ROW])
        low, high = np.floor(corners.min(axis=0) / step), np.ceil(corners.max(axis=0) / step)
        grid = np.mgrid[low[0] : high[0] + 1, low[1] : high[1] + 1].reshape(2, -1).T
        grid = grid[grid.sum(axis=1) % 2 == 0]
        keep = (fine.beyond(grid * step) <= reach) & (boundary.beyond(grid * step) < -0.4 * spacing)
        cells.append(grid[keep] * 2**level)
    return np.asarray(np.unique(np.vstack(cells), axis=0) * spacings[0] * (0.5, ROW))


def _rim(boundary: Outline, spacing: float) -> Floats:
    corners = boundary.corners()
    return np.vstack(
        [
            np.linspace(start, end, int(np.ceil(np.linalg.norm(end - start) / spacing)), endpoint=False)
            for start, end in zip(corners, np.roll(corners, -1, axis=0), strict=True)
        ]
    )


def _thinned(sites: Floats, cutoff: float) -> Floats:
    """Sites taken in order, skipping any within the cutoff of one already taken."""
    from scipy.spatial import KDTree

    tree, free = KDTree(sites), np.ones(len(sites), dtype=bool)
    for index, site in enumerate(sites):
        if free[index]:
            free[tree.query_ball_point(site, cutoff)] = False
            free[index] = True
    return sites[free]


def _refined(rim: Floats, points: Floats, min_angle: float) -> Mesh:
    """The Delaunay triangulation inside the closed `rim`, with nodes added until no angle is below `min_angle`."""
    import pythoncdt as cdt

    work = cdt.Triangulation(cdt.VertexInsertionOrder.AUTO, cdt.IntersectingConstraintEdges.NOT_ALLOWED, 0.0)
    # Without points beyond it, slivers form along the rim's straight sides, and CDT cannot split those sides.
    surround = 3 * np.abs(rim).max() * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
    work.insert_vertices(np.vstack([rim, points, surround]))  # type: ignore[call-overload, unused-ignore]
    around = np.arange(len(rim), dtype=np.uintc)
    work.insert_edges(np.column_stack([around, np.roll(around, -1)]))  # type: ignore[call-overload, unused-ignore]
    outside = work.collect_outer_triangles()
    work.refine_triangles(MAX_NODES, cdt.RefinementCriterion.SMALLEST_ANGLE, np.radians(min_angle), outside, GRAIN)
    work.finalize_triangulation(outside)
    used, triangles = np.unique(work.triangles_array()["vertices"], return_inverse=True)
    nodes = work.vertices_array()[used]
    return Mesh(np.column_stack([nodes["x"], nodes["y"]]), triangles)
