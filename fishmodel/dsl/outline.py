"""Checking one file's outline against the key table, and laying it over the spec that it extends."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from fishmodel.dsl import refusals
from fishmodel.dsl.document import Item, Mapping, Null, Scalar, Sequence
from fishmodel.dsl.keys import SPEC, Named, Section, Shape, shape_of
from fishmodel.dsl.parsing import LITERAL
from fishmodel.dsl.problems import SpecProblems
from fishmodel.dsl.values import Value
from fishmodel.errors import InputError, Span, suggest

_COMMA = 'inside {...} or [...] a comma ends the value: quote this, as in "normal(0, 10)", or give it its own line'


class Outline:
    """Yields a document with canonical keys and well-shaped values, and remembers where it had to leave some out."""

    def __init__(self) -> None:
        self.problems = SpecProblems()
        self.damaged: set[tuple[str, ...]] = set()

    def mapping(self, item: Item, shape: Section | Named, path: tuple[str, ...] = ()) -> Mapping:
        if isinstance(item, Scalar) and not item.text:
            return Mapping(item.span)
        if not isinstance(item, Mapping):
            example = next(iter(shape.keys)) if isinstance(shape, Section) else "name"
            fix = f"write indented lines such as {example}: ..., with a space after the colon and no leading dash"
            raise InputError(f"{'.'.join(path) or 'a spec'} needs keys and values", fix, item.span)
        result = Mapping(item.span)
        for written, value in item.values.items():
            key, name = item.keys[written], None
            with self.problems.gather():
                if item.inline and _cut_at_comma(value):
                    self.damaged.add(path)
                    self.problems.add("YAML cuts this value at its comma", _COMMA, value.span)
                    break
                name, inner = _entry(key, shape, path)
                if name in result.keys:
                    raise duplicate(name, result.keys[name].span, key.span)
                result.put(name, key, self.item(value, inner, (*path, name)))
            if name not in result.keys:
                self.damaged.add(path if name is None else (*path, name))
        return result

    def item(self, item: Item, shape: Shape, path: tuple[str, ...]) -> Item:
        if isinstance(item, Null):
            return item
        if not isinstance(shape, Value):
            return self.mapping(item, shape, path)
        items = item.items if isinstance(item, Sequence) and shape.most > 1 else (item,)
        if len(items) > shape.most or (shape.most == 2 and not items):
            raise InputError(f"{path[-1]} takes one value or two", "write 4 or [4, 16]", item.span)
        for one in items:
            if not isinstance(one, Scalar):
                fix = "if this is text that starts with a bracket or holds a colon, quote this"
                raise InputError(f"{path[-1]} cannot hold a list or further keys here", fix, one.span)
            if not one.text and not shape.may_be_empty:
                raise InputError(f"{path[-1]} has no value", "give one, or write null to remove it", one.span)
            if one is not item and _cut_at_comma(one) and path[0] == "correlations":
                raise InputError("YAML cuts this value at its comma", _COMMA, one.span)
        return item

    def merge(self, parent: Mapping | None, child: Mapping, shape: Section | Named = SPEC) -> Mapping:
        """Mappings merge, other values replace, and null removes."""
        result = Mapping(child.span, dict(parent.values), dict(parent.keys)) if parent else Mapping(child.span)
        for name, value in child.values.items():
            key, old = child.keys[name], result.values.get(name)
            inner = shape_of(shape, name)
            if isinstance(value, Null):
                if old is not None:
                    del result.values[name], result.keys[name]
                elif isinstance(shape, Named) and parent:
                    with self.problems.gather():
                        raise InputError(
                            f"there is no inherited {name} to remove", suggest(name, parent.values), key.span
                        )
            elif isinstance(value, Mapping) and not isinstance(inner, Value):
                result.put(name, key, self.merge(old if isinstance(old, Mapping) else None, value, inner))
            elif isinstance(value, Scalar) and isinstance(old, Scalar):
                result.put(name, key, replace(value, replaces=old))
            else:
                result.put(name, key, value)
        return result

    def is_sound(self, *path: str) -> bool:
        """Whether nothing that bears on `path` was left out, so that a key absent there was really never written."""
        return not any(place and place[: len(path)] == path[: len(place)] for place in self.damaged)


def duplicate(name: str, first: Span, second: Span) -> InputError:
    return InputError(f"{name} is given twice, first on line {first.line}", "keep one, or join the two", second)


def _cut_at_comma(item: Item) -> bool:
    if not isinstance(item, Scalar) or not item.source.text.startswith(",", item.offsets[-1]):
        return False
    code = re.sub(LITERAL, "", item.text)
    return code.count("(") > code.count(")")


def _entry(key: Scalar, shape: Section | Named, path: tuple[str, ...]) -> tuple[str, Shape]:
    if not key.text.strip():
        raise InputError("this key is empty", "give it a name", key.span)
    if isinstance(shape, Named):
        return shape.canonical(key), shape.entry
    name = key.text.lower().replace("-", "_").replace(" ", "_")
    if name in shape.keys:
        return name, shape.keys[name][0]
    if homes := [".".join(home) or "the top level" for home, keys in _sections(SPEC, ()) if name in keys]:
        if name not in refusals.KEYS:
            where = f"under {'.'.join(path)}" if path else "at the top level"
            raise InputError(f"{name} does not belong {where}", f"move it to {' or '.join(homes)}", key.span)
    elif ":" in name:
        raise InputError(f"unknown key {key.text}", "put a space after the colon", key.span)
    raise refusals.unknown("key", key.text, shape.keys, refusals.KEYS, key.span)


def _sections(shape: Shape, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], list[str]]]:
    if isinstance(shape, Named):
        yield from _sections(shape.entry, (*path, "NAME"))
    elif isinstance(shape, Section):
        yield path, list(shape.keys)
        for name, (inner, _) in shape.keys.items():
            yield from _sections(inner, (*path, name))
