"""YAML text <-> documents. Every scalar is text: `NO` is Norway and `27.10` keeps its zero."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import yaml

from fishmodel.dsl.document import Item, Mapping, Null, Scalar, Sequence, Source
from fishmodel.dsl.limits import MAX_SPEC_CHARACTERS, MAX_YAML_ALIASES, MAX_YAML_NESTING
from fishmodel.dsl.outline import Outline, duplicate
from fishmodel.errors import InputError, Problems, Span

_NULLS = ("null", "Null", "NULL", "~")
_QUOTE_IT = "quote this value whole, in 'single quotes'"

# PyYAML's words -> (cause, fix).
_TRAPS = {
    r"character '\\t'": ("YAML does not allow a tab here", "replace tabs with spaces"),
    r"character '[`@%]'": ("a YAML value cannot start with this mark", _QUOTE_IT),
    r"mapping values are not allowed": (
        "YAML reads this colon as the end of a key",
        f"check this line's indentation and the colon on the line above, or {_QUOTE_IT}",
    ),
    r"could not find expected ':'": ("this line is not key: value", "add a colon and a space, or indent the line"),
    r"escape": ("YAML reads a backslash in double quotes as an escape", "use / in paths, or 'single quotes'"),
    r"quoted scalar": ("this quote is never closed", "close it"),
    r"block (mapping|collection).*found '<scalar>'": ("text follows a closing quote or bracket", _QUOTE_IT),
    r"block (mapping|collection)": ("this does not line up with the keys above", "indent the keys of one level alike"),
    r"flow (mapping|sequence|node)": (
        "YAML cannot read this inside {...} or [...]",
        "close the bracket, and quote this if it is a value that holds a comma, colon or bracket",
    ),
}


def read_yaml(source: Source, outline: Outline) -> Item:
    if space := re.search(r"(?m)^(?: *| *[\w.]+:)([\u00a0\u2007\u202f])", source.text):
        raise InputError("this is a non-breaking space", "replace it with a plain space", source.span(*space.span(1)))
    try:
        return _Composer(source, outline.problems).document()
    except yaml.MarkedYAMLError as error:
        words = f"{error.context or ''} {error.problem}".strip()
        cause, fix = next(
            (trap for pattern, trap in _TRAPS.items() if re.search(pattern, words)), (f"bad YAML: {words}", _QUOTE_IT)
        )
        ended = re.search("expected ':'|end of stream|stream end", words)
        mark = (ended and error.context_mark) or error.problem_mark
        at = mark.index if mark else 0
        raise InputError(cause, fix, source.span(at, at + 1)) from None
    except yaml.reader.ReaderError as error:
        span = source.span(error.position, error.position + 1)
        raise InputError("this is a control character", "delete it, and save the file as UTF-8", span) from None


class _Composer:
    """Builds the document from PyYAML's events, so that limits apply before anything is expanded."""

    def __init__(self, source: Source, problems: Problems) -> None:
        self.source, self.problems = source, problems
        self.events: Iterator[Any] = yaml.parse(source.text, Loader=yaml.BaseLoader)
        self.anchors: dict[str, tuple[Item, int]] = {}
        self.size = self.aliases = self.position = 0

    def next(self) -> Any:
        try:
            event = next(self.events)
        except (ValueError, OverflowError):  # PyYAML lets chr() and int() fail on escapes and directives
            span = self.source.span(self.position, self.position + 1)
            raise InputError("an escape or directive after this is out of range", "remove it", span) from None
        self.position = event.end_mark.index
        return event

    def span(self, event: Any) -> Span:
        return self.source.span(event.start_mark.index, event.end_mark.index)

    def document(self) -> Item:
        self.next()
        if isinstance(self.next(), yaml.StreamEndEvent):
            return Mapping(self.source.span(0, 1))
        root = self.item(self.next(), 0)
        self.next()
        while not isinstance(event := self.next(), yaml.StreamEndEvent):
            if isinstance(event, yaml.NodeEvent) and getattr(event, "value", None) != "":
                raise InputError("a file holds one spec", "remove the --- above, or split the file", self.span(event))
        return root

    def item(self, event: Any, depth: int, nullable: bool = False) -> Item:
        span, before = self.span(event), self.size
        if isinstance(event, yaml.AliasEvent):
            return self.alias(event.anchor, span)
        if event.tag:
            raise InputError("YAML reads a leading ! as a tag", "write not for a negation; else quote this", span)
        if depth > MAX_YAML_NESTING:
            raise InputError(f"this is nested more than {MAX_YAML_NESTING} levels deep", "flatten it", span)
        item: Item
        if isinstance(event, yaml.ScalarEvent):
            self.size += len(event.value)
            item = Null(span) if nullable and not event.style and event.value in _NULLS else self.scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            item = Sequence(tuple(self.item(child, depth + 1) for child in self.children()), span)
        else:
            item = self.mapping(Mapping(span, inline=bool(event.flow_style)), depth)
        if event.anchor:
            self.anchors[event.anchor] = item, self.size - before
        return item

    def children(self) -> Iterator[Any]:
        while not isinstance(event := self.next(), yaml.CollectionEndEvent):
            self.size += 1
            yield event

    def alias(self, name: object, span: Span) -> Item:
        if name not in self.anchors:
            raise InputError(f"YAML reads *{name} as an alias, but no &{name} ends before it", _QUOTE_IT, span)
        item, size = self.anchors[str(name)]
        self.size, self.aliases = self.size + size, self.aliases + 1
        if self.aliases > MAX_YAML_ALIASES:
            raise InputError(f"a file has at most {MAX_YAML_ALIASES} YAML aliases", "use extends instead", span)
        if self.size > MAX_SPEC_CHARACTERS:
            cause = f"YAML aliases expand this spec past {MAX_SPEC_CHARACTERS} characters"
            raise InputError(cause, "use extends instead", span)
        return item

    def mapping(self, mapping: Mapping, depth: int) -> Mapping:
        merged: list[Item] = []
        for event in self.children():
            key, value = self.item(event, depth + 1), self.item(self.next(), depth + 1, nullable=True)
            if not isinstance(key, Scalar):
                self.problems.add("YAML reads this key as a list or mapping", "quote this key", key.span)
            elif key.text == "<<" and not getattr(event, "style", None):
                merged += value.items if isinstance(value, Sequence) else [value]
            elif key.text not in mapping.keys:
                mapping.put(key.text, key, value)
            elif not (mapping.inline and isinstance(value, Scalar) and not value.text):  # else a tail cut at a comma
                self.problems.found += duplicate(key.text, mapping.keys[key.text].span, key.span).problems
        for other in merged:
            if not isinstance(other, Mapping):
                raise InputError("<< needs keys and values to merge", "give it an alias of a mapping", other.span)
            for name in other.keys:
                if name not in mapping.keys:
                    mapping.put(name, other.keys[name], other.values[name])
        return mapping

    def scalar(self, event: Any) -> Scalar:
        """Finds each character in the source, past the quotes, escapes and folds that YAML removed."""
        text, raw, at, end = event.value, self.source.text, event.start_mark.index, event.end_mark.index
        if raw[at:end] == text:
            return Scalar.at(text, self.source, at)
        if re.search(r"[\ud800-\udfff]", text):
            raise InputError("this escape is half of a character", "type the character itself", self.span(event))
        if event.anchor:
            at += len(event.anchor) + 1
        if event.style in ("|", ">"):
            text, at = text.rstrip("\n"), max(at, raw.find("\n", at, end))
        elif event.style:
            at = raw.index(event.style, at) + 1
        offsets = []
        for character in text:
            found = -1 if character.isspace() else raw.find(character, at, min(end, at + 200))
            offsets.append(max(found, at))
            at = max(found + 1, at)
        return Scalar(text, self.source, [*offsets, at])


class _Dumper(yaml.SafeDumper):
    """Quotes text only where the reader above would misread it; lists go on one line."""

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012

    def represent_data(self, data: Any) -> yaml.Node:
        if isinstance(data, dict):
            pairs = [(self.represent_data(key), self.represent_data(value)) for key, value in data.items()]
            return yaml.MappingNode(self.DEFAULT_MAPPING_TAG, pairs, flow_style=False)
        if isinstance(data, list):
            return yaml.SequenceNode(self.DEFAULT_SEQUENCE_TAG, list(map(self.represent_data, data)), flow_style=True)
        style = '"' if data is not None and (data in (*_NULLS, "", "<<") or not data.isprintable()) else None
        return yaml.ScalarNode(self.DEFAULT_SCALAR_TAG, "null" if data is None else data, style=style)


def write_yaml(tree: dict[str, Any]) -> str:
    """`tree` holds only dicts, lists, text and None."""
    return yaml.dump(tree, Dumper=_Dumper, allow_unicode=True, width=MAX_SPEC_CHARACTERS)
