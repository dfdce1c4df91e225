"""Whether a mesh can carry a field of the fitted range."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fishmodel.arrays import Floats
from fishmodel.dsl.spec import MeshSpec
from fishmodel.spatial.covariance import matern_correlation
from fishmodel.spatial.mesh import Mesh
from fishmodel.spatial.sizing import choose_sizing, plain

# The typical edge at the sites, in ranges.
PRECISE_EDGE, FAIR_EDGE, SEVERE_EDGE = 0.2, 0.4, 1.25
# The variance that the boundary adds at the sites, as a fraction of the field's own.
FAIR_INFLATION, SEVERE_INFLATION = 0.05, 0.25
# On so few nodes the fitted range just follows the edge, and their ratio hides how coarse the mesh is.
FEW_NODES = 60


@dataclass(frozen=True)
class MeshFault:
    """`severe` when the mesh plainly cannot carry the field, not merely less accurately than it might."""

    cause: str
    settings: str
    severe: bool


def assess_mesh(mesh: Mesh, sites: Floats, ranges: tuple[float, float], *, precise: bool = False) -> MeshFault | None:
    """Checks the triangles against the shorter of the fitted `ranges`, and the boundary against the longer.

    `precise` asks for the finer triangles that keep a Gaussian response's sigma clear of the field's small detail.
    """
    short, long = ranges
    sites = np.unique(sites, axis=0)
    edge, inflation = typical_edge(mesh, sites), boundary_inflation(mesh, sites, long)
    limit = (PRECISE_EDGE if precise else FAIR_EDGE) * short
    carrying = len(np.unique(mesh.interpolate(sites)[0].indices))
    starved = edge > FAIR_EDGE * short and carrying < min(FEW_NODES, len(sites) / 2)
    causes = []
    if edge > limit:
        causes.append(
            f"the mesh is too coarse for a range of {plain(short)}: its typical edge at the sites is {plain(edge)}, "
            f"and should be below {plain(limit)}"
            + (f", and only {carrying} nodes carry all {len(sites):,} sites" if starved else "")
        )
    if inflation > FAIR_INFLATION:
        causes.append(
            f"the mesh's boundary is too near the sites for a range of {plain(long)}: it adds {inflation:.0%} "
            f"to the field's variance there, and should add under {FAIR_INFLATION:.0%}"
        )
    if not causes:
        return None
    severe = starved or edge > SEVERE_EDGE * short or inflation > SEVERE_INFLATION
    return MeshFault("; ".join(causes), choose_sizing(MeshSpec(), ranges).text(), severe)


def typical_edge(mesh: Mesh, sites: Floats) -> float:
    """The median over sites of the mean length of the edges at the nodes that carry the site."""
    pairs = mesh.edges()[0]
    lengths = np.linalg.norm(mesh.nodes[pairs[:, 0]] - mesh.nodes[pairs[:, 1]], axis=1)
    at_nodes = np.bincount(pairs.ravel(), lengths.repeat(2)) / np.bincount(pairs.ravel())
    return float(np.median(mesh.interpolate(sites)[0] @ at_nodes))


def boundary_inflation(mesh: Mesh, sites: Floats, field_range: float) -> float:
    """A reflecting boundary at distance d adds the correlation at 2d to the variance; this is the sites' mean."""
    from scipy.spatial import KDTree

    pairs, counts = mesh.edges()
    start, end = mesh.nodes[pairs[counts == 1].T]
    along = np.linspace(start, end, 33).reshape(-1, 2)
    distances = KDTree(along, balanced_tree=False, compact_nodes=False).query(sites)[0]
    return float(matern_correlation(2 * distances / field_range).mean())
