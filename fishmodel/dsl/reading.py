"""Files and text -> Spec, following `extends`."""

from __future__ import annotations

import os
import re
import unicodedata
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from fishmodel.dsl import keys, values
from fishmodel.dsl.checker import Checker
from fishmodel.dsl.document import Mapping, Scalar, Source
from fishmodel.dsl.expressions import read_expression
from fishmodel.dsl.fish_syntax import read_fish
from fishmodel.dsl.limits import MAX_EXTENDS_DEPTH, MAX_SPEC_CHARACTERS
from fishmodel.dsl.outline import Outline
from fishmodel.dsl.spec import Spec
from fishmodel.dsl.syntax import Expr
from fishmodel.dsl.yaml_syntax import read_yaml
from fishmodel.errors import InputError, Problems, Span, suggest

_READERS = {"yaml": read_yaml, "fish": read_fish}
_DEBRIS = {
    r"(?m)^```": ("this is a Markdown code fence", "delete the lines that start with ```"),
    r"(?m)^<{7} ": ("this is an unresolved merge conflict", "keep one side, and delete the markers"),
    r"[\x00-\x08\x0e-\x1f]": ("this is a control character", "delete it, and save the file as UTF-8"),
}


def read_spec(path: str | Path) -> Spec:
    """A file whose name ends in .fish is in that syntax; any other is YAML."""
    path = Path(path)
    absolute = values.settled(path)
    return replace(_resolve(load(path), syntax_of(path), [absolute]), path=absolute)


def parse_spec(text: str, file: str = "<spec>", folder: Path | None = None, syntax: str = "yaml") -> Spec:
    """`file` is the name that errors cite; paths are relative to `folder`, by default the working directory."""
    if syntax not in _READERS:
        raise InputError(f"unknown syntax {syntax}", suggest(syntax, _READERS))
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    return _resolve(Source(_composed(text), file, Path(folder or Path.cwd()).absolute()), syntax, [])


def parse_expression(text: str) -> Expr:
    source = Source(text := _composed(text), "<expression>", Path())
    _check_size(len(text), source)
    return read_expression(Scalar.at(text, source, 0))


def with_settings(spec: Spec, **settings: object) -> Spec:
    """The spec with some keys of its `fit` section set from outside, and checked as a file's would be."""
    checked, problems = {}, Problems()
    for name, value in settings.items():
        if name not in keys.FIT.keys:
            problems.add(f"there is no setting {name}", suggest(name, keys.FIT.keys))
        elif value is not None and isinstance(shape := keys.shape_of(keys.FIT, name), values.Value):
            with problems.gather():
                checked[name] = shape.read(
                    Scalar.at(str(value), Source(f"{name}: {value}", "<option>", Path()), len(name) + 2)
                )
    problems.raise_any()
    return replace(spec, fit=replace(spec.fit, **checked))


def _composed(text: str) -> str:
    """Accents are joined to their letters, as in a table's cells. Text past the limit must stay past it."""
    return text if len(text) > MAX_SPEC_CHARACTERS else unicodedata.normalize("NFC", text)


def syntax_of(path: Path) -> str:
    return "fish" if path.suffix.lower() == ".fish" else "yaml"


def load(path: Path, depth: int = 0, cited: Span | None = None) -> Source:
    try:
        with path.open(encoding="utf-8-sig") as stream:
            return Source(_composed(stream.read(MAX_SPEC_CHARACTERS + 1)), str(path), path.absolute().parent, depth)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text", "save the spec with the encoding UTF-8", cited) from None
    except OSError as error:
        fix = "check the path"
        with suppress(OSError):
            if specs := sorted(p.name for p in path.parent.iterdir() if p.suffix in (".yaml", ".yml", ".fish")):
                fix = suggest(path.name, specs)
        raise InputError(f"cannot read {path}: {error.strerror}", fix, cited) from None


def read_document(source: Source, syntax: str, outline: Outline, used: int = 0) -> Mapping:
    """One file, with `extends` not followed; `used` characters of the allowance went to files that extend it."""
    _check_size(used + len(source.text), source)
    for pattern, (cause, fix) in _DEBRIS.items():
        if found := re.search(pattern, source.text):
            raise InputError(cause, fix, source.span(*found.span()))
    return outline.mapping(_READERS[syntax](source, outline), keys.SPEC)


def _check_size(characters: int, source: Source) -> None:
    if characters > MAX_SPEC_CHARACTERS:
        cause = f"the spec, with all that it extends, is longer than {MAX_SPEC_CHARACTERS} characters"
        raise InputError(cause, "check that this is a spec and not a table", Span(source.file, 1))


def _resolve(source: Source, syntax: str, visited: list[Path]) -> Spec:
    outline = Outline()
    with outline.problems.report():
        if merged := _inherit(source, syntax, outline, visited, 0):
            spec = Checker(outline).spec(merged)
    return spec


def _inherit(source: Source, syntax: str, outline: Outline, visited: list[Path], used: int) -> Mapping | None:
    """None if a fault in the outline leaves too little to check further."""
    document = read_document(source, syntax, outline, used)
    extends = document.values.get("extends")
    if not outline.is_sound("extends") or (() in outline.damaged and not extends and _has_dots(document)):
        return None
    if not isinstance(extends, Scalar):
        return outline.merge(None, document)
    path = values.PATH.read(extends)
    if path in visited:
        cycle = " -> ".join(step.name for step in [*visited[visited.index(path) :], path])
        raise InputError(f"these specs extend each other in a circle: {cycle}", "remove one extends", extends.span)
    if source.depth >= MAX_EXTENDS_DEPTH:
        cause = f"extends leads through more than {MAX_EXTENDS_DEPTH} files"
        raise InputError(cause, "extend the base spec directly", extends.span)
    shown = Path(os.path.normpath(Path(source.file).parent / extends.text))
    shown = shown if values.settled(shown) == path else path
    parent_source = load(shown, source.depth + 1, extends.span)
    parent = _inherit(parent_source, syntax_of(path), outline, [*visited, path], used + len(source.text))
    return parent and outline.merge(parent, document)


def _has_dots(document: Mapping) -> bool:
    """Whether the responses lean on a parent, as they do when `extends` itself is the misspelt key."""
    responses = document.values.get("responses")
    entries = responses.values.values() if isinstance(responses, Mapping) else ()
    formulas = [entry.values.get("formula") for entry in entries if isinstance(entry, Mapping)]
    return any(not isinstance(formula, Scalar) or formula.text.startswith(".") for formula in formulas)
