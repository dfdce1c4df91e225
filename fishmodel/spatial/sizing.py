"""The lengths that shape a mesh: the user's where given, and otherwise set by the field's range."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fishmodel.arrays import Floats
from fishmodel.dsl.spec import MeshSpec
from fishmodel.errors import InputError

EDGES_PER_RANGE = 7.0
OUTER_EDGE = 4  # in inner edges, at least
OUTER_OFFSET = 1.25  # in long ranges
MIN_ANGLE = 21.0
STEEPEST_MIN_ANGLE = 30.0  # Delaunay refinement may never end above this


@dataclass(frozen=True)
class Sizing:
    """Each pair is (inner, outer). Without a cutoff, nodes are not placed on sites."""

    max_edge: tuple[float, float]
    offset: tuple[float, float]
    cutoff: float | None
    min_angle: float

    def text(self) -> str:
        """As it would be written in a spec."""
        edge, offset = (", ".join(plain(length) for length in pair) for pair in (self.max_edge, self.offset))
        return f"mesh: {{max_edge: [{edge}], offset: [{offset}]}}"


def plain(value: float) -> str:
    """Three significant digits, with no exponent."""
    return np.format_float_positional(value, precision=3, fractional=False, trim="-")


def guess_ranges(sites: Floats) -> tuple[float, float]:
    """Before a fit: about the shortest range that so many sites could reveal, and a third of their extent."""
    from scipy.spatial import ConvexHull

    sites = np.unique(sites, axis=0)
    centred = sites - sites.mean(axis=0)
    extent = 2 * np.linalg.norm(centred, axis=1).max()
    nodes = np.clip(len(sites), 300, 1200)
    edge = max(np.sqrt(ConvexHull(centred).volume / (nodes * np.sqrt(3) / 2)), 4 * extent / nodes)
    short = float(EDGES_PER_RANGE * edge)
    return short, max(short, float(extent / 3))


def choose_sizing(settings: MeshSpec, ranges: tuple[float, float]) -> Sizing:
    short, long = ranges
    edges, offsets = settings.max_edge or (), settings.offset or ()
    angle = MIN_ANGLE if settings.min_angle is None else settings.min_angle
    if not 0 <= angle <= STEEPEST_MIN_ANGLE:
        fix = f"use at most {STEEPEST_MIN_ANGLE:g} degrees; the default is {MIN_ANGLE:g}"
        raise InputError(f"a min_angle of {angle:g} cannot be reached", fix, settings.span)
    if min((*edges, sum(offsets) if offsets else 1)) <= 0 or min((*offsets, settings.cutoff or 0)) < 0:
        fix = "give lengths above zero; INLA's offset -0.1 is a tenth of the sites' extent"
        raise InputError("the mesh's max_edge, offset and cutoff must be positive lengths", fix, settings.span)
    # Halving an edge longer than twice the cutoff leaves no nodes closer than the cutoff.
    inner = edges[0] if edges else max(short / EDGES_PER_RANGE, 2 * (settings.cutoff or 0))
    outer = edges[1] if len(edges) > 1 else max(OUTER_EDGE * inner, long / 2)
    if outer < inner:
        raise InputError("the mesh's outer max_edge is below the inner one", "write [inner, outer]", settings.span)
    margin = offsets[0] if offsets else inner / 4
    extension = offsets[1] if len(offsets) > 1 else OUTER_OFFSET * long
    return Sizing((inner, outer), (margin, extension), settings.cutoff, angle)
