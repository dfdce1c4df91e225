"""A triangle mesh and its piecewise linear finite elements."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from fishmodel.arrays import Bools, Floats, Ints, Sparse

MAX_NODES = 100_000
EDGE_TOLERANCE = 1e-6  # how far outside a triangle a point may lie, as a fraction of its height
CHUNK = 50_000


@dataclass(frozen=True, eq=False)
class Mesh:
    nodes: Floats  # (m, 2)
    triangles: Ints  # (t, 3), counting from 0, in either orientation

    def sides(self) -> Floats:
        """(t, 3, 2): the vector along the side opposite each corner."""
        corners = self.nodes[self.triangles]
        return np.asarray(corners[:, [2, 0, 1]] - corners[:, [1, 2, 0]])

    def areas(self) -> Floats:
        sides = self.sides()
        return np.asarray(np.abs(_cross(sides[:, 0], sides[:, 1])) / 2)

    def edges(self) -> tuple[Ints, Ints]:
        """The (e, 2) node pairs, and the number of triangles on each: 1 along the boundary."""
        pairs = np.sort(self.triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1).astype(np.int64)
        keys, counts = np.unique(pairs @ (len(self.nodes), 1), return_counts=True)
        return np.column_stack(np.divmod(keys, len(self.nodes))), counts

    def mass(self) -> Floats:
        """The diagonal of the lumped mass matrix C: a third of the area around each node."""
        return np.bincount(self.triangles.ravel(), self.areas().repeat(3) / 3, len(self.nodes))

    def stiffness(self) -> Sparse:
        """G, where G_ij is the integral of grad(phi_i) . grad(phi_j)."""
        from scipy.sparse import csr_array

        sides = self.sides()
        local = sides @ sides.transpose(0, 2, 1) / (4 * self.areas())[:, None, None]
        rows, columns = self.triangles.repeat(3, axis=1), np.tile(self.triangles, 3)
        return csr_array((local.ravel(), (rows.ravel(), columns.ravel())), shape=(len(self.nodes),) * 2)

    def interpolate(self, points: Floats) -> tuple[Sparse, Bools]:
        """The (n, m) matrix from node values to values at the points, and the points outside, whose rows are empty."""
        from scipy.sparse import csr_array

        found, weights = self.locate(points)
        rows = np.flatnonzero(found >= 0)
        entries = (weights[rows].ravel(), (rows.repeat(3), self.triangles[found[rows]].ravel()))
        matrix = csr_array(entries, shape=(len(points), len(self.nodes)))
        matrix.eliminate_zeros()
        return matrix, found < 0

    def locate(self, points: Floats) -> tuple[Ints, Floats]:
        """Each point's triangle, or -1 outside the mesh, and its (n, 3) barycentric weights."""
        from scipy.spatial import KDTree

        corners = self.nodes[self.triangles]
        centres = corners.mean(axis=1)
        reach = np.linalg.norm(corners - centres[:, None], axis=2).max(axis=1) * 1.001
        found, weights = np.full(len(points), -1), np.zeros((len(points), 3))
        near = np.flatnonzero((np.abs(points - centres.mean(axis=0)) <= 2 * np.ptp(self.nodes, axis=0)).all(axis=1))
        for start in range(0, len(near), CHUNK):
            rows = near[start : start + CHUNK]
            within = KDTree(points[rows]).query_ball_point(centres, reach, return_sorted=False)
            triangle = np.arange(len(centres)).repeat([len(members) for members in within])
            row = rows[np.fromiter(chain.from_iterable(within), int)]
            arms = corners[triangle] - points[row, None]
            share = _cross(arms[:, [1, 2, 0]], arms[:, [2, 0, 1]])
            share /= share.sum(axis=1, keepdims=True)
            inside = np.flatnonzero(share.min(axis=1) >= -EDGE_TOLERANCE)
            first = inside[np.unique(row[inside], return_index=True)[1]]
            kept = np.where(share[first] > 1e-12, share[first], 0)
            found[row[first]], weights[row[first]] = triangle[first], kept / kept.sum(axis=1, keepdims=True)
        return found, weights

    def write(self, nodes_path: Path, triangles_path: Path) -> None:
        """Two CSV files that count nodes from 1, as R does, and keep every digit."""
        for path, header, rows in (
            (nodes_path, "node,x,y", self.nodes),
            (triangles_path, "triangle,v1,v2,v3", self.triangles + 1),
        ):
            lines = [",".join(map(repr, [number, *row])) for number, row in enumerate(rows.tolist(), 1)]
            path.write_text("\n".join([header, *lines, ""]), encoding="utf-8")


def _cross(a: Floats, b: Floats) -> Floats:
    return np.asarray(a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0])
