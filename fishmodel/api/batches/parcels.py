"""What travels between a batch and its workers, which may not share its disk."""

from __future__ import annotations

import hashlib
import json
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fishmodel.api.runs import fit_model
from fishmodel.backends.engines.cache import digest
from fishmodel.backends.run import Resources
from fishmodel.dsl import to_yaml
from fishmodel.dsl.spec import DataSpec, Spec
from fishmodel.model import Model, build_model
from fishmodel.results.folder import FILES, RECORD, check_target, read_record, write_fit
from fishmodel.results.output import new_folder
from fishmodel.tables import Table, contents
from fishmodel.tables.sources import opening

Files = Mapping[str, bytes]


def mesh_files(spec: Spec) -> dict[str, bytes]:
    """The contents of the files that the spec's mesh names, under their keys."""
    files = {}
    for key in ("nodes", "triangles"):
        if path := getattr(spec.space.mesh, key, None):
            with opening(path):
                files[key] = path.read_bytes()
    return files


def _checksums(files: Files) -> dict[str, str]:
    return {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}


@dataclass(frozen=True, eq=False)
class Parcel:
    """All that a fit is made from."""

    spec: Spec
    table: Table  # detached
    mesh: Files

    def _spec_in(self, folder: Path) -> Spec:
        """With its mesh files in `folder`, and nothing of how its table was read."""
        data, mesh = self.spec.data, self.spec.space.mesh
        paths: dict[str, Any] = {key: folder / key / getattr(mesh, key).name for key in self.mesh}
        space = replace(self.spec.space, mesh=mesh and replace(mesh, **paths))
        return replace(self.spec, space=space, data=DataSpec(text=data.text, derive=data.derive))

    def fingerprint(self) -> str:
        """It ignores comments, layout, where the files lie, and other stocks' rows."""
        spec = ascii(to_yaml(self._spec_in(Path())))
        return digest(version("fishmodel"), spec, contents(self.table), *_checksums(self.mesh).values())

    def model(self) -> Model:
        with tempfile.TemporaryDirectory(prefix="fishmodel-") as scratch:
            spec = self._spec_in(Path(scratch))
            for key, content in self.mesh.items():
                path = getattr(spec.space.mesh, key)
                path.parent.mkdir()
                path.write_bytes(content)
            return build_model(spec, self.table)


def fit_parcel(parcel: Parcel, resources: Resources) -> Files:
    """The files of its fit folder. This is what a worker runs."""
    run = fit_model(parcel.model(), resources)
    with tempfile.TemporaryDirectory(prefix="fishmodel-") as scratch:
        write_fit(run, folder := Path(scratch, "fit"))
        return {path.name: path.read_bytes() for path in folder.iterdir()}


def unpack(files: Files, folder: Path, fingerprint: str) -> None:
    """Writes a fit folder, whole or not at all, with a record of what it was made from."""
    others = {name: files[name] for name in FILES if name in files and name != RECORD}
    record = json.loads(files[RECORD]) | {"batch": {"inputs": fingerprint, "sha256": _checksums(others)}}
    check_target(folder)
    with new_folder(folder, FILES) as fresh:
        for name, content in others.items():
            (fresh / name).write_bytes(content)
        (fresh / RECORD).write_text(json.dumps(record, indent=1) + "\n", "utf-8")


def is_current(folder: Path, fingerprint: str) -> bool:
    """Whether the folder holds an undamaged fit of these inputs."""
    with suppress(OSError):
        files = {name: path.read_bytes() for name in FILES if name != RECORD and (path := folder / name).exists()}
        return (read_record(folder) or {}).get("batch") == {"inputs": fingerprint, "sha256": _checksums(files)}
    return False
