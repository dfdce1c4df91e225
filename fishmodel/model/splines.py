"""Penalised cubic splines, as independent effects."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from fishmodel.arrays import Floats, Sparse
from fishmodel.dsl.spec import SmoothTerm
from fishmodel.dsl.syntax import Expr
from fishmodel.errors import InputError
from fishmodel.model.design import freeze
from fishmodel.tables import Table


@dataclass(frozen=True, eq=False)
class Spline:
    """The curved part of a natural cubic spline, which goes on straight beyond its end knots.

    With independent N(0, sd^2) weights the log prior is proportional to the integral of f''^2, and the curve has
    variance sd^2, no mean and no slope over the fitted rows. Its straight part is an ordinary coefficient.
    """

    x: Expr
    knots: Floats
    heights: Floats  # (knots, knots - 2): each basis function at the knots

    @classmethod
    def learn(cls, term: SmoothTerm, table: Table) -> Spline:
        from scipy.interpolate import CubicSpline

        x = freeze(term.x, table)
        values = table.numbers(x)
        distinct = np.unique(values)
        if len(distinct) < 4:
            cause = f"a smooth needs 4 distinct values, and {term.x} has {len(distinct)}"
            raise InputError(cause, f"use {term.x} or factor({term.x}) instead", term.span)
        knots = np.quantile(distinct, np.linspace(0, 1, min(term.k, len(distinct))))
        unit = (knots - knots[0]) / np.ptp(knots)
        bend, width = CubicSpline(unit, np.eye(len(unit)), bc_type="natural")(unit, 2), np.diff(unit)
        overlap = np.diag(np.r_[width, 0] + np.r_[0, width]) / 3 + (np.diag(width, 1) + np.diag(width, -1)) / 6
        penalties, modes = np.linalg.eigh(bend.T @ overlap @ bend)
        heights = modes[:, 2:] * np.sign(modes[0, 2:]) / np.sqrt(penalties[2:])
        curves = cls(x, knots, heights).at(values)
        intercept, slope = np.polynomial.polynomial.polyfit(values - values.mean(), curves, 1)
        spline = cls(x, knots, heights - intercept - np.outer(knots - values.mean(), slope))
        return cls(x, knots, spline.heights / np.sqrt(np.sum(spline.at(values) ** 2) / len(values)))

    def at(self, values: Floats) -> Floats:
        from scipy.interpolate import CubicSpline

        curve = CubicSpline(self.knots, self.heights, bc_type="natural")
        inside = np.clip(values, self.knots[0], self.knots[-1])
        return np.asarray(curve(inside) + curve(inside, 1) * (values - inside)[:, None])

    def matrix(self, table: Table) -> Sparse:
        return sp.csr_array(self.at(table.numbers(self.x)))
