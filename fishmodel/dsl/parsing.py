"""Text -> expression trees with spans. Nothing here knows what a function means."""

from __future__ import annotations

import math
import re

from lark import Lark, Token, Tree, UnexpectedInput, UnexpectedToken

from fishmodel.dsl.document import Scalar
from fishmodel.dsl.limits import MAX_EXPRESSION_NESTING
from fishmodel.dsl.quoting import KEYWORDS, quote, unquote
from fishmodel.dsl.refusals import misspelling
from fishmodel.dsl.syntax import Bar, Binary, Call, Column, Dot, Expr, Items, Number, Text, Unary
from fishmodel.errors import InputError, Span
from fishmodel.grammar import expression_parser

Branch = Tree[Token]
LITERAL = "|".join(rf"{mark}(?:[^{mark}\\\n]|\\.)*{mark}?" for mark in "`\"'")  # closed or not
_NEXT_WORD = re.compile(r"\w{1,40}|.", re.DOTALL)


def expression_tree(scalar: Scalar) -> Expr:
    return _Builder(scalar).build(parse(expression_parser(), scalar, "expression"))


def formula_tree(scalar: Scalar) -> tuple[Expr, Expr]:
    left, right = branches(parse(expression_parser(), scalar, "formula"))
    return _Builder(scalar).build(left), _Builder(scalar).build_sum(right)


def branches(tree: Branch) -> list[Branch]:
    return [child for child in tree.children if isinstance(child, Tree)]


def parse(parser: Lark, scalar: Scalar, start: str, usage: str = "") -> Branch:
    """`usage` is the fix to offer where no better one is known."""
    try:
        return parser.parse(scalar.text, start=start)
    except UnexpectedInput as error:
        ended = isinstance(error, UnexpectedToken) and error.token.type == "$END"
        if ended:
            raise _early_end(scalar, start, usage) from None
        expected = error.expected if isinstance(error, UnexpectedToken) else getattr(error, "allowed", ())
        in_expression = {"SIGN", "TIMES", "NUMBER"} & set(expected)
        raise _stray(scalar, error.pos_in_stream or 0, "" if in_expression else usage) from None


def _early_end(scalar: Scalar, start: str, usage: str) -> InputError:
    text = re.sub(LITERAL, lambda match: "_" * len(match[0]), scalar.text).rstrip()
    opened: list[int] = []
    for bracket in re.finditer(r"[][()]", text):
        if bracket[0] in "([":
            opened.append(bracket.start())
        else:
            del opened[-1:]
    if opened:
        at = opened[-1]
        return InputError(f"this {text[at]} is never closed", "add the closing bracket", scalar.locate(at, at + 1))
    if start == "formula" and "~" not in text:
        return InputError("a formula needs a ~", "write response ~ terms", scalar.span)
    span = scalar.locate(max(len(text) - 1, 0), len(text))
    return InputError(
        "something is missing after this", usage or "finish it, or indent the line that carries it on", span
    )


def _stray(scalar: Scalar, position: int, usage: str) -> InputError:
    before, rest = scalar.text[:position].rstrip(), scalar.text[position:]
    word = next(_NEXT_WORD.finditer(rest))[0]
    if usage and not re.match(r"""[|\u201c\u201d\u2018\u2019]|["'`][^"'`]*\Z""", rest):
        cause, fix = f"unexpected {quote(word)}", usage
    elif advice := misspelling(rest):
        cause, fix = advice
    elif word == "~":
        cause, fix = "a ~ is out of place here", "a formula is response ~ terms; write . ~ . + x to extend one"
    elif word in ")]":
        cause, fix = f"unexpected {word}", "check that the brackets pair up and that nothing is missing before it"
    else:
        cause, fix = f"unexpected {quote(word)}", "remove it, or complete what comes before it"
        if re.search(r"[\w`\"')]", before[-1:]):
            fix = 'add an operator before it; put text in "quotes", and a column with an unusual name in `back-quotes`'
    return InputError(cause, fix, scalar.locate(position, position + len(word)))


def too_deep(span: Span | None) -> InputError:
    return InputError(
        f"this expression is more than {MAX_EXPRESSION_NESTING} operations deep",
        "split it into columns under data: derive:, or test many values with x in [...]",
        span,
    )


class _Builder:
    def __init__(self, scalar: Scalar) -> None:
        self.scalar = scalar

    def span(self, tree: Branch) -> Span:
        return self.scalar.locate(tree.meta.start_pos, tree.meta.end_pos)

    def build_sum(self, tree: Branch) -> Expr:
        """The right side of a formula, whose length does not count as depth."""
        sums = []
        while tree.data == "binary" and tree.children[1] in ("+", "-"):
            sums.append(tree)
            tree = branches(tree)[0]
        total = self.build(tree)
        for step in reversed(sums):
            total = Binary(str(step.children[1]), total, self.build(branches(step)[1]), span=self.span(step))
        return total

    def build(self, tree: Branch, depth: int = 1) -> Expr:
        span = self.span(tree)
        if depth > MAX_EXPRESSION_NESTING:
            raise too_deep(span)
        if tree.data == "option":
            raise InputError("a single = is out of place here", "compare with ==", span)
        word = next((str(child) for child in tree.children if isinstance(child, Token)), "")
        inner = branches(tree)
        if tree.data == "call" or (tree.data == "parentheses" and inner[0].data.endswith("bar")):
            return self.call(word, inner, depth, span)
        parts = [self.build(branch, depth + 1) for branch in inner]
        match tree.data:
            case "parentheses" if len(parts) > 1:
                raise InputError("parentheses cannot hold a list", 'use square brackets: ["a", "b"]', span)
            case "parentheses":
                return parts[0]
            case "items":
                return Items(tuple(parts), span=span)
            case "unary":
                return parts[0] if word == "+" else Unary(word.lower(), parts[0], span=span)
            case "binary" if word.lower().startswith("not"):
                return Unary("not", Binary("in", parts[0], parts[1], span=span), span=span)
            case "binary":
                return Binary("^" if word == "**" else word.lower(), parts[0], parts[1], span=span)
            case "bar" | "double_bar":
                return Bar(parts[0], parts[1], double=tree.data == "double_bar", span=span)
            case "block_bar":
                return Bar(parts[0], parts[2], block=parts[1], span=span)
        return _leaf(tree.data, word, span)

    def call(self, function: str, inner: list[Branch], depth: int, span: Span) -> Call:
        arguments: list[Expr] = []
        options: list[tuple[str, Expr]] = []
        for branch in inner:
            if branch.data == "option":
                options.append((str(branch.children[0]).lower(), self.build(branches(branch)[0], depth + 1)))
            elif options:
                raise InputError("this argument follows a named one", "name it, or move it forward", self.span(branch))
            else:
                arguments.append(self.build(branch, depth + 1))
        return Call("I" if function in ("i", "I") else function.lower(), tuple(arguments), tuple(options), span=span)


def _leaf(kind: str, word: str, span: Span) -> Expr:
    match kind:
        case "number" if not math.isfinite(float(word)):
            raise InputError("this number is too large", "keep numbers below 1e308", span)
        case "number":
            return Number(float(word), word, span=span)
        case "text":
            return Text(unquote(word), span=span)
        case "column":
            return Column(unquote(word), span=span)
        case "dot":
            return Dot(span=span)
    if word.lower() in ("true", "false"):
        return Number(float(word.lower() == "true"), word.lower(), span=span)
    if word.casefold() in KEYWORDS:
        raise InputError(f"a value is missing before {word}", f"if it is a column, write `{word}`", span)
    return Call("pi", (), span=span) if word == "pi" else Column(word, span=span)
