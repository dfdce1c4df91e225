"""Sets of sites: whether they span an area, and a frame that depends only on their shape."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fishmodel.arrays import Floats
from fishmodel.errors import InputError, Span

THINNEST = 1e-3  # width over length, below which sites are taken to lie on a line
GRAIN = 2.0**-24
MOST_TIES = 16


def check_sites(sites: Floats, span: Span | None = None) -> None:
    """Refuses sites that cannot inform a two-dimensional field. Repeated sites are fine."""
    if not len(sites) or np.ptp(sites, axis=0).max() <= 1e-12 * np.abs(sites).max():
        raise InputError(
            "all the sites are identical, so there is no spatial pattern to estimate",
            "check the coordinate columns, or remove the matern term",
            span,
        )
    length, width = np.linalg.svd(sites - sites.mean(axis=0), compute_uv=False)
    if width < THINNEST * length:
        raise InputError(
            "the sites are collinear, and a matern field needs sites spread over an area",
            "check the coordinate columns; along one transect use ou(distance) or s(distance)",
            span,
        )


def snap(values: Floats) -> Floats:
    """Rounds away the last digits, in which a change of unit or origin leaves its trace."""
    return np.round(values / GRAIN) * GRAIN + 0.0


@dataclass(frozen=True)
class Frame:
    """Coordinates in which the sites fill the unit disc, the farthest lying at (1, 0)."""

    centre: Floats
    axes: Floats  # (2, 2), orthonormal rows
    radius: float

    def enter(self, points: Floats) -> Floats:
        return snap((points - self.centre) @ self.axes.T / self.radius)

    def leave(self, points: Floats) -> Floats:
        return np.asarray(points @ self.axes * self.radius + self.centre)


def canonical_frame(sites: Floats) -> Frame:
    """The same frame, relative to the sites, however they are ordered, shifted, scaled, rotated or mirrored."""
    sites = np.unique(sites, axis=0)
    centre = sites.mean(axis=0)
    radii = np.linalg.norm(sites - centre, axis=1)
    farthest = np.flatnonzero(radii > radii.max() * (1 - 1e-9))[:MOST_TIES]
    frames = [
        Frame(centre, np.array([[c, s], [-side * s, side * c]]), float(radii.max()))
        for c, s in (sites[farthest] - centre) / radii[farthest, None]
        for side in (1, -1)
    ]
    # Any statistic without symmetries of its own breaks the ties; frames still tied see the same sites.
    return max(frames, key=lambda frame: np.sort(np.exp(frame.enter(sites) @ (1.3, 2.1))).sum())
