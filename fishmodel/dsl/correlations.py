"""What can be known of correlation blocks without data."""

from __future__ import annotations

from fishmodel.dsl.problems import SpecProblems
from fishmodel.dsl.quoting import dotted
from fishmodel.dsl.spec import CorrelationSpec, GroupTerm, Name, Reference, ResponseSpec
from fishmodel.dsl.syntax import Expr
from fishmodel.errors import InputError, Span, suggest

Groups = dict[str, dict[str, GroupTerm]]  # response -> term name -> term


def check_correlations(blocks: tuple[CorrelationSpec, ...], responses: tuple[ResponseSpec, ...]) -> None:
    terms = {r.name: [term for term in r.formula.terms if isinstance(term, GroupTerm)] for r in responses}
    groups = {response: {term.name: term for term in found} for response, found in terms.items()}
    problems = SpecProblems()
    groupings: dict[str, tuple[Expr, ...]] = {}

    def join(block: str, term: GroupTerm, span: Span | None) -> None:
        if (first := groupings.setdefault(block, term.by)) != term.by:
            names = [":".join(map(str, by)) for by in (first, term.by)]
            problems.add(f"the block {block} mixes groups by {names[0]} and by {names[1]}", "keep to one", span)

    for term in (term for found in terms.values() for term in found):
        if term.block:
            join(term.block, term, term.span)
    owners: dict[Name, str] = {}
    for block in blocks:
        if block.name in groupings:
            problems.add(f"{block.name} is also the id of a |{block.name}| term", "rename one", block.span)
            continue
        if len(block.members) < 2:
            fix = "list two or more effects: [a.g.Intercept, b.g.Intercept]"
            problems.add(f"the block {block.name} has nothing to correlate", fix, block.span)
        for member in block.members:
            with problems.gather():
                join(block.name, _term_of(member, groups), member.span)
            if member.parts in owners:
                cause = f"{dotted(member.parts)} is already in the block {owners[member.parts]}"
                problems.add(cause, "an effect belongs to one block; list it once", member.span)
            owners.setdefault(member.parts, block.name)
    problems.raise_any()


def _term_of(member: Reference, groups: Groups) -> GroupTerm:
    if len(member.parts) != 3:
        fix = "write response.group.effect, as in artisanal.country.Intercept"
        raise InputError(f"{dotted(member.parts)} is not a group effect", fix, member.span)
    response, group, _ = member.parts
    if response not in groups:
        raise InputError(f"there is no response {response}", suggest(response, groups), member.span)
    if group not in groups[response]:
        fix = suggest(group, groups[response]) if groups[response] else f"add (1 | {group}) to its formula"
        raise InputError(f"{response} has no group term {group}", fix, member.span)
    return groups[response][group]
