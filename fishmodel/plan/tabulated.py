"""The marginal density of a model whose fields are tabulated, and the choice of the tables' boxes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from fishmodel.arrays import Floats
from fishmodel.model.parameters import Theta, columns
from fishmodel.numerics.coordinates import Coordinates, LogDensity, count, select
from fishmodel.numerics.importance import Mixture, Sampler, Weighted
from fishmodel.numerics.mode import Normal
from fishmodel.plan.columns import Columns, global_columns
from fishmodel.plan.planner import Collapsed, Stage
from fishmodel.plan.table import FieldTable, Tabulator, position, sigma

EDGE_MASS = 0.002  # the posterior mass allowed near or past each edge of a box


@dataclass(frozen=True)
class Care:
    tolerance: float = 0.1  # on the last terms of a series, summed; the error where the draws are is far smaller
    degree: int = 64  # the highest
    boxes: int = 6  # the most that are tried


THOROUGH = Care()


@dataclass(frozen=True, eq=False)
class Tabulated:
    plan: Collapsed
    columns: Columns
    tables: dict[Stage, FieldTable]

    @cached_property
    def _grams(self) -> dict[Stage, Floats]:
        stages = [(stage, stage.response.noise) for stage in self.plan.stages if stage not in self.tables]
        weighted = {s: sp.diags_array(1 / noise.se) @ self.columns.matrices[s.response] for s, noise in stages if noise}
        return {stage: (matrix.T @ matrix).toarray() for stage, matrix in weighted.items()}

    def _solve(self, theta: Theta) -> tuple[Floats, Floats, Floats]:
        """The log likelihood; and L and w, where the dense values given theta are N(L'^-1 w, (L L')^-1)."""
        plan, draws, size = self.plan, count(theta), self.plan.dense_size
        gram, log_det = np.tile(self.columns.prior_gram, (draws, 1, 1)), np.zeros(draws)
        for stage in plan.stages:
            own_log_det, own = self.tables[stage].at(position(stage, theta)) if stage.term else (0, self._grams[stage])
            gram += own / sigma(stage, theta)[:, None, None] ** 2
            log_det += own_log_det + 2 * len(stage.response) * np.log(sigma(stage, theta))
        for block in plan.dense_effects:
            root, own_columns = np.zeros((draws, block.size, block.size)), np.arange(block.size) + plan.starts[block]
            root[:, *block.pattern] = block.root(theta)
            gram[:, own_columns[:, None], own_columns] += root.mT @ root
            log_det -= block.log_det(theta)
        tail = np.column_stack([*(columns(theta, plan.sampled).T if plan.sampled else ()), -np.ones(draws)])
        pulls = -np.einsum("dij,dj->di", gram[:, :, size:], tail)
        precision = gram[:, :size, :size]
        diagonal = np.sqrt(np.einsum("dii->di", precision))
        scaled = np.nan_to_num(precision / (diagonal[:, :, None] * diagonal[:, None]))
        lower = diagonal[:, :, None] * np.linalg.cholesky(scaled + 1e-12 * np.eye(size))
        whitened = np.linalg.solve(lower, pulls[:, :size, None])[..., 0]
        squares = -np.sum(pulls[:, size:] * tail, axis=1) - np.sum(whitened**2, axis=1)
        log_det += 2 * np.log(np.einsum("dii->di", lower)).sum(axis=1)
        return self.columns.log_constant - (log_det + squares) / 2, lower, whitened

    def _parts(self, theta: Theta) -> list[Theta]:
        batch = max(1, 100_000 // self.plan.width**2)
        return [select(theta, slice(first, first + batch)) for first in range(0, count(theta), batch)]

    def log_likelihood(self, theta: Theta) -> Floats:
        return np.concatenate([self._solve(part)[0] for part in self._parts(theta)])

    @property
    def log_posterior(self) -> LogDensity:
        return Coordinates(self.plan.model.parameters).posterior(self.log_likelihood)

    def draw_coefficients(self, theta: Theta, rng: np.random.Generator) -> Floats:
        drawn = []
        for part in self._parts(theta):
            _, lower, whitened = self._solve(part)
            drawn.append(np.linalg.solve(lower.mT, (whitened + rng.standard_normal(whitened.shape))[..., None])[..., 0])
        dense = self.columns.origin + np.vstack(drawn) @ self.columns.rotation.T
        return np.asarray(dense[:, : len(self.plan.model.coefficients)])

    def crowded(self, stage: Stage, theta: Theta, weights: Floats) -> Floats:
        """(2, 2), like the box: whether too much of the posterior lies at each edge."""
        standard = self.tables[stage].standard(position(stage, theta))
        return np.array([weights @ (side * standard > 0.95) for side in (-1, 1)]) > EDGE_MASS


def _pilot_sample(log_density: LogDensity, mode: Normal) -> Weighted:
    return Sampler(log_density, Mixture.around(mode), np.random.default_rng(0)).run(1024, 2000, 8192)


def tabulate(
    plan: Collapsed,
    mode: Normal,
    strictness: float = 1.0,
    sampler: Callable[[LogDensity, Normal], Weighted] = _pilot_sample,
    care: Care = THOROUGH,
) -> tuple[Tabulated, Weighted]:
    """Tables over boxes that hold the posterior, and a weighted sample of it. A crowded edge is moved outward."""
    coordinates, shared = Coordinates(plan.model.parameters), global_columns(plan)
    near = coordinates.constrain(mode.scatter(np.random.default_rng(0), 400))[0]
    tabulators, boxes = {}, {}
    for stage in plan.tables:
        tabulators[stage], where = Tabulator(stage, shared.matrices[stage.response]), position(stage, near)
        # A long range with a large sd is hard to rule out, so both have a long upper tail.
        reach = np.minimum(np.maximum(where.std(axis=0), 1e-3) * [[-5], [7]] * strictness, 4)
        boxes[stage] = where.mean(axis=0) + np.maximum(reach, -4)
    tolerance = care.tolerance / strictness**4
    for _ in range(care.boxes):
        tables = {s: tabulators[s].tabulate(boxes[s], len(s.response), tolerance, care.degree) for s in plan.tables}
        found = Tabulated(plan, shared, tables)
        sample = sampler(found.log_posterior, mode)
        theta = coordinates.constrain(sample.points)[0]
        crowded = {stage: found.crowded(stage, theta, sample.weights) for stage in plan.tables}
        if not np.any(list(crowded.values())):
            break
        boxes = {s: box + crowded[s] * [[-0.5], [0.5]] * np.diff(box, axis=0) for s, box in boxes.items()}
    return found, sample
