"""The algebra of formulas, as in R and lme4: `a*b - 1 + (x | g)` becomes lists of terms."""

from __future__ import annotations

from dataclasses import dataclass, field

from fishmodel.dsl.arguments import bind, whole
from fishmodel.dsl.document import Scalar
from fishmodel.dsl.expressions import Place, checked
from fishmodel.dsl.limits import MAX_EXPANSION_STEPS, MAX_EXPRESSION_NESTING, MAX_FORMULA_TERMS, MAX_INTERACTION_ORDER
from fishmodel.dsl.parsing import formula_tree, too_deep
from fishmodel.dsl.printing import interaction_text, term_text
from fishmodel.dsl.problems import SpecProblems
from fishmodel.dsl.spec import FieldTerm, Formula, GroupTerm, Interaction, ProcessTerm, Term
from fishmodel.dsl.syntax import Binary, Call, Column, Dot, Expr, Number, Text, Unary, columns_of, mapped, walk
from fishmodel.dsl.terms import NAMED_TERMS, group_terms
from fishmodel.errors import InputError, Span, suggest


@dataclass
class _Sum:
    """Products are keyed by their variables' serial numbers, so a:b and b:a are one term."""

    products: dict[frozenset[int], tuple[int, ...]] = field(default_factory=dict)
    offsets: dict[Expr, None] = field(default_factory=dict)
    terms: list[Term] = field(default_factory=list)
    intercept: bool | None = None  # None until a 0 or 1 is written

    def __len__(self) -> int:
        return len(self.products) + len(self.offsets) + len(self.terms)

    def add(self, other: _Sum) -> _Sum:
        for key, product in other.products.items():
            self.products.setdefault(key, product)
        self.offsets |= other.offsets
        self.terms += other.terms
        self.intercept = self.intercept if other.intercept is None else other.intercept
        return self


class FormulaReader:
    """Reads the formulas of one spec, which share one allowance of work."""

    def __init__(self) -> None:
        self.steps = 0

    def read(self, scalar: Scalar, base: Formula | None = None) -> Formula:
        """`.` is the formula that `scalar` replaces or, failing that, `base`."""
        left, right = formula_tree(scalar)
        dots = [node for side in (left, right) for node in walk(side) if isinstance(node, Dot)]
        parent = self.read(scalar.replaces, base) if dots and scalar.replaces else base
        if dots and not parent:
            fix = "write the terms out: . never means all other columns, as it does in R"
            raise InputError("there is no inherited formula for this . to stand for", fix, dots[0].span)
        problems, expansion = SpecProblems(), _Expansion(self, parent)
        with problems.gather():
            left = _left_side(left, parent)
        with problems.gather():
            total = expansion.expand(right)
        problems.raise_any()
        fixed = expansion.interactions(total, scalar.span)
        return Formula(left, fixed, tuple(total.offsets), tuple(total.terms), span=scalar.span)

    def spend(self, steps: int, span: Span | None) -> None:
        self.steps += steps
        if self.steps > MAX_EXPANSION_STEPS:
            cause = f"expanding the formulas takes more than {MAX_EXPANSION_STEPS} steps"
            raise InputError(cause, "use fewer or lower-order interactions", span)


def _left_side(left: Expr, parent: Formula | None) -> Expr:
    def fill(expr: Expr) -> Expr:
        return parent.left if parent and isinstance(expr, Dot) else mapped(expr, fill)

    def depth(expr: Expr) -> int:
        return 1 + max(map(depth, expr.children), default=0)

    if sum(isinstance(node, Dot) for node in walk(left)) > 1:
        raise InputError("a left side can use . only once", "name the column", left.span)
    if depth(filled := fill(left)) > MAX_EXPRESSION_NESTING:
        raise too_deep(left.span)
    if not columns_of(filled):
        raise InputError("the left side names no column", "put an unusual name in back-quotes: `2006`", left.span)
    return checked(filled)


