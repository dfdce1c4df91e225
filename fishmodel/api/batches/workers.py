"""Running tasks side by side, so that a failure or the death of a worker costs no other task."""

from __future__ import annotations

import os
import shutil
import signal
import tempfile
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor, as_completed
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from typing import Any, TypeVar

from fishmodel.backends.engines.processes import ONE_THREAD, usable_cores
from fishmodel.backends.run import Resources
from fishmodel.errors import FishmodelError, InputError
from fishmodel.text import announce

Key = TypeVar("Key")
Task = TypeVar("Task")
Result = TypeVar("Result")
Submit = Callable[..., Future[Any]]

TRIES = 3  # of a task whose worker dies
CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Failure:
    error: FishmodelError

    @classmethod
    def of(cls, error: BaseException) -> Failure:
        return cls(error if isinstance(error, FishmodelError) else FishmodelError(f"{type(error).__name__}: {error}"))

    @property
    def cause(self) -> str:
        """On one line."""
        return " ".join(str(self.error.args[0]).split())

    def __str__(self) -> str:
        return str(self.error) if isinstance(self.error, InputError) else f"error: {self.error}"


@dataclass(frozen=True)
class Workers:
    """`scheduler` is the address of a Dask scheduler, or any executor; by default, processes on this machine."""

    cores: int | None = None
    scheduler: str | Executor | None = None

    def __post_init__(self) -> None:
        if self.cores is not None and self.cores < 1:
            raise InputError(f"cores is {self.cores}", "give 1 or more")

    def run(
        self, work: Callable[[Task, Resources], Result], tasks: Mapping[Key, Task]
    ) -> Generator[tuple[Key, Result | Failure]]:
        """Each task's result, as it arrives. Closing the iterator stops the rest."""
        if not tasks:
            return
        count = min(len(tasks), usable_cores(self.cores))
        chains = (self.cores or 1) if self.scheduler else usable_cores(self.cores) // count
        attempt = partial(_attempt, work, Resources(cores=chains, quiet=True), version("fishmodel"))
        with self._pool(count) as submit:
            pending = {submit(attempt, task): key for key, task in tasks.items()}
            try:
                for future in as_completed(pending):
                    yield pending.pop(future), _result(future)
            finally:
                for future in pending if isinstance(self.scheduler, Executor) else ():  # our own pools are closed
                    future.cancel()

    @contextmanager
    def _pool(self, count: int) -> Iterator[Submit]:
        if isinstance(self.scheduler, Executor):
            yield self.scheduler.submit
        else:
            with _cluster(self.scheduler) if self.scheduler else _processes(count) as submit:
                yield submit


def _attempt(
    work: Callable[[Task, Resources], Result], resources: Resources, release: str, task: Task
) -> Result | Failure:
    try:
        if (own := version("fishmodel")) != release:
            raise FishmodelError(f"a worker has fishmodel {own}, not {release}\n  fix: install the same on all")
        return work(task, resources)
    except Exception as error:
        return Failure.of(error)


def _result(future: Future[Result | Failure]) -> Result | Failure:
    if future.cancelled():
        return Failure.of(FishmodelError("the scheduler dropped this task\n  fix: run the same command again"))
    return Failure.of(error) if (error := future.exception()) else future.result()


@contextmanager
def _cluster(address: str) -> Iterator[Submit]:
    """Dask itself gives a dead worker's task to another."""
    try:
        from distributed import Client
    except ImportError:
        raise FishmodelError("--scheduler needs Dask\n  fix: pip install distributed") from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except ValueError as error:
        raise InputError(f"{address} is not a scheduler's address: {error}", "write it as tcp://HOST:PORT") from None
    except (OSError, RuntimeError) as error:
        raise FishmodelError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        if not client.nthreads():
            announce(f"Waiting for workers to join {address}")
        yield client.get_executor(pure=False).submit


@contextmanager
def _processes(count: int) -> Iterator[Submit]:
    """A pool of one process for each core: when one dies, the whole of its pool is lost.

    loky's processes do not import the main script, so that needs no guard.
    """
    from loky import ProcessPoolExecutor

    warnings.filterwarnings("ignore", "A worker was restarted", module="loky")  # it renews one that has grown
    pools: dict[int, Any] = {}  # by the thread that feeds it
    lock, stopped = threading.Lock(), threading.Event()

    def call(*arguments: Any) -> Any:
        feeder = threading.get_ident()
        for _ in range(TRIES):
            with suppress(BrokenExecutor):
                with lock:
                    if stopped.is_set():
                        return None
                    if feeder not in pools:
                        pools[feeder] = ProcessPoolExecutor(
                            1, initializer=_serve, initargs=(os.getpid(), scratch), env=ONE_THREAD
                        )
                    future = pools[feeder].submit(*arguments)
                return future.result()
            with lock:
                pools.pop(feeder).shutdown()
        raise FishmodelError(f"its worker was killed {TRIES} times\n  fix: if memory ran out, lower --cores")

    with tempfile.TemporaryDirectory(prefix="fishmodel-") as scratch, ThreadPoolExecutor(count) as feeders:
        try:
            yield partial(feeders.submit, call)
        finally:
            with lock:
                stopped.set()
                for pool in pools.values():
                    pool.shutdown(kill_workers=True)


def _serve(parent: int, scratch: str) -> None:
    """A worker leaves interrupts to the batch, and does not outlive it."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        shutil.rmtree(scratch, ignore_errors=True)
        os.kill(os.getpid(), signal.SIGTERM)  # which stops the chains
        time.sleep(1)
        os._exit(1)

    tempfile.tempdir = scratch
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    signal.signal(signal.SIGINT, lambda *_: None)
    threading.Thread(target=watch, daemon=True).start()
