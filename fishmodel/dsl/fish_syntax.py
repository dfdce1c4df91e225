"""`.fish` text -> documents. Each statement sets the keys that a YAML spec would."""

from __future__ import annotations

import re
from collections.abc import Iterator

from fishmodel.dsl import refusals
from fishmodel.dsl.document import Item, Mapping, Null, Scalar, Sequence, Source
from fishmodel.dsl.outline import Outline, duplicate
from fishmodel.dsl.parsing import LITERAL, Branch, branches, parse
from fishmodel.dsl.priors import read_reference
from fishmodel.dsl.quoting import dotted, unquote
from fishmodel.errors import InputError
from fishmodel.grammar import statement_parser

Place = tuple[str, ...]

# Keyword -> (the key that it sets, an example). A `*` is the response declared last.
STATEMENTS: dict[str, tuple[Place, str]] = {
    "title": (("title",), 'title "Sardine landings"'),
    "extends": (("extends",), 'extends "m1.fish"'),
    "data": (("data",), 'data "landings.xlsx", sheet = "2020"'),
    "longer": (("data", "longer"), "longer columns = 2006..2016, names = year, values = tonnes"),
    "let": (("data", "derive"), "let t = year - 1985"),
    "keep": (("data", "rows"), "keep year >= 1990"),
    "space": (("space",), 'space crs = "EPSG:4326"'),
    "mesh": (("space", "mesh"), "mesh max_edge = [4, 16], cutoff = 2"),
    "response": (("responses",), "response catch: log(kg) ~ 1 + depth"),
    "where": (("responses", "*", "rows"), 'where sector == "artisanal"'),
    "family": (("responses", "*", "family"), "family binomial(trials=n)"),
    "link": (("responses", "*", "link"), "link probit"),
    "errors": (("responses", "*", "errors"), "errors ar1(year | country)"),
    "correlate": (("correlations",), "correlate level: a.country.Intercept, b.country.Intercept"),
    "prior": (("priors",), "prior coef ~ normal(0, 10)"),
    "fit": (("fit",), "fit backend = jags, chains = 4"),
    "remove": ((), "remove priors.sd.ar1"),
}
_YAML_KEYS = {"responses": "response", "formula": "response", "rows": "where", "derive": "let", "priors": "prior"}
_YAML_KEYS |= {"correlations": "correlate", "file": "data"}
_COMMENT = re.compile(rf"{LITERAL}|(?<!\S)(#.*)")
_OPEN_END = re.compile(r"(?:[-+*/^%~,:=<>|(\[]|(?<![\w.])(?:and|or|not|in))\Z", re.IGNORECASE)
_CARRIES_ON = re.compile(r"\s*(?:[-+*/~,)\]]|(?:and|or)\b)", re.IGNORECASE)


def read_fish(source: Source, outline: Outline) -> Item:
    reader = _Reader(source)
    for statement in _statements(source):
        done = False
        with outline.problems.gather():
            reader.read(statement)
            done = True
        if not done:
            outline.damaged.update(reader.at_stake)
    return reader.root


def _statements(source: Source) -> Iterator[Scalar]:
    """Statements are parsed one by one, so that a fault in one does not hide those in the rest."""
    text = _COMMENT.sub(lambda match: " " * len(match[0]) if match[1] else match[0], source.text)
    spans: list[list[int]] = []
    unfinished = False
    for line in re.finditer(r"(?m)^[^\S\n]*(\S(?:.*\S)?)", text):
        if spans and ((unfinished and line[0] != line[1]) or _CARRIES_ON.match(line[1])):
            spans[-1][1] = line.end()
        else:
            spans.append([*line.span(1)])
        unfinished = bool(_OPEN_END.search(line[1][-5:]))
    return (Scalar.at(text[start:end], source, start) for start, end in spans)


