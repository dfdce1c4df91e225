"""The study in docs/calibration.md: `python benchmarks/calibration/run.py`. A rerun takes up where it stopped."""

from __future__ import annotations

from pathlib import Path

import click

import fishmodel
from fishmodel.results.calibration import Calibration, p_text

HERE = Path(__file__).parent
MODELS = {"m2": "M2-like", "m3": "M3-like", "spatial": "Spatial", "poisson": "Poisson mixed", "wrong": "Wrong"}
BACKENDS = ("laplace", "jags", "stan")
HEADINGS = (
    "Model",
    "Back end",
    "Replicates",
    "Untrusted fits",
    "Quantities",
    "Coverage of 90% intervals",
    "Smallest p",
    "Threshold",
    "Verdict",
)


def cells(calibration: Calibration) -> list[object]:
    tests, done = calibration.summary(), calibration.replicates.values()
    failing = sum(tests["finding"] != "ok")
    return [
        f"{len(done)}" + f" ({len(calibration.failures)} more failed)" * bool(calibration.failures),
        sum(not each.trusted for each in done),
        len(tests),
        f"{tests['coverage_90'].min():.2f} to {tests['coverage_90'].max():.2f}",
        p_text(tests["p_value"].min()),
        f"{calibration.threshold:.2g}",
        "passes" if calibration.verdict.ok else "**fails**" + f", on {failing}" * bool(failing),
    ]


@click.command()
@click.option("-n", "--replicates", default=200, show_default=True)
@click.option("--model", "models", type=click.Choice(list(MODELS)), multiple=True, help="[default: all]")
@click.option("--backend", "backends", type=click.Choice(BACKENDS), multiple=True, help="[default: all]")
@click.option("-o", "--output", type=click.Path(path_type=Path), default="fits/calibration", show_default=True)
@click.option("--cores", type=int)
@click.option("--scheduler")
@click.option("--refit", is_flag=True, help="Start again, as is needed after a change to fishmodel's code.")
def main(models: tuple[str, ...], backends: tuple[str, ...], output: Path, **options: object) -> None:
    """Calibrate each model on each back end, and the wrong model on the first, and print a Markdown table."""
    print("| " + " | ".join(HEADINGS) + " |\n" + "|---" * len(HEADINGS) + "|")
    for model in models or MODELS:
        source = HERE / "m2.yaml" if model == "wrong" else None
        for backend in (backends or BACKENDS)[: 1 if source else None]:
            spec, folder = HERE / f"{model}.yaml", output / f"{model}-{backend}"
            found = fishmodel.calibrate(spec, simulate_from=source, backend=backend, output=folder, **options)
            print("| " + " | ".join(map(str, [MODELS[model], backend, *cells(found)])) + " |", flush=True)


if __name__ == "__main__":
    main()