class _Expansion:
    def __init__(self, reader: FormulaReader, parent: Formula | None) -> None:
        self.reader, self.parent = reader, parent
        self.serials: dict[Expr, int] = {}
        self.variables: list[Expr] = []
        self.implied_intercept = True

    def interactions(self, total: _Sum, span: Span | None) -> tuple[Interaction, ...]:
        intercept = self.implied_intercept if total.intercept is None else total.intercept
        products = map(self.interaction, sorted(total.products.values(), key=len))
        return (Interaction((), span=span), *products) if intercept else tuple(products)

    def interaction(self, product: tuple[int, ...]) -> Interaction:
        variables = tuple(self.variables[serial] for serial in product)
        return Interaction(variables, span=variables[0].span)

    def product(self, variables: tuple[Expr, ...]) -> _Sum:
        for variable in variables:
            if variable not in self.serials:
                self.serials[variable] = len(self.variables)
                self.variables.append(variable)
        serials = tuple(self.serials[variable] for variable in variables)
        return _Sum({frozenset(serials): serials})

    def expand(self, expr: Expr) -> _Sum:
        signed = []
        while isinstance(expr, Binary) and expr.operator in ("+", "-"):
            signed.append((expr.operator, expr.right))
            expr = expr.left
        total, problems = _Sum(), SpecProblems()
        for sign, part in [("+", expr), *reversed(signed)]:
            if isinstance(part, Unary) and part.operator == "-" and sign == "+":
                sign, part = "-", part.operand
            with problems.gather():
                if sign == "+":
                    total.add(self.summand(part))
                elif not problems.found:  # otherwise the term to remove may be the one that failed
                    self.remove(total, self.summand(part), part.span)
            if len(total) > MAX_FORMULA_TERMS:
                raise _too_many(part.span)
            if self.reader.steps > MAX_EXPANSION_STEPS:
                break
        problems.raise_any()
        return total

    def summand(self, expr: Expr) -> _Sum:
        match expr:
            case Number(0 | 1):
                return _Sum(intercept=bool(expr.value))
            case Dot() if self.parent:
                return self.inherited(self.parent, expr.span)
            case Binary("+" | "-", _, _):
                return self.expand(expr)
            case Binary(":" | "*" | "/" | "^", _, _):
                return self.crossed(expr)
            case Call("", _):
                return _Sum(terms=group_terms(expr, self.effects))
            case Call("offset", _):
                return _Sum(offsets={checked(bind(expr, ("x",))["x"], Place.PREDICTOR): None})
            case Call(function, _) if function in NAMED_TERMS:
                return _Sum(terms=[NAMED_TERMS[function](expr)])
            case Text(name):
                raise InputError("quoted text is not a term", f"name the column: {Column(name)}", expr.span)
            case Binary() | Unary() | Number():
                fix = "put arithmetic and comparisons inside I(...), and a known effect inside offset(...)"
                raise InputError(f"{expr} is not a term", fix, expr.span)
        return self.product((checked(expr, Place.VARIABLE),))

    def inherited(self, parent: Formula, span: Span | None) -> _Sum:
        self.reader.spend(len(parent.terms), span)
        for expr in (*parent.offsets, *(variable for fixed in parent.fixed for variable in fixed.variables)):
            self.reader.spend(sum(1 for _ in walk(expr)), span)
        total = _Sum(offsets=dict.fromkeys(parent.offsets), terms=list(parent.terms))
        self.implied_intercept = Interaction(()) in parent.fixed
        for fixed in parent.fixed:
            if fixed.variables:
                total.add(self.product(fixed.variables))
        return total

    def effects(self, expr: Expr) -> tuple[Interaction, ...]:
        inner = _Expansion(self.reader, None)
        total = inner.expand(expr)
        if total.offsets or total.terms:
            raise InputError("only covariates can vary by group", "move the other terms outside", expr.span)
        return inner.interactions(total, expr.span)

    def operand(self, expr: Expr) -> _Sum:
        total = self.summand(expr)
        if total.offsets or total.terms:
            fix = "add group terms, smooths, processes, fields and offsets with +"
            raise InputError(f"{expr} cannot be part of an interaction", fix, expr.span)
        if total.intercept is not None:
            raise InputError("0 and 1 cannot be part of an interaction", "put arithmetic inside I(...)", expr.span)
        return total

    def crossed(self, expr: Binary) -> _Sum:
        left = self.operand(expr.left)
        if expr.operator == "^":
            if len(left) < 2:
                raise InputError("in a formula ^ crosses terms; it is not a power", f"write I({expr})", expr.span)
            total = left
            for _ in range(whole(expr.right, "the order", 1, MAX_INTERACTION_ORDER) - 1):
                total = _Sum().add(total).add(self.pairs(total, left, expr.span))
            return total
        right = self.operand(expr.right)
        if expr.operator == "/":  # a/b is a + a:b, and (a + b)/c is a + b + a:b:c
            outer = tuple(dict.fromkeys(serial for product in left.products.values() for serial in product))
            return left.add(self.pairs(_Sum({frozenset(outer): outer}), right, expr.span))
        pairs = self.pairs(left, right, expr.span)
        return pairs if expr.operator == ":" else left.add(right).add(pairs)

    def pairs(self, left: _Sum, right: _Sum, span: Span | None) -> _Sum:
        total = _Sum()
        for first in left.products.values():
            self.reader.spend(len(right), span)
            for second in right.products.values():
                product = tuple(dict.fromkeys(first + second))
                if len(product) > MAX_INTERACTION_ORDER:
                    raise InputError(f"an interaction has at most {MAX_INTERACTION_ORDER} variables", "use fewer", span)
                total.products.setdefault(frozenset(product), product)
            if len(total) > MAX_FORMULA_TERMS:
                raise _too_many(span)
        return total

    def remove(self, total: _Sum, unwanted: _Sum, span: Span | None) -> None:
        def absent(text: str) -> InputError:
            present = [interaction_text(self.interaction(product)) for product in total.products.values()]
            present += [*(f"offset({offset})" for offset in total.offsets), *map(term_text, total.terms)]
            return InputError(f"there is no term {text} to remove", suggest(text, present), span)

        if unwanted.intercept is not None:
            total.intercept = not unwanted.intercept
        for key, product in unwanted.products.items():
            if total.products.pop(key, None) is None:
                raise absent(interaction_text(self.interaction(product)))
        for offset in unwanted.offsets:
            if offset not in total.offsets:
                raise absent(f"offset({offset})")
            del total.offsets[offset]
        for term in unwanted.terms:
            self.reader.spend(len(total.terms), span)
            alike = [other for other in total.terms if other.name == term.name and _core(other) == _core(term)]
            if not alike:
                raise absent(term_text(term))
            total.terms.remove(term if term in alike else alike[0])


def _core(term: Term) -> tuple[object, ...]:
    """A term without its options, which need not be repeated in order to remove it."""
    match term:
        case GroupTerm():
            return {frozenset(effect.variables) for effect in term.effects}, term.by
        case ProcessTerm():
            return term.kind, term.time, term.by
        case FieldTerm():
            return term.x, term.y, term.time
    return (term.x,)


def _too_many(span: Span | None) -> InputError:
    cause = f"this formula expands to more than {MAX_FORMULA_TERMS} terms"
    return InputError(cause, "use fewer or lower-order interactions", span)
