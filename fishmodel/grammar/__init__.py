"""The Lark grammars, compiled on first use."""

from functools import cache
from pathlib import Path

from lark import Lark


def _parser(files: list[str], start: list[str]) -> Lark:
    grammar = "\n".join(Path(__file__).with_name(file).read_text(encoding="utf-8") for file in files)
    return Lark(grammar, parser="lalr", start=start, propagate_positions=True, maybe_placeholders=False)


@cache
def expression_parser() -> Lark:
    return _parser(["expression.lark"], ["expression", "formula"])


@cache
def statement_parser() -> Lark:
    return _parser(["expression.lark", "fish.lark"], ["statement"])
