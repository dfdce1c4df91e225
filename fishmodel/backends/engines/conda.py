"""Programs from conda-forge, installed into the cache."""

from __future__ import annotations

import sys
from pathlib import Path

from fishmodel.backends.engines.cache import cache_folder, cache_root, ensure
from fishmodel.backends.engines.processes import run_tool
from fishmodel.text import announce


def conda_prefix(name: str) -> Path:
    return cache_root() / "conda" / name


def conda_install(name: str, *specs: str) -> Path:
    """The prefix called `name`, which gets the packages `specs` the first time."""
    prefix = conda_prefix(name)

    def build(target: Path) -> None:
        wanted = ", ".join(specs)
        announce(f"Installing {wanted} from conda-forge into {cache_folder()} (once only)")
        run_tool(
            [sys.executable, "-P", Path(__file__).with_name("conda_worker.py"), target, prefix, *specs],
            f"could not install {wanted} from conda-forge; check the connection, or install it yourself",
        )

    ensure(prefix, build)
    return prefix
