"""From what a user passes to a Spec and a Model."""

from __future__ import annotations

import os
from pathlib import Path

from fishmodel.dsl import read_spec, with_settings
from fishmodel.dsl.spec import Spec
from fishmodel.errors import InputError
from fishmodel.model import Model, build_model
from fishmodel.tables import Source, load

SpecLike = Spec | str | os.PathLike[str]


def as_spec(spec: SpecLike, **settings: object) -> Spec:
    """`settings` are keys of the `fit` section; None leaves the spec's own."""
    if not isinstance(spec, Spec | str | os.PathLike):
        raise InputError(f"a {type(spec).__name__} is not a spec", "pass a path, or the result of parse_spec(text)")
    return with_settings(spec if isinstance(spec, Spec) else read_spec(Path(spec)), **settings)


def as_model(spec: SpecLike, data: Source | None = None, **settings: object) -> Model:
    checked = as_spec(spec, **settings)
    return build_model(checked, load(checked.data, data))


def name_of(spec: Spec) -> str:
    return spec.path.stem if spec.path else "model"
