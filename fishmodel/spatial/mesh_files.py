"""Reads a mesh from a table of nodes and a table of triangles, as exported from fmesher or INLA."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from fishmodel.arrays import Bools, Floats, Ints
from fishmodel.dsl.spec import DataSpec
from fishmodel.dsl.syntax import Column
from fishmodel.errors import InputError
from fishmodel.spatial.mesh import MAX_NODES, Mesh
from fishmodel.spatial.projection import Projection
from fishmodel.tables import Table, load
from fishmodel.text import counted

FLATTEST = 1e-9  # a triangle's area over its longest side squared


def read_mesh(nodes_path: Path, triangles_path: Path, projection: Projection | None) -> Mesh:
    """Nodes are in the data's own coordinates, and are projected if a projection is given."""
    node_table, triangle_table = (load(DataSpec(file=path)) for path in (nodes_path, triangles_path))
    nodes, rows = _nodes(node_table)
    mesh = Mesh(nodes if projection is None else projection.apply(nodes), _triangles(triangle_table, len(nodes)))
    flat = mesh.areas() <= FLATTEST * (mesh.sides() ** 2).sum(axis=2).max(axis=1)
    _refuse(triangle_table, flat, "a triangle has no area", "give each triangle three nodes that are not in line")
    _refuse(triangle_table, _overlapping(mesh), "triangles overlap", "check that both files describe the same mesh")
    unused = np.bincount(mesh.triangles.ravel(), minlength=len(nodes)) == 0
    _refuse(node_table.take(rows), unused, "a node belongs to no triangle", "export both files from the same mesh")
    return mesh


def _nodes(table: Table) -> tuple[Floats, Ints]:
    """The nodes in the order of their numbers, and the row that each came from."""
    if len(table) > MAX_NODES:
        raise InputError(f"{table.source} has more than the limit of {MAX_NODES:,} nodes", "use a coarser mesh")
    values = _numbers(table)
    if values.shape[1] > 2 and not values[:, -1].any():  # the z = 0 of fmesher's `loc`
        values = values[:, :-1]
    _check_width(table, values, 2, "x and y")
    rows = np.arange(len(values))
    if values.shape[1] == 3:
        rows = np.argsort(values[:, 0])
        if (values[rows, 0] != np.arange(1, len(rows) + 1)).any():
            cause = f"the first of three columns in {table.source} does not number the nodes from 1 to {len(rows)}"
            raise InputError(cause, "give the columns node, x and y, or only x and y")
    return values[rows, -2:], rows


def _triangles(table: Table, nodes: int) -> Ints:
    values = _numbers(table)
    _check_width(table, values, 3, "a node number for each corner")
    corners = values[:, -3:]
    fix = "count nodes from 1, as R does" if corners.min() == 0 else "export both files from the same mesh"
    unknown = np.asarray(~np.isin(corners, np.arange(1, nodes + 1)).all(axis=1))
    _refuse(table, unknown, f"a corner is not a node number from 1 to {nodes}", fix)
    return corners.astype(np.int64) - 1


def _overlapping(mesh: Mesh) -> Bools:
    """With every triangle turned the same way, two that share an edge must run along it in opposite directions."""
    turned = np.where(np.linalg.det(mesh.sides()[:, :2])[:, None] > 0, mesh.triangles, mesh.triangles[:, ::-1])
    edges = turned * len(mesh.nodes) + np.roll(turned, 1, axis=1)
    _, edge, counts = np.unique(edges, return_inverse=True, return_counts=True)
    return np.asarray((counts[edge] > 1).any(axis=1))


def _numbers(table: Table) -> Floats:
    return np.column_stack([table.numbers(Column(name)) for name in table.columns])


def _check_width(table: Table, values: Floats, width: int, meaning: str) -> None:
    if values.shape[1] not in (width, width + 1):
        fix = f"give {meaning}, after an optional column of row numbers"
        raise InputError(f"{table.source} has {counted(len(table.columns), 'column')}, not {width} or {width + 1}", fix)


def _refuse(table: Table, rows: Bools, cause: str, fix: str) -> None:
    if rows.any():
        raise InputError(f"{table.where(rows)}: {cause}", fix)
