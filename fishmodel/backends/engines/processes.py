"""Child processes: build tools one at a time, and chains side by side. None outlives an interrupt."""

from __future__ import annotations

import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from fishmodel.errors import EngineError

# The matrices are tiny, so extra BLAS threads would only spin.
ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)
Command = Sequence[str | Path]


def cpu_seconds() -> float:
    """CPU time of this process and of its finished children."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def usable_cores(asked: int | None) -> int:
    """By default, all that this process may run on."""
    return asked or (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)


def failure(what: str, output: str, status: int = 1, most: int = 12) -> EngineError:
    """An error that quotes the last distinct lines of a program's output."""
    lines = list(dict.fromkeys(line.rstrip()[:300] for line in output.splitlines() if line.strip()))[-most:]
    if status < 0:
        lines.append(f"stopped by a signal: {signal.strsignal(-status)}")
    return EngineError("\n  ".join([f"{what}:", *lines]))


def _start(
    command: Command, cwd: Path | None, env: Mapping[str, str] | None, group: int | None = None
) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(
            command,
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
            process_group=group,
        )
    except OSError as error:
        raise EngineError(f"cannot run {command[0]}: {error.strerror}") from error


def run_tool(
    command: Command,
    what: str,
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    excerpt: Callable[[str], str] = str,
) -> str:
    """The output of a command; if it fails, an error that begins with `what` and quotes an excerpt."""
    with _start(command, cwd, env, group=0) as process:
        try:
            output = process.communicate()[0].decode(errors="replace")
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # the group: make has children of its own
            raise
    if process.returncode:
        raise failure(what, excerpt(output), process.returncode)
    return output


class ChainPool:
    """Runs one process per chain, from any thread. The first failure, or `stop`, ends them all."""

    def __init__(self, engine: str, excerpt: Callable[[str], str], show: Callable[[int, str], None] | None) -> None:
        self.error: EngineError | None = None
        self._engine, self._excerpt, self._show = engine, excerpt, show
        self._processes: list[subprocess.Popen[bytes]] = []
        self._lock = threading.Lock()
        self._stopped = False

    def run(self, chain: int, command: Command, cwd: Path | None = None) -> str | None:
        """The output of the chain, or None if it did not finish."""
        try:
            with self._lock:
                if self._stopped:
                    return None
                process = _start(command, cwd, os.environ | ONE_THREAD)
                self._processes.append(process)
            output = self._follow(chain, process)
            if process.returncode:
                raise failure(f"{self._engine} failed in chain {chain}", self._excerpt(output), process.returncode)
        except EngineError as error:
            self.stop(error)
            return None
        return output

    def stop(self, error: EngineError | None = None) -> None:
        with self._lock:
            if not self._stopped:
                self._stopped, self.error = True, error
            for process in self._processes:
                process.kill()

    def _follow(self, chain: int, process: subprocess.Popen[bytes]) -> str:
        output = bytearray()
        with process:
            assert process.stdout
            while chunk := process.stdout.read(1 << 16):
                output += chunk
                if self._show:
                    self._show(chain, output[-4096:].decode(errors="replace"))
        return output.decode(errors="replace")


@contextmanager
def chain_pool(
    engine: str, chains: range, *, progress: bool, fraction: Callable[[str], float], excerpt: Callable[[str], str]
) -> Iterator[ChainPool]:
    """`fraction` reads how far a chain has got from the end of its output, and `excerpt` why it failed."""
    with _bars(chains, fraction) if progress else nullcontext() as show:
        pool = ChainPool(engine, excerpt, show)
        try:
            yield pool
        except Exception:
            if not pool.error:  # otherwise this is only a consequence
                raise
        finally:
            pool.stop()
    if pool.error:
        raise pool.error


@contextmanager
def _bars(chains: range, fraction: Callable[[str], float]) -> Iterator[Callable[[int, str], None]]:
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False, refresh_per_second=5) as bars:
        tasks = {chain: bars.add_task(f"chain {chain}", total=1) for chain in chains}

        def show(chain: int, output: str) -> None:
            if done := fraction(output):
                bars.update(tasks[chain], completed=done)

        yield show
