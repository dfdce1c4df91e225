"""Finding or installing CmdStan, and compiling programs with it through the cache."""

from __future__ import annotations

import os
import re
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from fishmodel.backends.engines.cache import cache_root, digest, ensure, keep_recent
from fishmodel.backends.engines.conda import conda_install, conda_prefix
from fishmodel.backends.engines.processes import cpu_seconds, run_tool
from fishmodel.errors import EngineError
from fishmodel.text import announce

OLDEST = "2.37"  # cmdstanpy 2 runs nothing older
# Range checks stay on, as they cost nothing measurable. stanc --O1 is off: it fails on some valid programs.
FLAGS: dict[str, tuple[str, ...]] = {"stanc": (), "make": ("O=3",)}
PROGRAMS_KEPT = 200


@dataclass(frozen=True)
class CmdStan:
    home: Path
    version: str

    @property
    def ours(self) -> bool:
        return self.home.is_relative_to(conda_prefix("cmdstan"))

    @property
    def header(self) -> Path:
        """The precompiled header of the cached CmdStan; other installations keep their own."""
        return self.home / "stan/src/stan/model/model_header.hpp.gch"

    @property
    def settings(self) -> str:
        local = self.home / "make" / "local"
        return local.read_text() if local.exists() else ""

    def tools(self) -> tuple[str, str | None]:
        """make, and the C++ compiler if CmdStan came with one: a conda prefix has both, without being activated."""
        make = os.environ.get("MAKE", "make")
        folder = self.home.parent
        if not (folder.parent / "conda-meta").is_dir():
            return make, None
        compilers = [*folder.glob("*-conda-*-g++"), *folder.glob("*-apple-*-clang++")]
        return str(folder / "make") if (folder / "make").exists() else make, str(compilers[0]) if compilers else None

    def translate(self, code: str, folder: Path) -> None:
        """Write model.hpp, and leave no model.stan, for which make would spend seconds listing dependencies."""
        source = folder / "model.stan"
        source.write_text(code, encoding="utf-8")
        run_tool([self.home / "bin" / "stanc", *FLAGS["stanc"], source.name], "Stan rejected the code", cwd=folder)
        source.unlink()

    def make(self, target: Path, header: Path | None) -> None:
        make, compiler = self.tools()
        command = [make, "--silent", *FLAGS["make"], str(target)]
        if compiler:
            command.append(f"CXX={compiler}")
        if header:
            command += ["PRECOMPILED_HEADERS=true", f"PRECOMPILED_MODEL_HEADER={header}"]
        # Flags meant for an outer make, or for another compiler, must not reach this build.
        foreign = r"MAKEFLAGS|MFLAGS" + (r"|(CXX|CPP|LD)FLAGS|STAN_.*|TBB_.*" if self.ours else "")
        env = {name: value for name, value in os.environ.items() if not re.fullmatch(foreign, name)}
        env["TMPDIR"] = str(target.parent)  # a killed compiler leaves its files behind
        run_tool(command, f"the C++ build failed in {self.home}", cwd=self.home, env=env, excerpt=_compiler_errors)

    def precompile_header(self) -> None:
        def build(target: Path) -> None:
            announce("Precompiling Stan's headers, to speed up this and every later compilation (once only)")
            self.make(target, target)

        if self.ours:
            ensure(self.header, build)


def _compiler_errors(output: str) -> str:
    return "\n".join(re.findall(r"^.*(?:error:|\*\*\*|[Nn]o such file|not found).*", output, re.MULTILINE)) or output


def _numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version)]


def _inspect(home: Path) -> CmdStan | None:
    if not ((home / "makefile").is_file() and (home / "bin" / "stanc").is_file()):
        return None
    version = re.search(r"^CMDSTAN_VERSION := (\S+)", (home / "makefile").read_text(), re.MULTILINE)
    return CmdStan(home, version[1]) if version and _numbers(version[1]) >= _numbers(OLDEST) else None


def find_cmdstan() -> CmdStan | None:
    """The first CmdStan that is built and new enough: the user's own, then the cached one."""
    homes = [Path(home) for home in [os.environ.get("CMDSTAN")] if home]
    homes += [Path(prefix, "bin", "cmdstan") for prefix in [os.environ.get("CONDA_PREFIX"), sys.prefix] if prefix]
    homes += sorted(Path.home().glob(".cmdstan/cmdstan-*"), key=lambda home: _numbers(home.name), reverse=True)
    homes.append(conda_prefix("cmdstan") / "bin" / "cmdstan")
    return next(filter(None, (_inspect(home.absolute()) for home in homes)), None)


def require_cmdstan() -> CmdStan:
    if not find_cmdstan():
        conda_install("cmdstan", f"cmdstan >={OLDEST},<3")
    if found := find_cmdstan():
        return found
    raise EngineError(f"the CmdStan in {conda_prefix('cmdstan')} is damaged\n  fix: delete that folder and run again")


def check_stan(code: str) -> None:
    """Raise stanc's complaint, if it has one."""
    with tempfile.TemporaryDirectory(prefix="fishmodel-") as folder:
        require_cmdstan().translate(code, Path(folder))


def compile_program(cmdstan: CmdStan, code: str) -> tuple[Path, float]:
    """The executable, and the CPU seconds that compiling took: 0 if it was in the cache."""
    programs = cache_root() / "programs"
    bare = " ".join(re.sub(r"//.*", "", code).split())  # titles and equations are comments, and layout is nothing
    program = programs / digest(bare, str(cmdstan.home), cmdstan.version, cmdstan.settings, repr(FLAGS))
    if program.exists():
        with suppress(OSError):  # a read-only cache still serves
            os.utime(program)
        return program, 0.0

    def build(target: Path) -> None:
        cmdstan.translate(code, target.parent)
        announce("Compiling the Stan program (once for each model structure)")
        model = target.with_name("model")
        cmdstan.make(model, cmdstan.header if cmdstan.ours and cmdstan.header.exists() else None)
        model.rename(target)

    start = cpu_seconds()
    if any(programs.glob("*")):  # the header would only delay someone's first answer
        cmdstan.precompile_header()
    ensure(program, build)
    keep_recent(programs, PROGRAMS_KEPT)
    return program, cpu_seconds() - start
