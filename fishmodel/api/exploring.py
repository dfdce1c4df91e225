"""A first look at a spec's data."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from fishmodel.api.inputs import SpecLike, as_spec
from fishmodel.results import explore as exploration
from fishmodel.results.output import PathLike
from fishmodel.tables import Source, load


def explore(
    spec: SpecLike,
    data: Source | None = None,
    *,
    output: PathLike | None = None,
    image_format: str = "png",
    lags: Sequence[Sequence[float]] | None = None,
    blocks: Sequence[float] | None = None,
    seed: int = 1,
) -> exploration.Exploration:
    """The result has `.text()` and `.numbers`. With `output`, its figures and explore.json are written there."""
    checked = as_spec(spec)
    found = exploration.explore(checked, load(checked.data, data), lags=lags, blocks=blocks, seed=seed)
    if output is not None:
        found.save(Path(output), image_format)
    return found
