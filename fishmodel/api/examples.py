"""The example specs that ship with the package."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from fishmodel.errors import InputError, listing, suggest


def examples() -> dict[str, Path]:
    """A wheel holds them inside the package, and a checkout beside it."""
    package = Path(__file__).parent.parent
    folder = package / "specs" if (package / "specs").is_dir() else package.parent / "specs"
    return {each.name: each for each in sorted(folder.iterdir()) if any(each.glob("*.yaml"))}


def init(example: str = "sardine", folder: str | os.PathLike[str] | None = None) -> list[Path]:
    """Copies an example's specs and data into a folder, by default of its own name, and returns the new files."""
    known = examples()
    if example not in known:
        raise InputError(f"there is no example {example}", suggest(example, known))
    copies = {Path(folder or example, each.name): each for each in sorted(known[example].iterdir()) if each.is_file()}
    if taken := [path for path in copies if os.path.lexists(path)]:
        raise InputError(f"these files exist already, and are left alone: {listing(taken)}", "name a new folder")
    try:
        Path(folder or example).mkdir(parents=True, exist_ok=True)
        return [shutil.copyfile(original, path) for path, original in copies.items()]
    except OSError as error:
        raise InputError(f"cannot write {error.filename}: {error.strerror}", "name another folder") from None
