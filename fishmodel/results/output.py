"""Writing results so that they appear whole or not at all, and replace nothing that they should not."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from fishmodel.errors import InputError

PathLike = str | os.PathLike[str]
SIGNED_BYTES = 1_000_000  # a PDF file names its writer just before its index, which can be long


@contextmanager
def _writing(target: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {target}: {error.strerror or error}", "choose another path") from None


@contextmanager
def _staging(target: Path) -> Iterator[Path]:
    """A scratch folder beside the target, from which a rename is atomic."""
    with _writing(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".fishmodel-", dir=target.parent) as scratch:
            yield Path(scratch)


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


def check_file(path: PathLike, kind: str, is_ours: Callable[[bytes], bool]) -> None:
    """A result of this `kind` goes to a new or empty file, or in place of an earlier one, known by its contents."""
    with _writing(path):
        if Path(path).is_dir():
            raise InputError(f"{path} is a folder, and {kind} is one file", "give the output another name")
        if Path(path).is_file() and (content := _ends(Path(path))) and not is_ours(content):
            raise InputError(f"{path} is not {kind}, so it is left alone", "move it, or give the output another name")


def _ends(path: Path) -> bytes:
    """The start and the end of a file, where formats name the program that wrote them."""
    with path.open("rb") as file:
        start = file.read(SIGNED_BYTES)
        file.seek(max(len(start), path.stat().st_size - SIGNED_BYTES))
        return start + file.read()


def check_folder(path: PathLike, kind: str, is_ours: Callable[[Path], bool]) -> None:
    """A result of this `kind` goes to a new or empty folder, or in place of an earlier one."""
    target = Path(path).resolve()
    with _writing(path):
        nearest = next(each for each in (target, *target.parents) if each.exists())
        if not nearest.is_dir() or not os.access(nearest.parent if nearest == target else nearest, os.W_OK):
            raise InputError(f"cannot write {kind} at {path}", "choose another folder with -o")
        if nearest == target and any(target.iterdir()) and not is_ours(target):
            raise InputError(f"{path} holds other files and is not {kind}, so it is left alone", "give -o a new folder")
    if Path.cwd().is_relative_to(target):
        raise InputError(f"{kind} replaces its whole folder, and you are working in {path}", "give -o a subfolder")
