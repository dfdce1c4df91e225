"""A formula's named terms: group effects, processes in time, fields and smooths."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from fishmodel.dsl.arguments import as_call, bind, choice, constant, flag, positive, whole, word
from fishmodel.dsl.document import Scalar
from fishmodel.dsl.expressions import Place, checked
from fishmodel.dsl.limits import MAX_GROUP_EFFECTS, MAX_INTERACTION_ORDER
from fishmodel.dsl.parsing import expression_tree
from fishmodel.dsl.problems import SpecProblems
from fishmodel.dsl.spec import PROCESSES, FieldTerm, GroupTerm, Interaction, ProcessTerm, SmoothTerm, Term
from fishmodel.dsl.syntax import Bar, Binary, Call, Column, Expr, label
from fishmodel.errors import InputError, suggest

FIELD_PROCESSES = ("iid", "ar1", "rw")


def default_name(term: Term) -> str:
    match term:
        case GroupTerm():
            return ":".join(map(label, term.by))
        case ProcessTerm():
            return term.kind
        case FieldTerm():
            return f"matern_{label(term.time)}" if term.time else "matern"
        case SmoothTerm():
            return f"s_{label(term.x)}"


def _name(term: Term, bound: dict[str, Expr]) -> str:
    return word(bound["name"]) if "name" in bound else default_name(term)


def _column(expr: Expr, role: str, place: Place = Place.ANYWHERE) -> Expr:
    """Times and groups are labels already, so factor() around one changes nothing."""
    if role in ("time", "group") and isinstance(expr, Call) and expr.function == "factor":
        expr = bind(expr, ("x",))["x"]
    if not isinstance(expr, Column | Call) and (role == "group" or not expr.children):
        fix = "name a column; cross groups as (1 | a) + (1 | b), nest them as a/b" if role == "group" else ""
        raise InputError(f"{expr} cannot be the {role}", fix or "name a column, without quotes", expr.span)
    return checked(expr, place)


def _groupings(expr: Expr) -> list[tuple[Expr, ...]]:
    """`a/b` is a and a:b."""
    if not (isinstance(expr, Binary) and expr.operator in (":", "/")):
        return [(_column(expr, "group"),)]
    outer, inner = _groupings(expr.left), _groupings(expr.right)
    if expr.operator == ":" and len(outer) > 1:
        raise InputError(f"{expr} is not a grouping", "write a:b or a/b/c", expr.span)
    nested = [outer[-1] + by for by in inner]
    if len(set(nested[-1])) < len(nested[-1]):
        raise InputError(f"{expr} names a column twice", "remove one", expr.span)
    if len(nested[-1]) > MAX_INTERACTION_ORDER:
        raise InputError(f"a grouping has at most {MAX_INTERACTION_ORDER} columns", "use fewer", expr.span)
    return nested if expr.operator == ":" else outer + nested


def group_terms(call: Call, expand: Callable[[Expr], tuple[Interaction, ...]]) -> list[Term]:
    bar = call.arguments[0]
    assert isinstance(bar, Bar)
    if len(call.arguments) > 1:
        raise InputError("a group term's options need names", "write sum_to_zero=true or name=...", call.span)
    bound = bind(Call("group", (), call.options), (), ("sum_to_zero", "name"))
    effects, groupings = expand(bar.left), _groupings(bar.by)
    if not effects:
        raise InputError("this group term has no effects", "write (1 | g) or (0 + x | g)", call.span)
    if len(effects) > MAX_GROUP_EFFECTS:
        raise InputError(f"a group term has at most {MAX_GROUP_EFFECTS} effects", "use fewer", call.span)
    if len(groupings) > 1 and ("name" in bound or bar.block):
        raise InputError("a/b is two terms, which cannot share a name or id", "write a and a:b separately", call.span)
    block = word(bar.block) if bar.block else None
    sum_to_zero = "sum_to_zero" in bound and flag(bound["sum_to_zero"], "sum_to_zero")
    terms = [GroupTerm("", effects, by, not bar.double, block, sum_to_zero, span=call.span) for by in groupings]
    return [replace(term, name=_name(term, bound)) for term in terms]


def process_term(call: Call, options: tuple[str, ...] = ("start", "step", "name")) -> ProcessTerm:
    bound = bind(call, ("time",), options)
    time = bound["time"]
    groupings: list[tuple[Expr, ...]] = [()]
    if isinstance(time, Bar):
        usage = f"write {call.function}(time | g) or {call.function}(time | a:b)"
        groupings = _groupings(time.by)
        if time.double or time.block or len(groupings) > 1:
            raise InputError("a process takes one bar and one grouping", usage, time.span)
        time = time.left
        if isinstance(time, Binary) and time.operator == "+" and "0" in map(str, time.children):
            raise InputError("glmmTMB's time + 0 is not needed", usage, time.span)
    term = ProcessTerm(
        "",
        call.function,
        _column(time, "time"),
        groupings[0],
        constant(bound["start"]) if "start" in bound else None,
        positive(bound["step"], "step") if "step" in bound else 1.0,
        span=call.span,
    )
    return replace(term, name=_name(term, bound))


def read_errors(scalar: Scalar) -> ProcessTerm:
    call = as_call(expression_tree(scalar), "process", "ar1(year | country)")
    if call.function not in PROCESSES:
        fix = "write ar1(time | group), rw1(...) or ou(...)"
        raise InputError(f"errors cannot follow {call.function}()", fix, call.span)
    return replace(process_term(call, ("start", "step")), name="errors")


def field_term(call: Call) -> FieldTerm:
    bound = bind(call, ("x", "y"), ("time", "process", "range", "name"))
    x, y = _column(bound["x"], "coordinate"), _column(bound["y"], "coordinate")
    if x == y:
        raise InputError(f"both coordinates are {x}", "name two different columns", call.span)
    term = FieldTerm("", x, y, _column(bound["time"], "time") if "time" in bound else None, span=call.span)
    if process := bound.get("process"):
        if not term.time:
            raise InputError("process= links the fields of different times", "add time=column", process.span)
        term = replace(term, process=choice(word(process), "process", FIELD_PROCESSES, process.span))
    return replace(term, name=_name(term, bound), range=word(bound["range"]) if "range" in bound else None)


def smooth_term(call: Call) -> SmoothTerm:
    if len(call.arguments) > 1:
        fix = "use matern(x, y) for mgcv's s(x, y), and name the basis size: s(x, k=10)"
        raise InputError("s() smooths over one variable", fix, call.arguments[1].span)
    bound = bind(call, ("x",), ("k", "name"))
    term = SmoothTerm("", _column(bound["x"], "covariate", Place.PREDICTOR), span=call.span)
    return replace(term, name=_name(term, bound), k=whole(bound["k"], "k", 4, 100) if "k" in bound else term.k)


NAMED_TERMS: dict[str, Callable[[Call], Term]] = {"s": smooth_term, "matern": field_term}
NAMED_TERMS |= dict.fromkeys(PROCESSES, process_term)


def check_names(terms: tuple[Term, ...]) -> None:
    """Names tell a response's terms apart, and a shared range leads to a field that owns one."""
    problems = SpecProblems()
    firsts: dict[str, Term] = {}
    taken: set[tuple[str, frozenset[Expr]]] = set()
    for term in terms:
        is_first = term.name not in firsts
        first = firsts.setdefault(term.name, term)
        if isinstance(term, GroupTerm) and isinstance(first, GroupTerm) and first.by == term.by:
            effects = {(term.name, frozenset(effect.variables)) for effect in term.effects}
            if effects & taken:
                fix = "keep it in one; (0 + x | g) has no intercept"
                problems.add(f"two group terms by {term.name} share an effect", fix, term.span)
            taken |= effects
        elif not is_first:
            problems.add(f"two terms are named {term.name}", "remove one, or rename it with name=...", term.span)
    fields = [term for term in terms if isinstance(term, FieldTerm)]
    owners = [field.name for field in fields if field.range is None]
    for field in fields:
        if field.range is not None and field.range not in owners:
            cause = f"range={field.range} names no other field of this response that has its own range"
            fix = (
                suggest(field.range, owners) if owners else "remove it; to fix a range, give it the prior fixed(value)"
            )
            with problems.gather():  # which, unlike `add`, stops at the limit
                raise InputError(cause, fix, field.span)
    problems.raise_any()
