"""Where to start a search for the latent mode, judging by the modes at nearby parameters."""

from __future__ import annotations

import numpy as np

from fishmodel.arrays import Floats

MAX_REMEMBERED, MAX_VALUES = 128, 4_000_000


class Starts:
    def __init__(self, origin: Floats, dimensions: int) -> None:
        slots = int(np.clip(MAX_VALUES // max(len(origin), 1), 2 * dimensions + 2, MAX_REMEMBERED))
        self._origin, self._seen = origin, 0
        self._points, self._modes = np.zeros((slots, dimensions)), np.zeros((slots, len(origin)))

    def remember(self, points: Floats, modes: Floats) -> None:
        slots = (self._seen + np.arange(len(points))) % len(self._points)
        self._points[slots], self._modes[slots] = points, modes
        self._seen += len(points)

    def predict(self, points: Floats) -> Floats:
        """A linear regression about each point, weighted by nearness; far from all of them it is just their mean."""
        known = min(self._seen, len(self._points))
        if not known:
            return np.tile(self._origin, (len(points), 1))
        apart = np.clip(np.nan_to_num(self._points[:known] - points[:, None]), -50, 50)  # (points, known, dimensions)
        squares = np.sum(apart**2, axis=2) + 1e-12
        nearest = squares.min(axis=1, keepdims=True)
        weights = (nearest / squares) ** 2
        weights /= weights.sum(axis=1, keepdims=True)
        centre = weights[:, None] @ apart
        weighted = (apart - centre).mT * weights[:, None]
        ridge = (1e-4 * nearest + 0.1 * nearest**2)[:, None] * np.eye(points.shape[1])
        trend = centre @ np.linalg.solve(weighted @ (apart - centre) + ridge, weighted)
        return np.asarray((weights - trend[:, 0]) @ self._modes[:known])
