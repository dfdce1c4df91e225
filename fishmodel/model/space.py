"""The plane and the mesh that a model's fields share."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fishmodel.arrays import Floats, Sparse
from fishmodel.dsl.spec import FieldTerm, SpaceSpec
from fishmodel.errors import InputError
from fishmodel.spatial import Mesh, Projection, build_mesh, check_sites, choose_projection, read_mesh
from fishmodel.tables import Table


def coordinates(term: FieldTerm, table: Table) -> Floats:
    return np.column_stack([table.numbers(term.x), table.numbers(term.y)])


@dataclass(frozen=True, eq=False)
class Space:
    projection: Projection
    mesh: Mesh
    sites: Floats  # (rows of every field, 2), projected

    @property
    def extent(self) -> float:
        """The diagonal of a square whose points are as spread as the sites; rotation does not change it."""
        return float(np.sqrt(12 * self.sites.var(axis=0).sum()))


def lay_out(spec: SpaceSpec, fields: list[tuple[FieldTerm, Table]], given: tuple[Projection, Mesh] | None) -> Space:
    first = fields[0][0]
    points = np.vstack([coordinates(term, table) for term, table in fields])
    projection = given[0] if given else choose_projection(spec, first.x, first.y, points)
    sites = projection.apply(points)
    if given:
        return Space(*given, sites)
    check_sites(sites, first.span)
    if spec.mesh and spec.mesh.nodes and spec.mesh.triangles:
        return Space(projection, read_mesh(spec.mesh.nodes, spec.mesh.triangles, projection), sites)
    return Space(projection, build_mesh(sites, spec.mesh), sites)


@dataclass(frozen=True, eq=False)
class Interpolation:
    """A row's weights on the corners of its triangle."""

    term: FieldTerm
    space: Space

    def matrix(self, table: Table) -> Sparse:
        weights, outside = self.space.mesh.interpolate(self.space.projection.apply(coordinates(self.term, table)))
        if outside.any():
            raise InputError(
                f"({self.term.x}, {self.term.y}) is outside the mesh ({table.where(outside)})",
                "check those coordinates and their units, or fit on a wider mesh (space.mesh.offset)",
                self.term.span,
            )
        return weights
