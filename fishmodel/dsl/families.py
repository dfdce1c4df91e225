"""Response families and their links."""

from __future__ import annotations

from fishmodel.dsl import refusals
from fishmodel.dsl.arguments import as_call, bind, word
from fishmodel.dsl.document import Scalar
from fishmodel.dsl.expressions import checked
from fishmodel.dsl.parsing import expression_tree
from fishmodel.dsl.spec import FamilySpec
from fishmodel.dsl.syntax import Call, Text
from fishmodel.errors import InputError

_BINARY = ("logit", "probit", "cloglog")

# The default link comes first. A delta family's link is that of its presence part; its positive part's is log.
LINKS: dict[str, tuple[str, ...]] = {
    "gaussian": ("identity", "log"),
    "student_t": ("identity", "log"),
    "lognormal": ("log",),
    "gamma": ("log",),
    "beta": _BINARY,
    "poisson": ("log",),
    "negative_binomial": ("log",),
    "bernoulli": _BINARY,
    "binomial": _BINARY,
    "tweedie": ("log",),
    "delta_gamma": _BINARY,
    "delta_lognormal": _BINARY,
}
DELTA = "delta_"


def read_family(family: Scalar | None, link: Scalar | None, default: FamilySpec) -> FamilySpec:
    """A response's `family` and `link` keys. Where both give a link, one written in an extending spec wins."""
    call = as_call(expression_tree(family), "family", "poisson or binomial(trials=n)") if family else None
    name = call.function if call else default.name
    if call and name not in LINKS:
        raise refusals.unknown("family", name, LINKS, refusals.FAMILIES, call.span)
    if call and name == "binomial" and not call.arguments and "trials" not in dict(call.options):
        raise InputError("binomial needs its trials", "write binomial(trials=n), or bernoulli for 0 and 1", call.span)
    required = ("trials",) if name == "binomial" else ()
    bound = bind(call or Call(name, ()), required, ("link", "se") if name == "gaussian" else ("link",))
    if link and family and "link" in bound and link.source.depth == family.source.depth:
        raise InputError("the link is given twice", "keep this or the family's link=", link.span)
    if link and not (family and "link" in bound and family.source.depth < link.source.depth):
        bound["link"] = Text(link.text, span=link.span)
    chosen = word(bound["link"]).lower() if "link" in bound else LINKS[name][0] if call else default.link
    if name.startswith(DELTA) and chosen == "log":
        chosen = LINKS[name][0]
    if chosen not in LINKS[name]:
        raise InputError(f"{name} has no {chosen} link", f"use {' or '.join(LINKS[name])}", bound["link"].span)
    columns = {key: checked(bound[key]) for key in ("se", "trials") if key in bound}
    for key, value in columns.items():
        if isinstance(value, Text):
            raise InputError(f"{key} cannot be quoted text", "name a column, without quotes", value.span)
    return FamilySpec(name, chosen, **columns, span=call.span if call else default.span)
