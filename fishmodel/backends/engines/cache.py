"""The user's cache: entries appear whole or not at all, whatever else runs or is interrupted."""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import stat
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import platformdirs

from fishmodel.errors import EngineError

ABANDONED_AFTER_SECONDS = 24 * 3600
LINKS = Path("/tmp")  # not TMPDIR: installed engines remember their path, so it must never change


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:24]


def cache_folder() -> Path:
    return Path(os.environ.get("FISHMODEL_CACHE") or platformdirs.user_cache_dir("fishmodel")).expanduser().absolute()


def cache_root() -> Path:
    """The cache under a name that make and the shell can take: a link to it, if its own has a space or the like."""
    folder = cache_folder()
    if re.fullmatch(r"[\w/.+-]+", str(folder)):
        return folder
    links = LINKS / f"fishmodel-{os.getuid()}"
    links.mkdir(mode=0o700, exist_ok=True)
    status = links.lstat()
    if status.st_uid != os.getuid() or not stat.S_ISDIR(status.st_mode) or status.st_mode & 0o022:
        raise EngineError(f"{links} is not private to you; set FISHMODEL_CACHE to a path without spaces")
    link = links / digest(str(folder))
    with suppress(FileExistsError):
        link.symlink_to(folder)
    return link


def ensure(entry: Path, build: Callable[[Path], None]) -> None:
    """Unless `entry` exists, have `build` make it at a scratch path, and move it into place."""
    if entry.exists():
        return
    from filelock import FileLock

    work = cache_root() / "work"
    try:
        (cache_folder() / work.name).mkdir(parents=True, exist_ok=True)
        # Entries share 256 locks, so that lock files do not pile up. No build may call `ensure` itself.
        with FileLock(work / f"{digest(str(entry))[:2]}.lock"):
            if entry.exists():
                return
            _remove_abandoned(work)
            with tempfile.TemporaryDirectory(prefix="build-", dir=work, ignore_cleanup_errors=True) as scratch:
                built = Path(scratch) / entry.name
                build(built)
                entry.parent.mkdir(parents=True, exist_ok=True)
                built.rename(entry)
    except OSError as error:
        raise EngineError(
            f"cannot write to the cache {cache_folder()}: {error}\n  fix: set FISHMODEL_CACHE to a folder with room"
        ) from error


def keep_recent(folder: Path, count: int) -> None:
    """Remove all but the `count` files that were touched last."""
    with suppress(FileNotFoundError):  # another run is doing the same
        for file in sorted(folder.iterdir(), key=lambda file: -file.stat().st_mtime)[count:]:
            file.unlink()


def _remove_abandoned(work: Path) -> None:
    for scratch in work.glob("build-*"):
        with suppress(FileNotFoundError):
            if time.time() - scratch.stat().st_mtime > ABANDONED_AFTER_SECONDS:
                shutil.rmtree(scratch, ignore_errors=True)
