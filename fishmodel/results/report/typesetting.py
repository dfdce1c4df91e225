"""A model's equations in MathML."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from markupsafe import Markup

from fishmodel.dsl.spec import Name, SmoothTerm
from fishmodel.dsl.syntax import label, number_text
from fishmodel.model import Model, Response
from fishmodel.model.blocks import Block, Loading
from fishmodel.model.describe import Summand, predictor_terms
from fishmodel.model.factors import Covariance, Spde
from fishmodel.model.keys import Chain
from fishmodel.model.space import Interpolation
from fishmodel.model.splines import Spline
from fishmodel.results.report.mathml import (
    SPACE,
    call,
    expression,
    fenced,
    letter,
    listed,
    number,
    row,
    scripted,
    sign,
    squared,
    word,
)
from fishmodel.text import counted

LETTERS = {
    "coef": "\u03b2",
    "sigma": "\u03c3",
    "sd": "\u03c4",
    "rho": "\u03c1",
    "range": "r",
    "cor": "c",
    "phi": "\u03d5",
    "nu": "\u03bd",
    "power": "p",
    "mean": "\u03bc",
    "innovation": "\u03b5",
    "group": "b",
    "process": "z",
    "field": "u",
    "smooth": "f",
}
FOLLOWS, BOLD_BETA, ZERO = "\u223c", "\U0001d737", number(0)


@dataclass(frozen=True)
class Equation:
    """A line may break between the parts of `right`."""

    left: Markup
    relation: Markup
    right: list[Markup]
    remark: str = ""


def _normal(sd: Markup) -> Markup:
    return call(word("Normal"), ZERO, sd)


@dataclass(frozen=True, eq=False)
class Typesetter:
    model: Model

    @cached_property
    def tags(self) -> dict[str, str]:
        """With several responses, the superscript that says whose a symbol is: the shortest that tells them apart."""
        names = [response.name for response in self.model.responses]
        choices = ([name[0].upper() for name in names], [name.split("_")[-1][:3] for name in names], names)
        tags = next(each for each in choices if len(set(each) - {""}) == len(names))
        return dict(zip(names, tags, strict=True)) if len(names) > 1 else {}

    def symbol(self, kind: str, response: str = "", *below: str, vector: bool = False) -> Markup:
        parts = [ZERO if part == "Intercept" else word(part) for part in below if part]
        above = fenced(word(self.tags[response])) if response in self.tags else None
        return scripted(
            letter(BOLD_BETA if vector else LETTERS.get(kind, kind)), listed(parts) if parts else None, above
        )

    def parameter(self, name: Name) -> Markup:
        extras = {each.name: [extra.kind for extra in each.extras] for each in self.model.responses}
        named = len(name) > 1 and name[0] in extras and name[1] in (*LETTERS, *extras[name[0]])
        return self.symbol(name[1], name[0], *name[2:]) if named else self.symbol("cor", "", *name[1:])

    def _effect(self, loading: Loading, column: int = 0, kind: str = "", at: Markup | None = None) -> Markup:
        """One of a block's values, under its key, or at the time `at`."""
        response, term, effect = loading.block.labels[column]
        basis, grouped = loading.basis, loading.block.kind == "group"
        plain = (grouped and term == ":".join(map(label, loading.by))) or (
            isinstance(basis, Spline) and term[:2] == "s_"
        )
        symbol = self.symbol(kind or loading.block.kind, response, "" if plain else term, effect * grouped)
        key = [*map(expression, loading.by), *([at or expression(loading.time)] if loading.time else [])]
        symbol = row(symbol, fenced(listed(key), "[]")) if key else symbol
        if isinstance(basis, Interpolation):
            return call(symbol, expression(basis.term.x), expression(basis.term.y))
        if isinstance(basis, Spline):
            terms = next(each for each in self.model.spec.responses if each.name == response).formula.terms
            smooth = next(each for each in terms if isinstance(each, SmoothTerm) and each.name == term)
            return call(symbol, expression(smooth.x))
        return symbol

    def _summand(self, response: Response, summand: Summand) -> Markup:
        if summand.loading:
            effect = self._effect(summand.loading, summand.column)
        elif summand.weighted:
            effect = row(fenced(word(summand.name)), self.symbol("coef", response.name, summand.name, vector=True))
        elif summand.levels:
            effect = row(self.symbol("coef", response.name), fenced(word(summand.name), "[]"))
        else:
            effect = self.symbol("coef", response.name, summand.name)
        return row(effect, sign("*"), word(summand.covariate)) if summand.covariate else effect

    def _likelihood(self, response: Response) -> Iterator[Equation]:
        spec, mean = response.observed.spec, self.symbol("mean", response.name)
        left, remarks = expression(spec.formula.left), [f"where {spec.rows}"] if spec.rows else []
        if spec.whole:
            positive = row(left, sign(">"), ZERO)
            left = fenced(positive, "[]") if response.family.discrete else row(left, sign("\u2223"), positive)
        if serial := response.serial:
            yield Equation(left, sign("="), [row(mean, sign("+"), self._effect(serial.loading))], "".join(remarks))
        else:
            known = spec.family.sizes
            rest = [*([expression(known)] if known else []), *(self.parameter(each.name) for each in response.extras)]
            family = response.family.name.replace("gaussian", "normal").title().replace("_", "")
            remarks += filter(None, [response.family.remark])
            yield Equation(left, sign(FOLLOWS), [call(word(family), mean, *rest)], "; ".join(remarks))
        parts = [self._summand(response, each) for each in predictor_terms(response)]
        first, *others = [*parts, *map(expression, spec.formula.offsets)] or [ZERO]
        linked = mean if response.link.name == "identity" else call(word(response.link.name), mean)
        yield Equation(linked, sign("="), [first, *(row(row(), sign("+"), each) for each in others)])
        if serial:
            yield from self._latent(serial.block, [serial.loading])

    def _group(self, block: Block, inner: Covariance, loadings: list[Loading]) -> Iterator[Equation]:
        owners = {column: loading for loading in loadings for column in loading.columns}
        effects = [self._effect(owners[column], column) for column in range(inner.size)]
        sds = [self.parameter(each.name) for each in inner.sds]
        remarks = [counted(len(block.outer.keys), "group"), *["given a zero sum"] * block.sums_to_zero]
        if inner.size == 1:
            yield Equation(effects[0], sign(FOLLOWS), [_normal(sds[0])], ", ".join(remarks))
            return
        vector = scripted(letter("\U0001d41b"), listed(map(word, block.name)))
        commas = [row(each, sign(",")) for each in effects[:-1]]
        yield Equation(vector, sign("="), [sign("("), *commas, row(effects[-1], sign(")"))])
        law = [row(word("MVNormal"), sign("("), ZERO, sign(";"), word("sds"), SPACE)]
        law += [row(each, sign(",")) for each in sds[:-1]] + [row(sds[-1], sign(";"))]
        kind = word("correlation" if inner.size == 2 else "correlations")
        law.append(row(kind, SPACE, self.symbol("cor", "", *block.name), sign(")")))
        yield Equation(vector, sign(FOLLOWS), law, ", ".join(remarks))

    def _chain(self, loading: Loading, chain: Chain, law: Markup, remark: str) -> Iterator[Equation]:
        assert loading.time is not None
        step = letter("\u0394") if chain.process.uneven else number(number_text(chain.step))
        before = self._effect(loading, at=row(expression(loading.time), sign("-"), step))
        fresh = self._effect(loading, kind="innovation")
        if chain.memory:
            weight = self.parameter(chain.memory.name)
            if chain.memory.kind == "range":
                weight = call(word("exp"), row(sign("-"), step, sign("/"), weight))
            before = row(weight, sign("*"), before)
            if chain.process.marginal:
                fresh = row(scripted(fenced(row(number(1), sign("-"), squared(weight))), None, number("1/2")), fresh)
        start = "stationary" if chain.start is None else f"from zero, a step before {chain.start:g}"
        yield Equation(self._effect(loading), sign("="), [before, row(row(), sign("+"), fresh)], start)
        yield Equation(self._effect(loading, kind="innovation"), sign(FOLLOWS), [law], remark)

    def _latent(self, block: Block, loadings: list[Loading]) -> Iterator[Equation]:
        inner, loading = block.inner, loadings[0]
        if isinstance(inner, Covariance):
            yield from self._group(block, inner, loadings)
            return
        scales = [self.parameter(each.name) for each in inner.parameters]
        law, remark = _normal(scales[0]), ""
        if isinstance(inner, Spde):
            law = call(word("Mat\u00e9rn"), *scales)
            remark = "smoothness 1" + ", independent over time" * bool(loading.time)
        if isinstance(block.outer, Chain):
            yield from self._chain(loading, block.outer, law, remark)
            return
        if block.kind == "smooth":
            law, remark = call(word("Spline"), *scales), "the curved part of a penalised cubic spline"
        yield Equation(self._effect(loading), sign(FOLLOWS), [law], remark)

    def equations(self) -> list[list[Equation]]:
        """A group of lines for each response, then one for the latent terms."""
        model = self.model
        loadings = [term.loading for term in model.terms]
        latent = [
            equation
            for block in model.effect_blocks
            for equation in self._latent(block, [each for each in loadings if each.block is block])
        ]
        return [list(self._likelihood(response)) for response in model.responses] + [latent] * bool(latent)
