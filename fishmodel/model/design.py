"""Design matrices that keep what they learned from the fitted rows: levels, centres, scales and polynomials."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import reduce
from itertools import product

import numpy as np
import scipy.sparse as sp

from fishmodel.arrays import Bools, Floats, Sparse
from fishmodel.dsl.spec import Interaction
from fishmodel.dsl.syntax import Binary, Call, Expr, Number, Text, label, mapped
from fishmodel.errors import InputError, listing, suggest
from fishmodel.sparse import indicators, row_kron
from fishmodel.tables import Table

MAX_COLUMNS = 2_000
MAX_CELLS = 200_000_000
UNRESOLVED, DEPENDENT = 1e-12, 1e-9  # an eigenvalue of the scaled products, and a singular value of the columns


def freeze(expr: Expr, table: Table) -> Expr:
    """The expression with each scale() and center() replaced by the arithmetic that it means on these rows."""
    match expr:
        case Call("scale" | "center", (inner,)):
            inner = freeze(inner, table)
            values = table.numbers(inner)
            centred = Binary("-", inner, Number(float(values.mean())), span=expr.span)
            if expr.function == "center":
                return centred
            if np.ptp(values) == 0:
                raise InputError(f"{expr} cannot be scaled: it is the same in every row", "remove it", expr.span)
            return Binary("/", centred, Number(float(values.std(ddof=1))), span=expr.span)
    return mapped(expr, lambda each: freeze(each, table))


@dataclass(frozen=True)
class Numeric:
    names: tuple[str, ...]
    expr: Expr

    def matrix(self, table: Table) -> Sparse:
        return sp.csr_array(table.numbers(self.expr)[:, None])


@dataclass(frozen=True, eq=False)
class Polynomial:
    """Polynomials that are orthonormal over the fitted rows, as R's poly()."""

    names: tuple[str, ...]
    expr: Expr  # standardised
    rotation: Floats

    def matrix(self, table: Table) -> Sparse:
        return sp.csr_array(np.vander(table.numbers(self.expr), len(self.rotation), increasing=True) @ self.rotation)


@dataclass(frozen=True)
class Factor:
    """`levels` begin with the reference, which has no column when `contrasted`."""

    expr: Expr
    label: str
    levels: tuple[str, ...]
    contrasted: bool = False

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(f"{self.label}[{level}]" for level in self.levels[self.contrasted :])

    def matrix(self, table: Table) -> Sparse:
        codes, levels = table.codes(self.expr)
        known = {level: place for place, level in enumerate(self.levels)}
        places = np.array([known.get(level, -1) for level in levels], int)[codes]
        if (unseen := places < 0).any():
            strangers = [level for level in levels if level not in known]
            cause = f"{self.label} has levels that the fitted rows lack: {listing(strangers)} ({table.where(unseen)})"
            numbered = "drop those rows, or model it as a number, as with rw1(), which fills gaps and forecasts"
            fix = numbered if strangers[0].isdecimal() else suggest(strangers[0], self.levels)
            raise InputError(cause, fix, self.expr.span)
        return indicators(places, len(self.levels))[:, int(self.contrasted) :]


Variable = Numeric | Polynomial | Factor


def _factor(expr: Expr, table: Table, reference: Expr | None = None) -> Factor:
    levels = table.codes(frozen := freeze(expr, table))[1]
    if reference is not None:
        first = reference.value if isinstance(reference, Text) else label(reference)
        if first not in levels:
            raise InputError(f"{label(expr)} has no level {first}", suggest(first, levels), reference.span)
        levels = (first, *(level for level in levels if level != first))
    return Factor(frozen, label(expr), levels)


def _variable(expr: Expr, table: Table) -> Variable:
    match expr:
        case Call("factor", (inner,)):
            return _factor(inner, table, dict(expr.options).get("ref"))
        case Call("poly", (inner, Number(value))):
            degree = int(value)
            standard = freeze(Call("scale", (inner,), span=expr.span), table)
            values = table.numbers(standard)
            if len(np.unique(values)) <= degree:
                raise InputError(f"{expr} needs more than {degree} distinct values", "lower the degree", expr.span)
            upper = np.linalg.qr(np.vander(values, degree + 1, increasing=True), mode="r")
            rotation = np.linalg.inv(upper * np.sign(np.diag(upper))[:, None])[:, 1:]
            return Polynomial(tuple(f"{expr}[{power + 1}]" for power in range(degree)), standard, rotation)
    frozen = freeze(expr, table)
    return _factor(expr, table) if table.is_text(frozen) else Numeric((label(expr),), frozen)


