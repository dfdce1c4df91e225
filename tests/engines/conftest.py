import os
import pickle
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

# No __main__ guard, as in a user's script.
SCRIPT = """
import os, pickle, sys
from fishmodel.backends import engines
from fishmodel.backends.engines import processes

follow = processes.ChainPool._follow
def report(self, chain, process):
    os.write(1, b"%d\\n" % process.pid)
    return follow(self, chain, process)
processes.ChainPool._follow = report
if {hide_pyjags}:
    sys.modules["pyjags"] = None
engines.{function}(pickle.load(sys.stdin.buffer), progress=False, cores=1)
"""


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """The folder that temporary files go to."""
    folder = tmp_path / "temporary files"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder


@pytest.fixture
def interrupt(scratch):
    """Interrupts an endless job in another Python, and checks that no chain or file is left and none starts later."""

    def run(function, job):
        script = SCRIPT.format(function=function, hide_pyjags=sys.modules.get("pyjags", True) is None)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen([sys.executable, "-c", script], cwd=Path(__file__).parents[2], **pipes) as python:
            try:
                python.stdin.write(pickle.dumps(job))
                python.stdin.flush()
                chain = int(python.stdout.readline())
                time.sleep(0.2)
                python.send_signal(signal.SIGINT)
                later_chains, errors = python.communicate(timeout=60)
            finally:
                python.kill()
        assert b"KeyboardInterrupt" in errors
        assert not later_chains
        with pytest.raises(ProcessLookupError):
            os.kill(chain, 0)
        assert not list(scratch.iterdir())

    return run
