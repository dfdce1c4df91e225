"""One file rewritten in the other syntax, as it stands: `extends` is kept, not followed."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fishmodel.dsl.arguments import choice
from fishmodel.dsl.document import Item, Mapping, Null, Scalar, Sequence
from fishmodel.dsl.fish_syntax import STATEMENTS, Place
from fishmodel.dsl.outline import Outline
from fishmodel.dsl.parsing import LITERAL, expression_tree, formula_tree
from fishmodel.dsl.priors import read_reference
from fishmodel.dsl.quoting import dotted, quote, quote_name, undotted, unquote
from fishmodel.dsl.reading import load, read_document, syntax_of
from fishmodel.dsl.yaml_syntax import write_yaml
from fishmodel.errors import Problems

_KEYWORDS = {place: keyword for keyword, (place, _) in STATEMENTS.items()}
_BARE_PART = re.compile(r"(?:[\w:]|[(\[][\w ,.:^*/+-]*[)\]])+")


def convert(path: str | Path, to: str) -> str:
    """The text of the spec at `path` in the syntax `to`, yaml or fish. Comments are not carried over."""
    path, to, outline = Path(path), choice(to, "the syntax", ("yaml", "fish"), None), Outline()
    with outline.problems.report():
        document = read_document(load(path), syntax_of(path), outline)
        tree = _plain(document, (), outline.problems)
    if to == "yaml":
        return write_yaml(tree)
    sections = ("\n".join(_statements((name,), value)) for name, value in tree.items())
    return "\n\n".join(filter(None, sections)) + "\n"


def _plain(item: Item, path: Place, problems: Problems) -> Any:
    match item:
        case Null():
            return None
        case Mapping():
            return {name: _plain(value, (*path, name), problems) for name, value in item.values.items()}
        case Sequence():
            return [_plain(one, path, problems) for one in item.items]
    with problems.gather():
        if path[0] == "correlations":
            return dotted(read_reference(item).parts)
        if _is_code(path):
            return _one_line(item, is_formula=path[0] == "responses" and path[-1] == "formula")
    return item.text


def _is_code(path: Place) -> bool:
    in_data = path[:2] in (("data", "rows"), ("data", "derive"))
    return in_data or path[0] == "priors" or (path[0] == "responses" and path[-1] != "link")


def _one_line(code: Scalar, is_formula: bool) -> str:
    def tidy(match: re.Match[str]) -> str:
        text = match[0]
        return " " if text.isspace() else text if text.isprintable() else quote(unquote(text), text[0])

    (formula_tree if is_formula else expression_tree)(code)
    return re.sub(rf"{LITERAL}|\s+", tidy, code.text).strip()


def _statements(path: Place, value: Any) -> Iterator[str]:
    keyword = _KEYWORDS.get(path)
    if value is None:
        yield f"remove {_reference(dotted(path) if path[:-1] != ('priors',) else 'priors.' + path[1])}"
    elif not isinstance(value, dict):
        yield f"{keyword} {value if keyword == 'keep' else quote(value)}"
    elif keyword in ("let", "response", "correlate", "prior"):
        for name, entry in value.items():
            yield from _statements((*path, name), None) if entry is None else _named(keyword, name, entry)
    else:
        own = {key: entry for key, entry in value.items() if entry is not None and (*path, key) not in _KEYWORDS}
        settings = [quote(own["file"])] if "file" in own else []
        if settings := settings + [f"{key} = {_value(entry)}" for key, entry in own.items() if key != "file"]:
            yield f"{keyword} {', '.join(settings)}"
        for key, entry in value.items():
            if key not in own:
                yield from _statements((*path, key), entry)


def _named(keyword: str, name: str, entry: Any) -> Iterator[str]:
    match keyword:
        case "let":
            yield f"let {quote_name(name)} = {entry}"
        case "prior":
            yield f"prior {_reference(name)} ~ {entry}"
        case "correlate":
            members = entry if isinstance(entry, list) else [entry]
            yield f"correlate {quote_name(name)}: {', '.join(map(_reference, members))}"
        case _:
            yield f"response {quote_name(name)}" + (f": {entry['formula']}" if entry.get("formula") else "")
            for key, clause in entry.items():
                if clause is None:
                    yield from _statements(("responses", name, key), None)
                elif key != "formula":
                    yield f"  {_KEYWORDS['responses', '*', key]} {_value(clause) if key == 'link' else clause}"


def _value(value: str | list[str]) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    return value if quote_name(value) == value or re.fullmatch(r"[0-9][0-9.]*", value) else quote(value)


def _reference(name: str) -> str:
    """Back-quotes the parts that could be taken for a statement's own punctuation."""
    parts = undotted(name) or ()
    return ".".join(
        part if _BARE_PART.fullmatch(part) and dotted((part,)) == part else quote(part, "`") for part in parts
    )
