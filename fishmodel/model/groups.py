"""Group effects: sorting them into jointly normal blocks, which may span responses."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fishmodel.arrays import Floats
from fishmodel.dsl.spec import CorrelationSpec, GroupTerm, Name
from fishmodel.dsl.syntax import dotted
from fishmodel.errors import InputError, Span, listing, suggest
from fishmodel.model.blocks import MAX_LATENT_VALUES, Block, Loading, Placed, group_codes
from fishmodel.model.design import Design, own_spreads
from fishmodel.model.factors import Covariance
from fishmodel.model.keys import Levels
from fishmodel.model.observations import Observations
from fishmodel.model.parameters import CORRELATION, POSITIVE, Parameter, Prior
from fishmodel.model.priors import PriorBook, default

MAX_BLOCK_EFFECTS = 20
MAX_TERM_EFFECTS = 50


@dataclass(frozen=True, eq=False)
class Effects:
    """One group term of one response."""

    observed: Observations
    term: GroupTerm
    design: Design

    @cached_property
    def spreads(self) -> Floats:
        return own_spreads(self.observed.learn(self.design.matrix))[0]

    @property
    def names(self) -> list[tuple[str, str, str]]:
        return [(self.observed.spec.name, self.term.name, name) for name in self.design.names]


Member = tuple[Effects, int]


@dataclass(frozen=True)
class _Set:
    name: Name
    members: list[Member]
    span: Span | None
    named: bool = False


def _declared(terms: list[Effects], correlations: tuple[CorrelationSpec, ...]) -> list[_Set]:
    known: dict[Name, Member] = {name: (each, i) for each in terms for i, name in enumerate(each.names)}
    sets: dict[str, _Set] = {}
    for block in correlations:
        for member in block.members:
            if member.parts not in known:
                name = dotted(member.parts)
                raise InputError(f"there is no group effect {name}", suggest(name, map(dotted, known)), member.span)
        sets[block.name] = _Set((block.name,), [known[member.parts] for member in block.members], block.span, True)
    for each in terms:
        if named := each.term.block:
            shorthand = sets.setdefault(named, _Set((named,), [], each.term.span, True))
            shorthand.members.extend((each, i) for i in range(len(each.names)))
    return list(sets.values())


def _partition(terms: list[Effects], correlations: tuple[CorrelationSpec, ...]) -> list[_Set]:
    sets = _declared(terms, correlations)
    homes: dict[Member, _Set] = {}
    for found in sets:
        first = found.members[0][0].term
        for each, i in found.members:
            if (each, i) in homes:
                cause = f"{dotted(each.names[i])} is in both {homes[each, i].name[0]} and {found.name[0]}"
                raise InputError(cause, "an effect belongs to one block: merge the two", found.span)
            if (each.term.by, each.term.sum_to_zero) != (first.by, first.sum_to_zero):
                cause = f"the effects in {found.name[0]} differ in their grouping or in sum_to_zero"
                raise InputError(cause, "correlate only effects of the same groups", found.span)
            homes[each, i] = found
    for each in terms:
        members = [(each, i) for i in range(len(each.names))]
        taken = [homes[member] for member in members if member in homes]
        if each.term.correlated and taken and (len(taken) < len(members) or any(s is not taken[0] for s in taken)):
            cause = f"{taken[0].name[0]} takes only some of the correlated effects {listing(map(dotted, each.names))}"
            raise InputError(cause, "list them all in that block, or write the term with ||", taken[0].span)
        if each.term.correlated and not taken and len(members) > 1:
            name: Name = each.names[0][:2]
            if any(found.name == name for found in sets):
                name = each.names[0]
            sets.append(_Set(name, members, each.term.span))
        else:
            sets += [_Set(each.names[i], [(each, i)], each.term.span) for _, i in members if (each, i) not in homes]
    return sets


def _partials(found: _Set, book: PriorBook) -> tuple[Parameter, ...]:
    """Under LKJ(eta), the partial correlations of column j are independent, each LKJ(eta + (size - 2 - j) / 2)."""
    size = len(found.members)
    if size < 2:
        return ()
    whole = book.parameter(("cor", *found.name), "cor", CORRELATION, default("lkj", 2), 0.0)
    if size == 2:
        return (whole,)
    if whole.prior.distribution != "lkj":
        cause = f"{whole} is a {size} x {size} correlation matrix, so its prior cannot be {whole.prior}"
        raise InputError(cause, f"add the prior {whole}: lkj(1), which is uniform over such matrices", found.span)
    labels = [dotted(each.names[i]) if found.named else each.names[i][2] for each, i in found.members]
    eta = whole.prior.arguments[0]
    return tuple(
        replace(
            whole,
            name=(*whole.name[:-1], f"{whole.name[-1]}[{labels[j]},{labels[i]}]"),
            prior=Prior("lkj", (eta + (size - 2 - j) / 2,), default=whole.prior.default, written=str(whole.prior)),
        )
        for i, j in zip(*np.tril_indices(size, -1), strict=True)
    )


def _sd(member: Member, book: PriorBook) -> Parameter:
    each, i = member
    response, term, effect = each.names[i]
    scale = each.observed.scale / float(each.spreads[i])
    return book.parameter((response, "sd", term, effect), "sd", POSITIVE, default("student_t", 3, 0, scale), scale / 3)


def group_terms(
    terms: list[Effects], correlations: tuple[CorrelationSpec, ...], book: PriorBook
) -> list[tuple[Observations, Placed]]:
    keys = {each: group_codes(each.observed.table, each.term.by)[1] for each in terms}
    for each in terms:
        if (size := len(each.design.names)) > MAX_TERM_EFFECTS or size * len(keys[each]) > MAX_LATENT_VALUES:
            raise InputError(
                f"{each.term.name} has {size:,} effects in each of {len(keys[each]):,} groups; "
                f"the limits are {MAX_TERM_EFFECTS} effects and {MAX_LATENT_VALUES:,} values",
                "for a factor with many levels, write an interaction such as (1 | g:f)",
                each.term.span,
            )
    placed = []
    for found in _partition(terms, correlations):
        owners = list(dict.fromkeys(each for each, _ in found.members))
        if (size := len(found.members)) > MAX_BLOCK_EFFECTS:
            cause = f"{dotted(found.name)} correlates {size} effects, and the limit is {MAX_BLOCK_EFFECTS}"
            raise InputError(cause, "write the term with ||, or as an interaction such as (1 | g:f)", found.span)
        levels = Levels(tuple(dict.fromkeys(key for each in owners for key in keys[each])), owners[0].term.sum_to_zero)
        if not levels.size:
            cause = f"{owners[0].term.name} has one level, so its effects cannot sum to zero"
            raise InputError(cause, "remove the term", found.span)
        inner = Covariance(tuple(_sd(member, book) for member in found.members), _partials(found, book))
        block = Block(found.name, "group", levels, inner, tuple(each.names[i] for each, i in found.members))
        for each in owners:
            places = [
                found.members.index((each, i)) if (each, i) in found.members else -1 for i in range(len(each.names))
            ]
            loading = Loading(
                each.observed.spec.name,
                each.term.name,
                block,
                each.design.placed(places, size),
                each.term.by,
                columns=tuple(p for p in places if p >= 0),
            )
            placed.append((each.observed, Placed.on(loading, each.observed.table)))
    return placed
