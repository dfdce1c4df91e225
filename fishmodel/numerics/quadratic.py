"""All of a model's Gaussian densities, latent blocks and Gaussian responses alike, as one sparse quadratic form."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from fishmodel.arrays import Floats, Ints, Sparse
from fishmodel.model import Model, Response
from fishmodel.model.blocks import Block, Noise
from fishmodel.model.parameters import Theta, columns
from fishmodel.numerics.coordinates import count
from fishmodel.sparse import Products, Symmetric, compact, indicators, row_pairs

LOG_2PI = float(np.log(2 * np.pi))


@dataclass(frozen=True)
class Entries:
    """Part of a symmetric matrix, linear in some weights: (row, column) gains `value` times weight number `weight`."""

    row: Ints
    column: Ints
    weight: Ints
    value: Floats
    weights: int

    @classmethod
    def sandwich(cls, design: Sparse, first: Ints, second: Ints) -> Entries:
        """D'WD, where weight k is entry (first[k], second[k]) of W, and its mirror image."""
        left, right = design[first], design[second]
        weight, a, b = row_pairs(left, right)
        mirrored = (first != second)[weight]
        kept = np.flatnonzero(mirrored | (left.indices[a] <= right.indices[b]))
        a, b = a[kept], b[kept]
        row, column = left.indices[a], right.indices[b]
        value = left.data[a] * right.data[b] * (1 + mirrored[kept] * (row == column))
        return cls(np.minimum(row, column), np.maximum(row, column), weight[kept], value, len(first))

    @classmethod
    def gram(cls, design: Sparse) -> Entries:
        """D'D times one weight."""
        upper = sp.triu(design.T @ design, format="coo")
        return cls(upper.row, upper.col, np.zeros(upper.nnz, int), upper.data, 1)

    def onto(self, pattern: Symmetric) -> Sparse:
        """(entries of the pattern, weights)"""
        places = pattern.locate(self.row, self.column)
        return compact(sp.csr_array((self.value, (places, self.weight)), (len(pattern), self.weights)))


Source = tuple[Entries, Callable[[Theta], Floats]]


@dataclass(frozen=True)
class Form:
    """log density = constant + linear'u - u'Pu / 2, where u is the latent vector less the origin."""

    precision: Floats  # (draws, entries)
    linear: Floats  # (draws, latent values)
    constant: Floats


def least_squares_origin(model: Model) -> Floats:
    """Latent values that are zero but for a rough fit of the coefficients; squares about it lose fewer digits."""
    origin = np.zeros(model.size)
    for response in model.responses:
        for term in response.terms:
            if term.block.kind == "coef":
                weighted = sp.diags_array(np.full(len(response), 1 / response.observed.scale)) @ term.weights
                prior = term.block.root({})[0] ** 2
                gram = (weighted.T @ weighted).toarray() + np.diag(prior)
                score = weighted.T @ response.observed.working / response.observed.scale + prior * term.block.mean
                norms = np.sqrt(np.diag(gram))
                origin[model.slices[term.block]] = (
                    np.linalg.lstsq(gram / np.outer(norms, norms), score / norms)[0] / norms
                )
    return origin


