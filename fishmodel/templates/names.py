"""Identifiers for generated code. Whatever a column is called, they are legal, distinct and never a reserved word."""

from __future__ import annotations

import re
import unicodedata
from functools import cache
from pathlib import Path

from fishmodel.model import Response
from fishmodel.model.blocks import Block, Placed
from fishmodel.model.parameters import Parameter

Owner = Response | Block | Placed | Parameter

VALUES = {"coef": "", "group": "effects", "process": "states", "smooth": "weights", "field": "field"}


@cache
def _reserved() -> frozenset[str]:
    """Every word that a template uses. Each identifier made here has an underscore, which rules out most keywords."""
    folder = Path(__file__).parent
    texts = (path.read_text("utf-8") for engine in ("stan", "jags") for path in (folder / engine).rglob("*.*"))
    return frozenset(re.findall(r"\w+", "\n".join(texts)))


def _parts(owner: Owner) -> tuple[str, ...]:
    if isinstance(owner, Placed):
        response = owner.loading.response
        return response, *(owner.block.name[1:] if owner.block.name[0] == response else owner.block.name)
    return (owner.name,) if isinstance(owner, Response) else owner.name


class Names:
    """names(owner, "index") is the identifier of something that belongs to the owner; names(owner) is its value."""

    def __init__(self) -> None:
        self._known: dict[tuple[Owner, str], str] = {}
        self._taken = set(_reserved())

    def __call__(self, owner: Owner, role: str = "") -> str:
        if (owner, role) not in self._known:
            suffix = role or (VALUES[owner.kind] if isinstance(owner, Block) else "")
            text = unicodedata.normalize("NFKD", " ".join((*_parts(owner), suffix))).encode("ascii", "ignore").decode()
            words = [word[:40] for word in re.findall(r"[A-Za-z0-9]+", text)]
            stem = "_".join(words if len(words) > 1 and words[0][0].isalpha() else ["v", *words, "value"])
            name, number = stem, 1
            while name in self._taken or re.search(r"_lup[dm]f$", name):
                number += 1
                name = f"{stem}_{number}"
            self._taken.add(name)
            self._known[owner, role] = name
        return self._known[owner, role]