class _Reader:
    def __init__(self, source: Source) -> None:
        self.root = Mapping(source.span(0, 1))
        self.responses: dict[str, Scalar] = {}
        self.response: Scalar | None = None
        self.at_stake: list[Place] = []  # what is left unknown if the statement in hand fails

    def read(self, statement: Scalar) -> None:
        keyword = statement.slice(0, next(re.finditer(r"\w+|.", statement.text)).end())
        name = keyword.text.lower()
        if name not in STATEMENTS:
            self.at_stake = [(), ("responses",)]
            raise _unknown_statement(statement, keyword)
        place, example = STATEMENTS[name]
        self.at_stake = [place[:1] if "*" in place else place]
        if name == "response":  # until it is parsed, its clauses go to a stand-in
            self.response = keyword.standing_for(f"on line {keyword.span.line}")
        if statement.text[len(name) :].lstrip()[:1] in ("", ":", "="):
            raise InputError(f"{name} is followed directly by what it sets", f"write as in: {example}", keyword.span)
        parts = branches(parse(statement_parser(), statement, "statement", f"write as in: {example}"))
        if "*" in place and not self.response:
            raise InputError(f"{name} belongs to a response", "move it below one; keep filters all rows", keyword.span)
        path = [self.response if key == "*" and self.response else keyword.standing_for(key) for key in place]
        self.apply(name, path, statement, parts)

    def apply(self, name: str, path: list[Scalar], statement: Scalar, parts: list[Branch]) -> None:
        first = _scalar(statement, parts[0])
        match name:
            case "data" | "longer" | "space" | "mesh" | "fit":
                for part in parts:
                    if part.data == "setting":
                        key = statement.slice(part.meta.start_pos, part.meta.start_pos + len(str(part.children[0])))
                        self.put([*path, key], _item(statement, branches(part)[0]))
                    else:
                        self.put([*path, path[0].standing_for("file")], first)
            case "response":
                if earlier := self.responses.get(first.text):
                    raise duplicate(first.text, earlier.span, first.span)
                self.response = self.responses[first.text] = first
                self.mapping([*path, first])
                for formula in parts[1:]:
                    self.put([*path, first, path[0].standing_for("formula")], _scalar(statement, formula))
            case "let" | "correlate" | "prior":
                self.put([*path, first], _item(statement, parts[1]))
            case "remove":
                top, *rest = read_reference(first).parts
                rest = [dotted(tuple(rest))] if rest and top.lower() == "priors" else rest
                self.put([first.standing_for(key) for key in (top.lower(), *rest)], Null(first.span))
            case _:
                self.put(path, first)

    def mapping(self, path: list[Scalar]) -> Mapping:
        mapping = self.root
        for key in path:
            if key.text not in mapping.keys:
                mapping.put(key.text, key, Mapping(key.span))
            if not isinstance(inner := mapping.values[key.text], Mapping):
                raise duplicate(key.text, inner.span, key.span)
            mapping = inner
        return mapping

    def put(self, path: list[Scalar], value: Item) -> None:
        mapping, key = self.mapping(path[:-1]), path[-1]
        if key.text in mapping.keys:
            raise duplicate(key.text, mapping.keys[key.text].span, key.span)
        mapping.put(key.text, key, value)


def _scalar(statement: Scalar, part: Branch) -> Scalar:
    scalar = statement.slice(part.meta.start_pos, part.meta.end_pos)
    if part.data in ("value", "label") and scalar.text[0] in "\"'`":
        return Scalar.at(unquote(scalar.text), scalar.source, scalar.offsets[0] + 1)
    return scalar


def _item(statement: Scalar, part: Branch) -> Item:
    if part.data not in ("values", "references"):
        return _scalar(statement, part)
    return Sequence(tuple(_scalar(statement, item) for item in branches(part)), statement.span)


def _unknown_statement(statement: Scalar, keyword: Scalar) -> InputError:
    if name := _YAML_KEYS.get(keyword.text.lower()):
        cause = f"{keyword.text} is a YAML key, not a statement"
        return InputError(cause, f"write as in: {STATEMENTS[name][1]}", keyword.span)
    error = refusals.unknown("statement", keyword.text, STATEMENTS, refusals.KEYS, keyword.span)
    if "~" in statement.text and not error.problems[0].fix.startswith("did you mean"):
        return InputError("this line has no keyword", "start it with response NAME: or with prior", keyword.span)
    return error
