"""Prior distributions and the dotted names that they are set on."""

from __future__ import annotations

from fishmodel.dsl import refusals
from fishmodel.dsl.arguments import as_call, bind, constant, positive
from fishmodel.dsl.document import Scalar
from fishmodel.dsl.parsing import expression_tree
from fishmodel.dsl.quoting import undotted
from fishmodel.dsl.spec import PriorSpec, Reference
from fishmodel.dsl.syntax import Call
from fishmodel.errors import InputError

DISTRIBUTIONS: dict[str, tuple[str, ...]] = {
    "normal": ("mean", "sd"),
    "student_t": ("df", "mean", "sd"),
    "cauchy": ("mean", "sd"),
    "uniform": ("lo", "hi"),
    "exponential": ("rate",),
    "gamma": ("shape", "rate"),
    "inv_gamma": ("shape", "scale"),
    "lognormal": ("meanlog", "sdlog"),
    "beta": ("a", "b"),
    "lkj": ("eta",),
    "flat": (),
    "fixed": ("value",),
}
_SIGNED = ("mean", "meanlog", "lo", "hi", "value")
_SCALES = ("precision", "variance")


def read_reference(scalar: Scalar) -> Reference:
    if (parts := undotted(scalar.text.strip())) is None:
        fix = "join the parts with dots, as in catch.coef.depth; back-quote a part that has a dot or a space"
        raise InputError(f"{scalar.text} is not a parameter name", fix, scalar.span)
    return Reference(parts, span=scalar.span)


def read_prior(key: Scalar, value: Scalar) -> PriorSpec:
    call, scale = as_call(expression_tree(value), "prior", "normal(0, 10), or fixed(1) for a constant"), "sd"
    if call.function in _SCALES:
        scale = call.function
        call = as_call(bind(call, ("prior",))["prior"], "prior", f"{scale}(gamma(1, 0.01))")
        if call.function in (*_SCALES, "pc", "lkj"):
            raise InputError(f"{scale}() cannot wrap {call.function}()", f"remove {scale}()", call.span)
    distribution, arguments = _penalised_complexity(call) if call.function == "pc" else _distribution(call)
    if scale != "sd" and distribution in ("fixed", "uniform") and arguments[-1] <= 0:
        raise InputError(f"a {scale} must be positive", "use a number above 0", call.span)
    return PriorSpec(read_reference(key), distribution, arguments, scale, value.source.depth > 0, span=value.span)


def _distribution(call: Call) -> tuple[str, tuple[float, ...]]:
    if call.function not in DISTRIBUTIONS:
        raise refusals.unknown("prior", call.function, [*DISTRIBUTIONS, "pc", *_SCALES], refusals.PRIORS, call.span)
    names = DISTRIBUTIONS[call.function]
    bound = bind(call, names)
    arguments = tuple(constant(bound[name]) if name in _SIGNED else positive(bound[name], name) for name in names)
    if call.function == "uniform" and arguments[0] >= arguments[1]:
        raise InputError("uniform's lower bound is not below its upper bound", "write uniform(lo, hi)", call.span)
    return call.function, arguments


def _penalised_complexity(call: Call) -> tuple[str, tuple[float, ...]]:
    bound = {} if call.arguments else bind(call, (), ("above", "below", "prob"))
    if "prob" not in bound or len(bound) != 2:
        fix = "write pc(above=10, prob=0.01) for an sd, or pc(below=30, prob=0.2) for a range"
        raise InputError("pc() needs prob= and one of above= and below=", fix, call.span)
    if not 0 < (probability := constant(bound["prob"])) < 1:
        raise InputError(f"prob cannot be {bound['prob']}", "use a number between 0 and 1", bound["prob"].span)
    side = "above" if "above" in bound else "below"
    return f"pc_{side}", (positive(bound[side], side), probability)
