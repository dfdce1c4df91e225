"""The Model: a spec bound to a table."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from fishmodel.arrays import Floats, Sparse
from fishmodel.dsl.spec import Name, Spec
from fishmodel.model.blocks import Block, Noise, Placed
from fishmodel.model.design import Design
from fishmodel.model.factors import Covariance, Independent
from fishmodel.model.families import FAMILIES, Family, Given
from fishmodel.model.links import LINKS, Link
from fishmodel.model.observations import Observations
from fishmodel.model.parameters import Parameter, Theta, columns
from fishmodel.model.space import Space
from fishmodel.tables import Table


@dataclass(frozen=True, eq=False)
class Response:
    """A coefficient with a normal or flat prior is a latent value; any other is one of the model's `parameters`."""

    observed: Observations
    design: Design
    coefficients: tuple[Parameter, ...]  # one for each column of the design
    terms: tuple[Placed, ...]
    extras: tuple[Parameter, ...]  # the family's own
    noise: Noise | None  # for a Gaussian response with the identity link

    @property
    def name(self) -> str:
        return self.observed.spec.name

    @property
    def family(self) -> Family:
        return FAMILIES[self.observed.spec.family.name]

    @property
    def link(self) -> Link:
        return LINKS[self.observed.spec.family.link]

    @property
    def serial(self) -> Placed | None:
        """The process that its errors follow, unless they are independent."""
        return self.noise.serial if self.noise else None

    def __len__(self) -> int:
        return len(self.observed.y)

    @cached_property
    def sampled(self) -> tuple[Parameter, ...]:
        return tuple(each for each in self.coefficients if not is_gaussian(each))

    def sampled_columns(self, table: Table) -> Floats:
        wanted = [place for place, each in enumerate(self.coefficients) if not is_gaussian(each)]
        return self.design.matrix(table)[:, wanted].toarray() if wanted else np.zeros((len(table), 0))

    @cached_property
    def sampled_matrix(self) -> Floats:
        return self.sampled_columns(self.observed.table)

    def offset(self, theta: Theta) -> Floats:
        """(draws or 1, rows): the part of the linear predictor that is not latent."""
        offset = self.observed.offset[None]
        return offset + columns(theta, self.sampled) @ self.sampled_matrix.T if self.sampled else offset

    def given(self, theta: Theta, sizes: Floats | None = None) -> Given:
        sizes = self.observed.sizes if sizes is None else sizes
        known = {"sigma" if self.observed.spec.family.se else "trials": sizes}
        return Given(self.link, **known, **{each.kind: theta[each.name][:, None] for each in self.extras})


def is_gaussian(coefficient: Parameter) -> bool:
    return coefficient.prior.distribution in ("normal", "flat")


@dataclass(frozen=True, eq=False)
class Model:
    spec: Spec
    table: Table
    responses: tuple[Response, ...]
    space: Space | None

    @property
    def wholes(self) -> dict[str, tuple[Response, ...]]:
        """Each response as the user wrote it. A delta response has two parts, of which the first has every row."""
        names = dict.fromkeys(each.observed.spec.whole_name for each in self.responses)
        return {name: tuple(each for each in self.responses if each.observed.spec.whole_name == name) for name in names}

    @property
    def terms(self) -> list[Placed]:
        return [term for response in self.responses for term in response.terms]

    @cached_property
    def blocks(self) -> tuple[Block, ...]:
        """Coefficients first. The latent vector is their values, one block after another."""
        found = dict.fromkeys(term.block for term in self.terms)
        return tuple(sorted(found, key=lambda block: block.kind != "coef"))

    @property
    def effect_blocks(self) -> list[Block]:
        """Those after the coefficients."""
        return [block for block in self.blocks if block.kind != "coef"]

    @cached_property
    def slices(self) -> dict[Block, slice]:
        ends = np.cumsum([block.size for block in self.blocks]).tolist()
        return {block: slice(end - block.size, end) for block, end in zip(self.blocks, ends, strict=True)}

    @property
    def size(self) -> int:
        return sum(block.size for block in self.blocks)

    @cached_property
    def coefficients(self) -> tuple[Parameter, ...]:
        """Those at the head of the latent vector."""
        inners = (block.inner for block in self.blocks)
        return tuple(each for inner in inners if isinstance(inner, Independent) for each in inner.coefficients)

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        """Everything that is not latent, fixed values included, in the order of the stages that use them."""
        found: list[Parameter] = []
        for response in self.responses:
            found += response.extras + (response.noise.parameters if response.noise else ())
            found += [each for term in response.terms if term.block.kind != "group" for each in term.block.parameters]
        found += [each for block in self.blocks for each in block.parameters]
        return tuple(dict.fromkeys([*found, *(each for response in self.responses for each in response.sampled)]))

    @property
    def free(self) -> tuple[Parameter, ...]:
        return tuple(parameter for parameter in self.parameters if not parameter.fixed)

    @property
    def gaussian(self) -> bool:
        return all(response.noise for response in self.responses)

    @cached_property
    def matrices(self) -> dict[Response, Sparse]:
        """(rows, latent values) for each response."""
        matrices = {}
        for response in self.responses:
            parts = [sp.csr_array((len(response), 0))]
            for block in self.blocks:
                own = (term.matrix for term in response.terms if term.block is block)
                parts.append(sum(own, sp.csr_array((len(response), block.size))))
            matrices[response] = sp.hstack(parts, format="csr")
        return matrices

    def predictor(self, response: Response, theta: Theta, latent: Floats) -> Floats:
        """(draws, rows)"""
        return np.asarray((self.matrices[response] @ latent.T).T + response.offset(theta))

    def reported(self, theta: Theta, coefficients: Floats) -> dict[Name, Floats]:
        """The draws that users see, by response: coefficients, then the rest, with correlations for partial ones."""
        values = {**theta, **dict(zip((each.name for each in self.coefficients), coefficients.T, strict=True))}
        listed = [each for response in self.responses for each in response.coefficients] + list(self.parameters)
        order = {response.name: place for place, response in enumerate(self.responses)}
        own = {each for response in self.responses for each in response.coefficients + response.extras}
        listed.sort(key=lambda each: (len(order) if each.kind == "cor" else order[each.name[0]], each not in own))
        reported = {each.name: values[each.name] for each in listed if not each.fixed}
        for inner in (block.inner for block in self.blocks):
            if isinstance(inner, Covariance) and inner.size > 2:
                root = inner.correlation_root(theta)
                pairs = (root @ root.mT)[:, *np.tril_indices(inner.size, -1)]
                reported |= {each.name: pair for each, pair in zip(inner.partials, pairs.T, strict=True)}
        return reported


def independent_parts(model: Model) -> list[Model]:
    """Responses that share no block and no parameter have independent posteriors."""
    groups: list[tuple[set[object], set[Response]]] = []
    for response in model.responses:
        owned: set[object] = {each for term in response.terms for each in (term.block, *term.block.parameters)}
        members = {response}
        for group in [group for group in groups if group[0] & owned]:
            groups.remove(group)
            owned, members = owned | group[0], members | group[1]
        groups.append((owned, members))
    parts = [replace(model, responses=tuple(r for r in model.responses if r in members)) for _, members in groups]
    return [part if any(b.kind == "field" for b in part.blocks) else replace(part, space=None) for part in parts]
