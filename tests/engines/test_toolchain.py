import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from fishmodel.backends.engines import cache, doctor
from fishmodel.backends.engines.cmdstan import CmdStan, compile_program, find_cmdstan
from fishmodel.backends.engines.processes import chain_pool, run_tool
from fishmodel.errors import EngineError


@pytest.fixture
def root(tmp_path, monkeypatch):
    """An empty cache with a space in its path, on a machine with no CmdStan."""
    monkeypatch.setenv("FISHMODEL_CACHE", str(tmp_path / "my cache"))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("CMDSTAN", raising=False)
    monkeypatch.delenv("CONDA_PREFIX", raising=False)
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    monkeypatch.setattr(cache, "LINKS", tmp_path)
    return cache.cache_root()


def fake_cmdstan(home, version):
    (home / "bin").mkdir(parents=True)
    (home / "bin" / "stanc").write_text('#!/bin/sh\ncp "$1" model.hpp\n')
    (home / "bin" / "stanc").chmod(0o755)
    (home / "makefile").write_text(f"CMDSTAN_VERSION := {version}\n%: %.hpp\n\tcp $< $@\n")
    return CmdStan(home, version)


def test_a_path_with_a_space_is_reached_through_a_private_link(root, tmp_path):
    cache.ensure(root / "entry", lambda target: target.write_text("made"))
    assert " " not in str(root)
    assert (tmp_path / "my cache" / "entry").read_text() == "made"
    root.parent.chmod(0o777)
    with pytest.raises(EngineError, match="not private"):
        cache.cache_root()


def test_concurrent_runs_build_an_entry_once(root):
    builds, together = [], threading.Barrier(4)

    def build(target):
        builds.append(target)
        target.write_text("whole")

    def run(_):
        together.wait()
        cache.ensure(root / "entry", build)
        return (root / "entry").read_text()

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(run, range(4))) == ["whole"] * 4
    assert len(builds) == 1


def test_an_interrupted_build_leaves_nothing(root):
    def build(target):
        target.write_text("half")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cache.ensure(root / "entry", build)
    assert not (root / "entry").exists() and not list(root.glob("work/build-*"))


def test_scratch_left_by_a_killed_run_is_removed_once_old(root):
    cache.ensure(root / "first", Path.touch)
    for name in ["build-old", "build-running"]:
        (root / "work" / name).mkdir()
    os.utime(root / "work" / "build-old", (0, 0))
    cache.ensure(root / "second", Path.touch)
    assert [path.name for path in root.glob("work/build-*")] == ["build-running"]


def test_an_unusable_cache_is_explained(root, tmp_path):
    (tmp_path / "my cache").write_text("a file")
    with pytest.raises(EngineError, match="FISHMODEL_CACHE"):
        cache.ensure(root / "entry", Path.touch)
    assert ("cache", False) in [finding[:2] for finding in doctor()]


def test_programs_are_keyed_by_code_and_toolchain_and_the_least_used_go(root, tmp_path, monkeypatch):
    monkeypatch.setattr("fishmodel.backends.engines.cmdstan.PROGRAMS_KEPT", 2)
    cmdstan = fake_cmdstan(tmp_path / "cmdstan", "2.39.0")
    first, second = (compile_program(cmdstan, code)[0] for code in ["first", "second"])
    assert (first.read_text(), second.read_text()) == ("first", "second")
    os.utime(first, (1, 1))
    os.utime(second, (2, 2))
    assert compile_program(cmdstan, "first") == (first, 0)
    upgraded, _ = compile_program(CmdStan(cmdstan.home, "2.40.0"), "first")
    assert set((root / "programs").iterdir()) == {first, upgraded}


def test_the_users_own_cmdstan_is_preferred_if_new_enough(root, tmp_path, monkeypatch):
    monkeypatch.setenv("CMDSTAN", str(fake_cmdstan(tmp_path / "old", "2.36.0").home))
    assert find_cmdstan() is None
    assert [finding[:2] for finding in doctor()[:2]] == [("CMDSTAN", False), ("CmdStan", False)]
    assert not (tmp_path / "my cache").exists()
    for version in ["2.100.0", "2.38.0"]:
        fake_cmdstan(tmp_path / ".cmdstan" / f"cmdstan-{version}", version)
    assert find_cmdstan().version == "2.100.0"
    monkeypatch.setenv("CMDSTAN", str(fake_cmdstan(tmp_path / "named", "2.37.0").home))
    assert find_cmdstan().version == "2.37.0"


def test_chains_get_one_blas_thread_and_a_crash_is_named(monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "8")
    with (
        pytest.raises(EngineError, match=r"(?s)chain 2.*signal: Terminated"),
        chain_pool("sh", range(1, 4), progress=False, fraction=len, excerpt=str) as pool,
    ):
        outputs = [
            pool.run(chain, ["sh", "-c", line])
            for chain, line in enumerate(["echo $OPENBLAS_NUM_THREADS", "kill $$", "echo late"], 1)
        ]
    assert outputs == ["1\n", None, None]


def test_a_missing_tool_is_named(tmp_path):
    with pytest.raises(EngineError, match=r"cannot run .*absent"):
        run_tool([tmp_path / "absent"], "it failed")


def test_writing_is_repeatable_and_needs_no_engine(root, tmp_path):
    script = """
import sys, pathlib
from fishmodel.backends.engines import Job, write_jags, write_stan
job = Job("code", {"x": [1.5, 2], "n": 2}, [{"a": 1}, {}], ["a"], 10, 10, 1, 1)
write_stan(job, pathlib.Path(sys.argv[1], "stan"))
write_jags(job, pathlib.Path(sys.argv[1], "jags"))
assert not {"cmdstanpy", "pandas", "pyjags", "rattler", "rich"} & set(sys.modules)
"""
    written = []
    for folder in [tmp_path / "first", tmp_path / "second"]:
        subprocess.run([sys.executable, "-c", script, folder], check=True, cwd=Path(__file__).parents[2])
        written.append({file.relative_to(folder): file.read_bytes() for file in folder.glob("*/*")})
    assert written[0] == written[1] and len(written[0]) == 11
    assert not (tmp_path / "my cache").exists()
