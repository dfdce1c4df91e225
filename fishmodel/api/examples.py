"""Specs to start from: the examples that ship with the package, or one for a table of your own."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from fishmodel.errors import InputError, listing, suggest
from fishmodel.results.output import PathLike, new_file


def examples() -> dict[str, Path]:
    """A wheel holds them inside the package, and a checkout beside it."""
    package = Path(__file__).parent.parent
    folder = package / "specs" if (package / "specs").is_dir() else package.parent / "specs"
    return {each.name: each for each in sorted(folder.iterdir()) if any(each.glob("*.yaml"))}


def init(example: str | None = None, folder: PathLike | None = None, *, table: PathLike | None = None) -> list[Path]:
    """Copies an example's specs and data into a folder, by default of its own name, and returns the new files.

    With a `table` instead, writes a starter spec for it: to `folder` if that ends in .yaml, and otherwise inside it.
    """
    if table is not None:
        if example is not None:
            raise InputError("both an example and a table were given", "give one of them")
        return [_start_from(Path(table), Path(folder or ""))]
    known, example = examples(), example or "sardine"
    if example not in known:
        raise InputError(f"there is no example {example}", suggest(example, known))
    copies = {Path(folder or example, each.name): each for each in sorted(known[example].iterdir()) if each.is_file()}
    _check_new(copies)
    try:
        Path(folder or example).mkdir(parents=True, exist_ok=True)
        return [shutil.copyfile(original, path) for path, original in copies.items()]
    except OSError as error:
        raise InputError(f"cannot write {error.filename}: {error.strerror}", "name another folder") from None


def _check_new(paths: Iterable[Path]) -> None:
    if taken := [path for path in paths if os.path.lexists(path)]:
        raise InputError(f"these files exist already, and are left alone: {listing(taken)}", "name a new folder")


def _start_from(table: Path, place: Path) -> Path:
    from fishmodel.api.starter import starter

    if place.suffix.lower() == ".fish":
        raise InputError("a starter spec is written in YAML", "name a .yaml file; `fishmodel convert` makes it .fish")
    target = place if place.suffix.lower() in (".yaml", ".yml") else place / f"{table.stem}.yaml"
    _check_new([target])
    text = starter(table, target.parent)
    with new_file(target) as path:
        path.write_text(text, "utf-8")
    return target
