"""Where a batch puts things: a folder name for any label, and tables that replace only a batch's own."""

from __future__ import annotations

import json
import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from fishmodel.api.inputs import SpecLike, name_of
from fishmodel.backends.engines.cache import digest
from fishmodel.dsl.spec import Spec
from fishmodel.errors import InputError, listing
from fishmodel.results.folder import read_record
from fishmodel.results.output import new_file

MARKER, SUMMARY, FITS = "batch.json", "summary.csv", "fits.csv"
LONGEST_NAME = 60
_PLAIN = re.compile(r"[A-Za-z0-9]([\w.-]*[\w-])?", re.ASCII)
_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?|.*\.(csv|json)", re.IGNORECASE)  # by Windows, or by us


def folder_name(labels: tuple[str, ...]) -> str:
    """Plain labels are kept. Others are made plain, and a digest after a `~` keeps them apart."""
    name = "+".join(labels)
    if all(map(_PLAIN.fullmatch, labels)) and len(name) <= LONGEST_NAME and not _RESERVED.fullmatch(name):
        return name
    plain = re.sub(r"\W+", "_", name).strip("_").encode()[:LONGEST_NAME].decode(errors="ignore")
    return f"{plain or '_'}~{digest(ascii(labels))[:10]}"


def _repeated(names: Iterable[str]) -> set[str]:
    """Some file systems ignore case."""
    return {name for name, count in Counter(map(str.casefold, names)).items() if count > 1}


def named(specs: SpecLike | Iterable[SpecLike] | Mapping[str, SpecLike]) -> dict[str, SpecLike]:
    """Each spec under its file's stem; where stems are alike, under as much of its path as tells it apart."""
    if isinstance(specs, Mapping):
        pairs = [(str(name), spec) for name, spec in specs.items()]
    else:
        listed = list(specs) if isinstance(specs, Iterable) and not isinstance(specs, str) else [specs]
        files = {Path(os.path.abspath(each)): each for each in listed if isinstance(each, str | os.PathLike)}  # noqa: PTH100
        pairs = [(name, files[path]) for path, name in _file_names(files).items()]
        others = (each for each in listed if not isinstance(each, str | os.PathLike))
        pairs += [(name_of(each) if isinstance(each, Spec) else "model", each) for each in others]
    if not pairs:
        raise InputError("there is no spec to fit", "pass at least one")
    if repeated := _repeated(name for name, _ in pairs):
        raise InputError(f"several specs are named {listing(sorted(repeated))}", "rename them, or pass {name: spec}")
    return dict(pairs)


def _file_names(paths: Collection[Path]) -> dict[Path, str]:
    names = {path: path.stem for path in paths}
    for depth in range(1, max((len(path.parts) for path in paths), default=0)):
        for last in ("stem", "name"):
            repeated = _repeated(names.values())
            for path in [path for path in paths if names[path].casefold() in repeated]:
                names[path] = "-".join([*path.parts[-depth:-1], getattr(path, last)])
    return names


def claim(folder: Path, kind: str, files: Collection[str]) -> None:
    """Marks the folder for this `kind` of batch, and removes the last one's `files`, which are about to go stale."""
    marker, text = folder / MARKER, json.dumps({"format": 1, "kind": kind}) + "\n"
    try:
        ours = marker.is_file() and marker.read_bytes() == text.encode()
        if read_record(folder):
            raise InputError(f"{folder} is the folder of a single fit, so it is left alone", "give -o a new folder")
        if not ours and (taken := [name for name in (MARKER, *files) if os.path.lexists(folder / name)]):
            cause = f"{folder} holds {listing(taken)}, which this command did not write, so it is left alone"
            raise InputError(cause, "give -o a new folder")
        with new_file(marker) as path:
            path.write_bytes(text.encode())
        for name in files:
            (folder / name).unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write in {folder}: {error.strerror}", "choose another folder with -o") from None
