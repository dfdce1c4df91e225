"""The linear predictor at any rows."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import scipy.sparse as sp

from fishmodel.arrays import Floats, Ints, Sparse
from fishmodel.backends.draws import Draws
from fishmodel.dsl.spec import SmoothTerm
from fishmodel.dsl.syntax import Call, Column, Expr, columns_of, label
from fishmodel.errors import InputError, listing
from fishmodel.model import Model, Response
from fishmodel.model.blocks import Block, Loading
from fishmodel.model.design import Design
from fishmodel.model.keys import Key
from fishmodel.model.parameters import Theta
from fishmodel.model.space import Interpolation, coordinates
from fishmodel.numerics.coordinates import count, select
from fishmodel.results.prediction.fresh import Extension
from fishmodel.sparse import indicators, row_kron
from fishmodel.tables import Table
from fishmodel.tables.faults import spelling_error
from fishmodel.tables.spelling import folded


@dataclass(frozen=True, eq=False)
class Sample:
    """Joint draws of all that a model has, and the seed of what they lack."""

    model: Model
    theta: Theta
    coefficients: Floats  # (draws, the head of the latent vector)
    effects: Floats  # (draws, the rest)
    seed: int
    _extensions: dict[Block, Extension] = field(default_factory=dict)

    @classmethod
    def of(cls, model: Model, draws: Draws, seed: int, most: int | None = None) -> Sample:
        chosen = draws.spaced(most) if most and most < len(draws.kept) else slice(None)
        places = draws.kept[chosen]
        return cls(model, select(draws.theta, places), draws.coefficients[places], draws.effects[chosen], seed)

    def __len__(self) -> int:
        return count(self.theta)

    def values(self, block: Block) -> Floats:
        place, head = self.model.slices[block], self.coefficients.shape[1]
        return self.effects[:, place.start - head : place.stop - head]

    def fixed_effects(self, response: Response) -> Floats:
        """(draws, the columns of its design)"""
        latent = dict(zip((each.name for each in self.model.coefficients), self.coefficients.T, strict=True))
        found = [(latent if each.name in latent else self.theta)[each.name] for each in response.coefficients]
        return np.reshape(found, (len(found), len(self))).T

    def extension(self, block: Block) -> Extension:
        return self._extensions.setdefault(block, Extension(block, self.theta, self.values(block), self.seed))


def require(table: Table, expr: Expr, purpose: str, term: str = "") -> None:
    """Says what a missing column is for, and how to do without it."""
    if not table.has(expr):
        fix = "add it, or give every row one value with --set COLUMN=VALUE"
        fix += f", or leave the term out with --exclude {term}" if term else ""
        absent = listing(column for column in map(Column, sorted(columns_of(expr))) if not table.has(column))
        raise InputError(f"{table.source} lacks the column {absent}, needed for {purpose}", fix, expr.span)


def _variable_name(expr: Expr) -> str:
    return label(expr.arguments[0] if isinstance(expr, Call) and expr.function == "factor" else expr)


def fixed_names(response: Response) -> list[str]:
    """The name of each product in the design. The straight part of a smooth goes by the smooth's."""
    formula = response.observed.spec.formula
    written = dict.fromkeys(each.variables for each in formula.fixed)
    straight = {(term.x,): term.name for term in formula.terms if isinstance(term, SmoothTerm)}
    names = [":".join(map(_variable_name, variables)) for variables in written]
    return names + [name for variables, name in straight.items() if variables not in written]


def _fixed_matrix(response: Response, table: Table, exclude: Collection[str]) -> Sparse:
    """An excluded term is held at its average over the fitted rows, since zero may be far from any of them."""
    parts = [sp.csr_array((len(table), 0))]
    for variables, name in zip(response.design.products, fixed_names(response), strict=True):
        design = Design((variables,))
        if name in exclude:
            average = sp.csr_array(design.matrix(response.observed.table).mean(axis=0)[None])
            parts.append(average[np.zeros(len(table), int)])
        else:
            parts.append(design.matrix(table))
    return sp.hstack(parts, format="csr")


