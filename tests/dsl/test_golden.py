"""Each spec under golden/ has its expected result beside it. Run with UPDATE_GOLDEN=1 to rewrite those, then review."""

import os
from pathlib import Path

import pytest

from fishmodel.dsl import convert, read_spec, to_yaml
from fishmodel.errors import InputError

GOLDEN = Path(__file__).parent / "golden"
GOOD, BAD = (sorted(p for p in (GOLDEN / kind).iterdir() if p.suffix != ".txt") for kind in ("good", "bad"))


def assert_matches(path, text):
    expected = path.with_suffix(".txt")
    if os.environ.get("UPDATE_GOLDEN"):
        expected.write_text(text, encoding="utf-8")
    assert text == expected.read_text(encoding="utf-8")


@pytest.mark.parametrize("path", GOOD, ids=lambda path: path.name)
def test_good_specs_resolve_and_convert(path):
    assert_matches(path, f"{to_yaml(read_spec(path), path.parent)}---\n{convert(path, 'fish')}")


@pytest.mark.parametrize("path", BAD, ids=lambda path: path.name)
def test_bad_specs_are_diagnosed(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    with pytest.raises(InputError) as caught:
        read_spec(path.name)
    assert all(problem.span and problem.fix for problem in caught.value.problems)
    assert_matches(path, f"{caught.value}\n")