def own_spreads(matrix: Sparse) -> tuple[Floats, Bools]:
    """The root mean square of the part of each column that the others do not explain; beside an intercept, its sd.

    Also which columns are blurred: dependent on others to within the digits of their products, but not exactly.
    """
    gram = (matrix.T @ matrix).toarray()
    norms = np.sqrt(np.where(np.diag(gram) > 0, np.diag(gram), matrix.shape[0]))
    values, vectors = np.linalg.eigh(gram / np.outer(norms, norms))
    null = values < UNRESOLVED
    inflation = np.maximum(vectors[:, ~null] ** 2 @ (1 / values[~null]), 1)
    probe = vectors[:, null] @ np.cos(np.arange(null.sum()))  # any mix of them: it is exact only if each is
    blurred = (np.abs(probe) > 1e-3) & (np.linalg.norm(matrix @ (probe / norms)) > DEPENDENT)
    return norms / np.sqrt(matrix.shape[0] * inflation), blurred


@dataclass(frozen=True)
class Design:
    """The columns of some interactions, placed by `selection` (columns, width) where that is given."""

    products: tuple[tuple[Variable, ...], ...] = ((),)
    selection: Sparse | None = None

    @classmethod
    def learn(cls, interactions: tuple[Interaction, ...], table: Table) -> Design:
        """A factor drops its reference where the rest of its interaction is in the model already, as in R."""
        products: list[tuple[Variable, ...]] = []
        spanned: list[frozenset[Expr]] = []
        for interaction in interactions:
            whole = frozenset(interaction.variables)
            variables = []
            for expr in interaction.variables:
                variable = _variable(expr, table)
                if isinstance(variable, Factor):
                    variable = replace(variable, contrasted=whole - {expr} in spanned)
                    spanned.append(whole - {expr})  # if it was not, all the levels together now span it
                    if not variable.names:
                        cause = f"{variable.label} has only one level, {variable.levels[0]}, in the fitted rows"
                        raise InputError(cause, "remove it from the formula", expr.span)
                variables.append(variable)
            spanned.append(whole)
            products.append(tuple(variables))
            width = sum(math.prod(len(variable.names) for variable in each) for each in products)
            if width > MAX_COLUMNS or width * len(table) > MAX_CELLS:
                raise InputError(
                    f"the design matrix would have {width:,} columns on {len(table):,} rows; "
                    f"the limits are {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells",
                    "give a factor with many levels a group effect instead, as in (1 | vessel)",
                    interaction.span,
                )
        return cls(tuple(products))

    @property
    def names(self) -> tuple[str, ...]:
        combinations = (parts for each in self.products for parts in product(*(variable.names for variable in each)))
        return tuple(":".join(parts) or "Intercept" for parts in combinations)

    def referenced(self, table: Table) -> Design:
        """Each factor's reference becomes the first of its levels that these rows have."""

        def moved(variable: Variable) -> Variable:
            if not (isinstance(variable, Factor) and variable.contrasted):
                return variable
            present = set(table.codes(variable.expr)[1])
            first = next(level for level in variable.levels if level in present)
            return replace(variable, levels=tuple(dict.fromkeys((first, *variable.levels))))

        return replace(self, products=tuple(tuple(map(moved, each)) for each in self.products))

    def placed(self, places: list[int], width: int) -> Design:
        """Column j goes to places[j], or nowhere if that is -1."""
        return replace(self, selection=indicators(np.array(places, int) % (width + 1), width + 1)[:, :width])

    def matrix(self, table: Table) -> Sparse:
        ones = sp.csr_array(np.ones((len(table), 1)))
        parts = [reduce(row_kron, (variable.matrix(table) for variable in each), ones) for each in self.products]
        matrix = sp.hstack([ones[:, :0], *parts], format="csr")
        return matrix if self.selection is None else sp.csr_array(matrix @ self.selection)

    def dependent_columns(self, table: Table, among: list[int]) -> list[str]:
        """The columns that are linear combinations of those before them."""
        matrix = self.matrix(table)[:, among]
        gram = (matrix.T @ matrix).toarray()
        norms = np.sqrt(np.where(np.diag(gram) > 0, np.diag(gram), 1.0))
        pivots = np.diag(np.linalg.cholesky(gram / np.outer(norms, norms) + 1e-13 * np.eye(len(among)))) ** 2
        return [self.names[place] for place, pivot in zip(among, pivots, strict=True) if pivot < 1e-9]