def locate(loading: Loading, table: Table) -> tuple[Ints, tuple[Key, ...]]:
    """As the loading's own, but a misspelt group does not pass for a new one."""
    for expr in (*loading.by, *([loading.time] if loading.time else [])):
        require(table, expr, f"the term {loading.term}", loading.term)
    places, new = loading.locate(table)
    keys = loading.block.outer.keys
    for part, expr in enumerate(loading.by if new else ()):
        labels = {key.group[part] for key in keys}
        alike = {folded(each): each for each in labels}
        for place, key in enumerate(new, len(keys)):
            if (own := key.group[part]) not in labels and folded(own) in alike:
                raise spelling_error(expr, {own: table.where(places == place), alike[folded(own)]: "the fit"})
    return places, new


def _weights(loading: Loading, table: Table) -> Sparse:
    """A site is looked up in the mesh once, at however many times it is wanted."""
    if not isinstance(basis := loading.basis, Interpolation):
        return basis.matrix(table)
    for axis in basis.term.x, basis.term.y:
        require(table, axis, f"the term {loading.term}", loading.term)
    sites, _ = pd.factorize(coordinates(basis.term, table).view(complex)[:, 0])
    return basis.matrix(table.take(np.unique(sites, return_index=True)[1]))[sites]


@dataclass(frozen=True, eq=False)
class Unseen:
    """A term's rows under keys that the fit lacks."""

    loading: Loading
    extension: Extension
    keys: tuple[Key, ...]
    places: Ints  # of each row among those keys; negative under a fitted key
    weights: Sparse

    def add(self, eta: Floats, rows: Ints) -> None:
        if len(own := np.flatnonzero(self.places[rows] >= 0)):
            wanted, codes = np.unique(self.places[rows[own]], return_inverse=True)
            values = [self.extension.at(self.keys[place]) for place in wanted]
            matrix = row_kron(indicators(codes, len(wanted)), self.weights[rows[own]]).astype(eta.dtype)
            eta[own] += matrix @ (np.vstack(values) if len(values) > 1 else values[0])


class Predictor:
    """One sparse product gives every draw. Values enter as deviations from their means, so float32 loses nothing."""

    def __init__(
        self, sample: Sample, response: Response, table: Table, exclude: Collection[str] = (), dtype: type = np.float64
    ) -> None:
        for offset in response.observed.spec.formula.offsets:
            require(table, offset, "the offset")
        parts = [(_fixed_matrix(response, table, exclude), sample.fixed_effects(response))]
        self.unseen: list[Unseen] = []
        for loading in (term.loading for term in response.terms):
            if (block := loading.block).kind != "coef" and loading.term not in exclude:
                (places, new), weights = locate(loading, table), _weights(loading, table)
                known = len(block.outer.keys)
                outer = indicators(places, known + len(new))[:, :known] @ block.outer.contrasts
                parts.append((row_kron(outer, weights), sample.values(block)))
                if new:
                    self.unseen.append(Unseen(loading, sample.extension(block), new, places - known, weights))
        centre, matrices, deviations = response.observed.offset_on(table), [], []
        for matrix, values in parts:
            used = np.flatnonzero(np.bincount(matrix.indices, minlength=matrix.shape[1]))
            matrices.append(matrix[:, used].sorted_indices())
            chosen = np.ascontiguousarray(values[:, used].T)
            mean = chosen.mean(axis=1, dtype=float).astype(chosen.dtype)
            chosen -= mean[:, None]
            centre = centre + matrices[-1] @ mean
            deviations.append(chosen)
        self._matrix = sp.hstack([*matrices, sp.csr_array(centre[:, None])], format="csr", dtype=dtype)
        self._values: Floats = np.vstack([*deviations, np.ones((1, len(sample)))], dtype=dtype)

    def at(self, rows: Ints) -> Floats:
        eta: Floats = self._matrix[rows] @ self._values
        for term in self.unseen:
            term.add(eta, rows)
        return eta
