"""A Spec written out in full, with nothing left to inherit."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Any

from fishmodel.dsl.families import DELTA
from fishmodel.dsl.printing import family_text, formula_text, prior_text, process_text
from fishmodel.dsl.quoting import dotted
from fishmodel.dsl.responses import default_part
from fishmodel.dsl.spec import DataSpec, Longer, ResponseSpec, Spec
from fishmodel.dsl.syntax import Expr, number_text
from fishmodel.dsl.yaml_syntax import write_yaml


def to_yaml(spec: Spec, folder: Path | None = None) -> str:
    """Paths are written relative to `folder`, or absolute without one."""
    tree = {
        "title": spec.title,
        "data": _plain(spec.data, folder),
        "space": _plain(spec.space, folder),
        "responses": _responses(spec.responses),
        "correlations": {block.name: [dotted(m.parts) for m in block.members] for block in spec.correlations},
        "priors": {dotted(prior.key.parts): prior_text(prior) for prior in spec.priors},
        "fit": _plain(spec.fit, folder),
    }
    return write_yaml({key: value for key, value in tree.items() if value})


def path_text(path: Path, folder: Path | None) -> str:
    with suppress(ValueError):  # no relative path leads to another drive
        path = Path(os.path.relpath(path, folder.resolve())) if folder else path
    return ("./" if str(path).startswith("~") else "") + path.as_posix()


def _plain(value: object, folder: Path | None) -> Any:
    match value:
        case Path():
            return path_text(value, folder)
        case float():
            return number_text(value)
        case tuple():
            return [_plain(item, folder) for item in value]
        case Expr():
            return str(value)
    if not is_dataclass(value):
        return str(value)
    given = [field.name for field in fields(value) if field.compare and getattr(value, field.name) != field.default]
    record = {name: _plain(getattr(value, name), folder) for name in given}
    if isinstance(value, DataSpec) and value.derive:
        record["derive"] = dict(record["derive"])
    if isinstance(value, Longer):
        record["columns"] = [run if isinstance(run, str) else "..".join(run) for run in value.columns]
    return record


def _responses(responses: tuple[ResponseSpec, ...]) -> dict[str, dict[str, str]]:
    by_name = {response.name: response for response in responses}
    entries = {}
    for response in responses:
        if response.whole is None:
            entries[response.name] = _response(response)
        elif response.name == f"{response.whole}_positive":
            presence = by_name[f"{response.whole}_presence"]
            family = replace(presence.family, name=DELTA + response.family.name)
            entries[response.whole] = _response(replace(response, family=family))
            if presence.formula != default_part(response.formula, "presence"):
                entries[presence.name] = {"formula": formula_text(presence.formula)}
    return entries


def _response(response: ResponseSpec) -> dict[str, str]:
    entry = {
        "rows": response.rows and str(response.rows),
        "formula": formula_text(response.formula),
        "family": family_text(response.family),
        "errors": response.errors and process_text(response.errors),
    }
    return {key: text for key, text in entry.items() if text}
