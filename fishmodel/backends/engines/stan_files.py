"""A Stan job as files that CmdStan reads."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import stanio

from fishmodel.backends.engines.job import Job

SIGNIFICANT_FIGURES = 17  # every double survives the trip through text

# cmdstanpy's names for CmdStan's arguments, under the heading that each follows on the command line
ARGUMENTS = {
    "adapt": {
        "adapt_engaged": "engaged",
        "adapt_delta": "delta",
        "adapt_init_phase": "init_buffer",
        "adapt_metric_window": "window",
        "adapt_step_size": "term_buffer",
    },
    "algorithm=hmc": {"metric": "metric", "inv_metric": "metric_file", "step_size": "stepsize"},
    "engine=nuts": {"max_treedepth": "max_depth"},
}

README = """\
# Running this model in CmdStan

Set `CMDSTAN` to CmdStan's folder and run these commands here; make cannot build in a path that has a space.
A CmdStan from conda needs its own compiler: activate its environment, or set `CXX` to the compiler that
`fishmodel doctor` names. Chain k writes its draws to `draws_k.csv`.

```sh
make -C "$CMDSTAN" "$PWD/model"
{commands}
```
"""


def write_stan(job: Job, folder: Path) -> None:
    """Write the code, its inputs and a README with the commands that run them."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.stan").write_text(job.code, encoding="utf-8")
    data, inits = write_inputs(job, folder)
    commands = [
        f"./model id={chain} random seed={job.seed} data file={data} init={init} "
        f"output file=draws_{chain}.csv sig_figs={SIGNIFICANT_FIGURES} \\\n  "
        + " ".join(_sampler_arguments(job, chain, folder))
        for chain, init in zip(job.chain_ids, inits, strict=True)
    ]
    (folder / "README.md").write_text(README.format(commands="\n".join(commands)))


def write_inputs(job: Job, folder: Path) -> tuple[str, list[str]]:
    """Write the data and each chain's initial values, and return the files' names."""
    inits = [_write(folder, f"inits_{chain}.json", values) for chain, values in enumerate(job.inits, 1)]
    return _write(folder, "data.json", job.data), inits


def _write(folder: Path, name: str, values: Mapping[str, Any]) -> str:
    (folder / name).write_text(stanio.dump_stan_json(values) + "\n")
    return name


def _sampler_arguments(job: Job, chain: int, folder: Path) -> list[str]:
    # A list holds one value per chain.
    options = {
        name: value[chain - 1] if isinstance(value, list) else value
        for name, value in job.stan.items()
        if value is not None
    }
    options["adapt_engaged"] = int(options.get("adapt_engaged", job.warmup > 0))
    if "inv_metric" in options:
        metric = options["inv_metric"]
        metric = metric if isinstance(metric, Mapping) else {"inv_metric": metric}
        dense = options.get("metric", "dense" if np.ndim(metric["inv_metric"]) == 2 else "diag").startswith("dense")
        options["metric"] = "dense_e" if dense else "diag_e"
        per_chain = isinstance(job.stan["inv_metric"], list)
        options["inv_metric"] = _write(folder, f"metric_{chain}.json" if per_chain else "metric.json", metric)
    elif "metric" in options:
        options["metric"] = options["metric"].removesuffix("_e") + "_e"
    words = ["sample", f"num_warmup={job.warmup}", f"num_samples={job.iterations}", f"thin={job.thin}"]
    if options.pop("fixed_param", False):
        return [*words, "algorithm=fixed_param"]
    for heading, names in ARGUMENTS.items():
        words += [heading, *(f"{word}={options.pop(name)}" for name, word in names.items() if name in options)]
    if options:
        raise ValueError(f"no CmdStan argument is known for {sorted(options)}")
    return words
