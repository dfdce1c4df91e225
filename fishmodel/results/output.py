"""Writing results so that they appear whole or not at all, and replace nothing that they should not."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from fishmodel.errors import InputError

PathLike = str | os.PathLike[str]


@contextmanager
def _staging(target: Path) -> Iterator[Path]:
    """A scratch folder beside the target, from which a rename is atomic."""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".fishmodel-", dir=target.parent) as scratch:
            yield Path(scratch)
    except OSError as error:
        raise InputError(f"cannot write {target}: {error.strerror or error}", "choose another path") from None


@contextmanager
def new_file(path: PathLike, inputs: Collection[object] = ()) -> Iterator[Path]:
    """A path to write to, which then takes the place of `path`. That may not be one of the `inputs`."""
    target = Path(path).resolve()
    if any(isinstance(each, str | os.PathLike) and Path(each).resolve() == target for each in inputs):
        raise InputError(f"{path} is also an input, and would be overwritten", "choose another output file")
    if target.exists() and not target.is_file() and not target.is_dir():  # a device or a pipe
        yield Path(path)
        return
    with _staging(target) as scratch:
        yield scratch / target.name
        (scratch / target.name).replace(target)


@contextmanager
def new_folder(path: PathLike, superseded: Collection[str]) -> Iterator[Path]:
    """A folder to fill, which then takes the place of `path`. All that was there stays, but the `superseded` files."""
    target = Path(path).resolve()
    with _staging(target) as scratch:
        fresh, old = scratch / "new", scratch / "old"
        if target.exists():
            shutil.copytree(target, fresh, symlinks=True, ignore=lambda at, _: superseded if Path(at) == target else ())
        fresh.mkdir(exist_ok=True)
        yield fresh
        try:
            if target.exists():
                target.rename(old)
            fresh.rename(target)
        finally:
            if old.exists() and not target.exists():
                old.rename(target)
