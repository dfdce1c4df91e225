"""Real processes, really killed."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import psutil
import pytest

import fishmodel
from fishmodel.api.batches import running
from fishmodel.api.batches.workers import Workers
from fishmodel.errors import InputError
from tests.batches.conftest import assert_exact, stocks

UNGUARDED = "import fishmodel\nfishmodel.fit_many('trend.yaml', by='stock', output='out', cores=1, progress=True)"


@pytest.fixture
def frame(project):
    (frame := stocks([f"s{i:02}" for i in range(16)])).to_csv("stocks.csv", index=False)
    return frame


def test_killing_a_worker_and_then_the_batch_loses_nothing(frame, here):
    Path("script.py").write_text(UNGUARDED)
    with subprocess.Popen([sys.executable, "script.py"], stderr=subprocess.PIPE, text=True) as batch:

        def workers():
            return [each for each in psutil.Process(batch.pid).children() if "--process-name" in each.cmdline()]

        finished = (line for line in batch.stderr if line.startswith("["))
        lines = [next(finished)]
        workers()[0].kill()
        lines += [next(finished) for _ in range(4)]
        [survivor] = workers()
        batch.kill()
        batch.stderr.read()  # ends when the orphaned worker does
    assert all(line.endswith(": ok\n") for line in lines)
    assert not survivor.is_running() or survivor.status() == psutil.STATUS_ZOMBIE
    again = fishmodel.fit_many("trend.yaml", by="stock", output="out", scheduler=here)
    assert 5 <= again.fits()["reused"].sum() < 16
    assert_exact(again.summary(), frame)


def test_a_task_that_always_kills_its_worker_fails_alone():
    def work(task, _):
        if task == "fatal":
            os.kill(os.getpid(), signal.SIGKILL)
        return 1 / task

    results = dict(Workers(cores=1).run(work, {"a": "fatal", "b": 0, "c": 4}))
    assert "killed 3 times" in results["a"].cause and "ZeroDivisionError" in results["b"].cause
    assert results["c"] == 0.25


def test_a_dask_batch_survives_a_killed_worker_and_an_interrupt(frame, monkeypatch):
    distributed = pytest.importorskip("distributed")
    saved, unpack = [], running.unpack

    def sabotage(*arguments):
        unpack(*arguments)
        saved.append(arguments[1])
        if len(saved) == 1:
            os.kill(cluster.workers[0].pid, signal.SIGKILL)
        if len(saved) == 6:
            raise KeyboardInterrupt

    monkeypatch.setattr(running, "unpack", sabotage)
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **loopback) as cluster:
        options = {"by": "stock", "output": "out", "scheduler": cluster.scheduler_address}
        with pytest.raises(KeyboardInterrupt):
            fishmodel.fit_many("trend.yaml", **options)
        batch = fishmodel.fit_many("trend.yaml", **options)
    assert batch.fits()["reused"].sum() == 6 and len(set(saved)) == len(saved) == 16
    assert_exact(pd.read_csv("out/summary.csv"), frame)


def test_a_malformed_address_is_named(project):
    pytest.importorskip("distributed")
    with pytest.raises(InputError, match="not a scheduler's address"):
        fishmodel.fit_many("trend.yaml", by="stock", scheduler="nonsense://127.0.0.1:1")