class Quadratic:
    """The form is -z'Kz / 2 in z = (u, the sampled coefficients, -1); K is linear in weights that depend on theta."""

    def __init__(self, model: Model, others: list[Entries]) -> None:
        """`others` are entries that the pattern must leave room for."""
        self.model, self.origin = model, least_squares_origin(model)
        self._sampled = tuple(each for response in model.responses if response.noise for each in response.sampled)
        self._width = model.size + len(self._sampled) + 1
        sources = [self._prior(block) for block in model.blocks]
        sources += [self._squares(response, response.noise) for response in model.responses if response.noise]
        rows, cols = (
            np.concatenate([getattr(e, side) for e in others + [e for e, _ in sources]]) for side in ("row", "column")
        )
        whole = Symmetric(rows, cols, self._width)
        latent = whole.columns < model.size
        self.pattern = Symmetric(whole.rows[latent], whole.columns[latent], model.size)
        self._summing = sp.hstack([sp.csr_array((len(whole), 0)), *(e.onto(whole) for e, _ in sources)], format="csr")
        self._sources = [(entries.weights, weights) for entries, weights in sources]
        self._tail_rows, self._tail_columns = whole.rows[~latent], whole.columns[~latent] - model.size
        self._tail_sum = indicators(self._tail_rows, self._width).T.tocsr()

    def _prior(self, block: Block) -> Source:
        place = self.model.slices[block]
        if block.kind == "coef":
            root = sp.diags_array(block.root({})[0])
            own = root @ indicators(np.arange(place.start, place.stop), self._width - 1)
            mean = root @ (block.mean - self.origin[place])
            return Entries.gram(sp.hstack([own, mean[:, None]], format="csr")), lambda _: np.ones((1, 1))
        products = Products.of(*block.pattern)
        size = len(products.row)
        entries = Entries(
            products.row + place.start, products.column + place.start, np.arange(size), np.ones(size), size
        )
        return entries, lambda theta: products.values(block.root(theta))

    def _squares(self, response: Response, noise: Noise) -> Source:
        matrix = self.model.matrices[response]
        tail = np.zeros((len(response), len(self._sampled) + 1))
        tail[:, [self._sampled.index(each) for each in response.sampled]] = response.sampled_matrix
        tail[:, -1] = response.observed.y - response.observed.offset - matrix @ self.origin
        design = sp.csr_array(sp.diags_array(1 / noise.se) @ sp.hstack([matrix, sp.csr_array(tail)]))
        if noise.serial is None:
            return Entries.gram(design), lambda theta: self._sigma(response, noise, theta)[:, None] ** -2.0
        block, row = noise.serial.block, np.argsort(noise.serial.key)
        products = Products.of(*block.pattern)
        entries = Entries.sandwich(design, row[products.row], row[products.column])
        return entries, lambda theta: products.values(block.root(theta))

    @staticmethod
    def _sigma(response: Response, noise: Noise, theta: Theta) -> Floats:
        """Beside a latent process, sigma may near 0, where P is singular; below 1e-4 of its sd no data could tell."""
        if noise.sigma is None:
            return np.ones(1)
        processes = (term.block.inner.parameters[0] for term in response.terms if term.block.kind == "process")
        return np.asarray(np.max([theta[noise.sigma.name], *(1e-4 * theta[sd.name] for sd in processes)], axis=0))

    def _log_normaliser(self, theta: Theta) -> Floats:
        log_det = sum((block.log_det(theta) - block.size * LOG_2PI for block in self.model.blocks), np.zeros(1))
        for response in self.model.responses:
            if noise := response.noise:
                log_det = log_det - len(response) * LOG_2PI - 2 * np.log(noise.se).sum()
                if noise.serial:
                    log_det = log_det + noise.serial.block.log_det(theta)
                else:
                    log_det = log_det - 2 * len(response) * np.log(self._sigma(response, noise, theta))
        return log_det / 2

    def at(self, theta: Theta, normalised: bool = True) -> Form:
        draws, size, latent = count(theta), self.model.size, len(self.pattern)
        stacked = [np.broadcast_to(weights(theta).T, (number, draws)) for number, weights in self._sources]
        values = self._summing @ np.concatenate([np.zeros((0, draws)), *stacked])
        tail = np.vstack([*(columns(theta, self._sampled).T if self._sampled else ()), -np.ones(draws)])
        # Row i of `pulls` is the sum over tail columns j >= i of K[i, j] z[j], with the diagonal halved.
        halved = np.where(self._tail_rows == self._tail_columns + size, 0.5, 1.0)[:, None]
        pulls = self._tail_sum @ (values[latent:] * halved * tail[self._tail_columns])
        constant = -np.sum(pulls[size:] * tail, axis=0) + (self._log_normaliser(theta) if normalised else 0)
        return Form(np.ascontiguousarray(values[:latent].T), np.ascontiguousarray(-pulls[:size].T), constant)
