"""Usage: pyjags_worker.py MODEL [TASK RESULT]

Parses a model with pyjags, and runs one chain of it if given a task. It prints what the `jags` program would.
"""

import importlib.util
import pickle
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np


def open_console() -> Any:
    # Register the package without running its __init__, which spends seconds importing ArviZ.
    spec = importlib.util.find_spec("pyjags")
    assert spec
    sys.modules["pyjags"] = importlib.util.module_from_spec(spec)
    from pyjags.console import Console

    print(f"Welcome to JAGS {Console.version()}")
    return Console()


def advance(console: Any, iterations: int, step: int) -> None:
    for done in range(0, iterations, step):
        console.update(min(step, iterations - done))
        print("*", end="", flush=True)
    print()


def run_chain(console: Any, model: str, task: dict[str, Any]) -> dict[str, Any]:
    from pyjags.modules import load_module

    for module in ["basemod", "bugs", *task["modules"]]:
        load_module(module)
    start = time.process_time()
    console.checkModel(model)

    def with_na(arrays: dict[str, Any]) -> dict[str, Any]:
        return {name: np.where(np.isnan(array), console.na(), array) for name, array in arrays.items()}

    used = console.variableNames()
    console.compile(with_na({name: array for name, array in task["data"].items() if name in used}), 1, True)
    console.setRNGname(task["rng"], 1)
    console.setParameters(with_na(task["inits"]), 1)
    console.initialize()
    advance(console, *task["warmup"])
    if not console.checkAdaptation():
        print("Adaptation incomplete")
    console.adaptOff()
    for name in task["monitors"]:
        console.setMonitor(name, task["thin"], "trace")
    advance(console, *task["sampling"])
    values = {
        name: np.moveaxis(np.where(trace == console.na(), np.nan, trace)[..., 0], -1, 0)  # from (*shape, draw, chain)
        for name, trace in console.dumpMonitors("trace", False).items()
    }
    return {"values": values, "import_seconds": start}


def main(model: str, task: str = "", result: str = "") -> None:
    console = open_console()
    if task:
        Path(result).write_bytes(pickle.dumps(run_chain(console, model, pickle.loads(Path(task).read_bytes()))))
    else:
        console.checkModel(model)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except Exception as error:
        sys.exit(str(error))
