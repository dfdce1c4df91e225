import random

import pytest

from fishmodel.dsl import convert, parse_expression, parse_spec, read_spec, to_yaml
from fishmodel.dsl.quoting import dotted, undotted
from fishmodel.errors import InputError
from tests.dsl.generators import FRAGMENTS, NAMES, expression, mutate, valid_spec


def assert_survives_rewriting(path):
    spec = read_spec(path)
    assert parse_spec(to_yaml(spec, path.parent), folder=path.parent) == spec
    for syntax in ("fish", "yaml"):
        text, path = convert(path, syntax), path.with_name(f"converted.{syntax}")
        path.write_text(text, encoding="utf-8")
        assert read_spec(path) == spec


def assert_read_or_diagnosed(path):
    try:
        read_spec(path)
    except InputError as error:
        lines = path.read_text(encoding="utf-8").split("\n")
        for problem in error.problems:
            assert problem.cause and problem.fix
            if problem.span.file == str(path):
                assert 1 <= problem.span.column <= len(lines[problem.span.line - 1]) + 1
    else:
        assert_survives_rewriting(path)


@pytest.mark.parametrize("seed", range(60))
def test_valid_specs_survive_every_rewriting(seed, tmp_path):
    path = tmp_path / "spec.yaml"
    path.write_text(valid_spec(random.Random(seed)), encoding="utf-8")
    assert_survives_rewriting(path)


@pytest.mark.parametrize("syntax", ["yaml", "fish"])
@pytest.mark.parametrize("seed", range(10))
def test_mutated_specs_are_read_or_diagnosed(seed, syntax, tmp_path):
    rng, original, path = random.Random(seed), tmp_path / "original.yaml", tmp_path / f"mutant.{syntax}"
    original.write_text(valid_spec(rng), encoding="utf-8")
    text = convert(original, syntax)
    for _ in range(12):
        path.write_text(mutate(rng, text), encoding="utf-8")
        assert_read_or_diagnosed(path)


def test_printed_expressions_read_back():
    rng = random.Random(1)
    for _ in range(300):
        tree = parse_expression(expression(rng, 4))
        assert parse_expression(str(tree)) == tree


def test_dotted_names_read_back():
    rng = random.Random(2)
    for _ in range(2000):
        parts = tuple("".join(rng.choices(NAMES + FRAGMENTS, k=rng.randint(1, 3))) for _ in range(rng.randint(1, 3)))
        assert undotted(dotted(parts)) == parts
