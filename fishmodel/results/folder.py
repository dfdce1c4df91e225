"""The fit folder. It stands alone: the model is rebuilt from the spec, data, mesh and default priors inside it."""

from __future__ import annotations

import hashlib
import json
import math
from contextlib import suppress
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fishmodel.backends.run import Run
from fishmodel.backends.verdict import Verdict
from fishmodel.dsl import read_spec, to_yaml
from fishmodel.dsl.spec import MeshSpec
from fishmodel.errors import InputError, Problem
from fishmodel.model import Model, build_model
from fishmodel.model.describe import default_priors
from fishmodel.model.parameters import Prior
from fishmodel.results.output import PathLike, check_folder, new_folder
from fishmodel.results.posterior import from_tree, to_tree
from fishmodel.results.summaries import effect_table, parameter_table, residual_table
from fishmodel.spatial import Mesh, Projection, read_mesh
from fishmodel.tables import restore, store, write_csv

FORMAT = 1
RECORD, SPEC, DATA, POSTERIOR = "fit.json", "spec.yaml", "data.csv", "posterior.nc"
NODES, TRIANGLES, SUPPLIED_NODES = "mesh_nodes.csv", "mesh_triangles.csv", "mesh_nodes_as_supplied.csv"
TABLES = ("summary.csv", "effects.csv", "residuals.csv")
FILES = (RECORD, SPEC, DATA, POSTERIOR, NODES, TRIANGLES, SUPPLIED_NODES, *TABLES, "model.stan", "model.jags")


def read_record(path: PathLike) -> dict[str, Any] | None:
    """The contents of fit.json, if this is a fit folder."""
    with suppress(OSError, ValueError):
        record = json.loads((Path(path) / RECORD).read_text("utf-8"))
        if isinstance(record, dict) and "format" in record and "fishmodel" in record.get("versions", ()):
            return record
    return None


def check_target(path: PathLike) -> None:
    check_folder(path, "a fit", lambda folder: read_record(folder) is not None)


def _record(run: Run) -> dict[str, Any]:
    model, verdict = run.model, run.verdict
    findings = {
        kind: [{"cause": each.cause, "fix": each.fix} for each in getattr(verdict, kind)]
        for kind in ("faults", "notes")
    }
    return {
        "format": FORMAT,
        "title": model.spec.title,
        **{name: value for name, value in asdict(model.spec.fit).items() if name != "span"},
        "approximate": run.approximate,
        "verdict": {"ok": verdict.ok, "evidence": verdict.evidence, **findings},
        "diagnostics": {name: value for name, value in run.diagnostics.items() if math.isfinite(value)},
        "cpu_seconds": {name: round(value, 3) for name, value in run.cpu_seconds.items()},
        "method": run.method,
        "versions": {name: version(name) for name in ("fishmodel", "numpy", "scipy", "arviz-stats")} | run.versions,
        "projection": model.space and asdict(model.space.projection),
        "default_priors": {name: asdict(prior) for name, prior in default_priors(model).items()},
    }


def _digests(folder: Path) -> dict[str, str]:
    """Of the files that the model is rebuilt from, as text, so that git may change their line endings."""
    present = (name for name in (SPEC, DATA, NODES, TRIANGLES) if (folder / name).exists())
    return {name: hashlib.sha256((folder / name).read_text("utf-8").encode()).hexdigest() for name in present}


def _write_model(model: Model, folder: Path) -> None:
    spec = replace(model.spec, data=store(model.table, folder / DATA))
    if space := model.space:
        space.mesh.write(folder / NODES, folder / TRIANGLES)
        if spec.space.mesh and spec.space.mesh.nodes:
            supplied = MeshSpec(nodes=folder / SUPPLIED_NODES, triangles=folder / TRIANGLES)
            unprojected = Mesh(space.projection.invert(space.mesh.nodes), space.mesh.triangles)
            unprojected.write(folder / SUPPLIED_NODES, folder / TRIANGLES)
            spec = replace(spec, space=replace(spec.space, mesh=supplied))
    else:
        spec = replace(spec, space=replace(spec.space, mesh=None))
    (folder / SPEC).write_text(to_yaml(spec, folder), "utf-8")


def write_fit(run: Run, path: PathLike) -> None:
    """Other files in an earlier fit's folder are kept."""
    check_target(path)
    model = run.model
    tables = parameter_table(run), effect_table(model, run.draws), residual_table(model, run.draws)
    with new_folder(path, FILES) as folder:
        _write_model(model, folder)
        for name, table in zip(TABLES, tables, strict=True):
            write_csv(table, folder / name)
        if run.code:
            (folder / f"model.{model.spec.fit.backend}").write_text(run.code, "utf-8")
        to_tree(run).to_netcdf(folder / POSTERIOR, engine="h5netcdf")
        record = _record(run) | {"sha256": _digests(folder)}
        (folder / RECORD).write_text(json.dumps(record, indent=1) + "\n", "utf-8")


def _read_model(folder: Path, record: dict[str, Any]) -> Model:
    if changed := sorted(dict(record["sha256"].items() ^ _digests(folder).items())):
        raise ValueError(f"{' and '.join(changed)} changed after the fit")
    spec, geometry = read_spec(folder / SPEC), None
    if record["projection"]:
        geometry = Projection(**record["projection"]), read_mesh(folder / NODES, folder / TRIANGLES, None)
    defaults = {name: Prior(**p | {"arguments": tuple(p["arguments"])}) for name, p in record["default_priors"].items()}
    return build_model(spec, restore(spec.data), geometry, defaults)


def read_fit(path: PathLike) -> Run:
    import xarray as xr

    folder, record = Path(path), read_record(path)
    if record is None:
        raise InputError(f"{path} is not a fit folder: it has no readable {RECORD}", "give a folder that `fit` wrote")
    if record["format"] not in range(1, FORMAT + 1):
        raise InputError(f"{path} has format {record['format']}, from a later fishmodel", "upgrade fishmodel")
    try:
        model = _read_model(folder, record)
        with xr.open_datatree(folder / POSTERIOR, engine="h5netcdf") as tree:
            draws, convergence = from_tree(tree, model)
        faults, notes = (tuple(Problem(**each) for each in record["verdict"][kind]) for kind in ("faults", "notes"))
        code = folder / f"model.{model.spec.fit.backend}"
        return Run(
            model,
            draws,
            convergence,
            Verdict(record["verdict"]["evidence"], faults, notes),
            tuple(record["method"]),
            record["cpu_seconds"],
            code.read_text("utf-8") if code.exists() else "",
            record["versions"],
            record["approximate"],
            record["diagnostics"],
        )
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged or was edited: {error}", "restore it, or fit the model again") from None
