"""Saving figures. Their names are ours to choose, not the user's, so each is signed and replaces only a signed file."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from fishmodel.choices import IMAGE_FORMATS
from fishmodel.errors import InputError, suggest
from fishmodel.results.output import check_file, new_file

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SIGNATURE = "fishmodel, with Matplotlib"
METADATA: dict[str, dict[str, Any]] = {  # undated, so that the same figure gives the same bytes
    "png": {"Software": SIGNATURE},
    "svg": {"Creator": SIGNATURE, "Date": None},
    "pdf": {"Creator": SIGNATURE, "CreationDate": None},
}


def check_format(image_format: str) -> None:
    if image_format not in IMAGE_FORMATS:
        raise InputError(f"unknown image format {image_format}", suggest(str(image_format), IMAGE_FORMATS))


def check_figure(path: Path) -> None:
    check_file(path, "a figure that fishmodel drew", lambda content: SIGNATURE.encode() in content)


def save_figure(figure: Figure, path: Path, **options: Any) -> None:
    check_figure(path)
    image_format = path.suffix.removeprefix(".")
    with new_file(path) as fresh:
        figure.savefig(fresh, format=image_format, metadata=METADATA[image_format], **options)
