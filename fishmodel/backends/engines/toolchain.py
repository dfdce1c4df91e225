"""The state of the engines, and installing them ahead of first use."""

from __future__ import annotations

import os
import shutil
from pathlib import Path
from typing import Literal

from fishmodel.backends.engines.cache import cache_folder
from fishmodel.backends.engines.cmdstan import OLDEST, find_cmdstan, require_cmdstan
from fishmodel.backends.engines.jags import find_jags, parse, require_jags
from fishmodel.errors import EngineError

Finding = tuple[str, bool, str]  # what, whether it is ready, and a detail or a fix


def doctor() -> list[Finding]:
    """Look at each part of the toolchain, installing nothing."""
    return [*_stan(), _jags(), _cache()]


def install(engine: Literal["stan", "jags"]) -> None:
    """Do now whatever the engine's first fits would have to."""
    if engine == "stan":
        require_cmdstan().precompile_header()
    else:
        require_jags()


def _stan() -> list[Finding]:
    cmdstan = find_cmdstan()
    findings = []
    if (named := os.environ.get("CMDSTAN")) and not (cmdstan and cmdstan.home == Path(named).absolute()):
        findings.append(("CMDSTAN", False, f"{named} is not a built CmdStan {OLDEST} or later, so it is ignored"))
    if not cmdstan:
        return [*findings, ("CmdStan", False, "not installed; the first Stan fit downloads it (about 210 MB)")]
    make, compiler = cmdstan.tools()
    compilers = [compiler] if compiler else [*os.environ.get("CXX", "").split()[:1], "g++", "clang++"]
    findings.append(("CmdStan", True, f"{cmdstan.version} in {cmdstan.home}"))
    for what, names in [("make", [make]), ("C++ compiler", compilers)]:
        path = next(filter(None, map(shutil.which, names)), None)
        findings.append((what, bool(path), path or f"not found; install {names[0]}, which this CmdStan needs"))
    return findings


def _jags() -> Finding:
    driver = find_jags()
    if not driver:
        return "JAGS", False, "not installed; the first JAGS fit downloads it (about 20 MB)"
    try:
        return "JAGS", True, f"{parse(driver, 'model { x ~ dnorm(0, 1) }')} through {driver}"
    except EngineError as error:
        return "JAGS", False, f"{driver} does not run; reinstall it. {error}"


def _cache() -> Finding:
    folder = cache_folder()
    nearest = next(path for path in [folder, *folder.parents] if path.exists())
    if nearest.is_dir() and os.access(nearest, os.W_OK):
        return "cache", True, f"{folder} ({shutil.disk_usage(nearest).free / 1e9:.0f} GB free)"
    return "cache", False, f"{folder} cannot be written; set FISHMODEL_CACHE to a folder that can"
