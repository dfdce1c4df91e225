import pytest

from fishmodel.dsl import limits, parse_expression, parse_spec, read_spec, to_yaml
from fishmodel.errors import InputError


def spec(right):
    return f"responses:\n  y:\n    formula: y ~ {right}\n"


def joined(separator, count, pattern="x{}"):
    return separator.join(map(pattern.format, range(count)))


LAUGHS = "a0: &a0 [lol]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
PAST_A_LIMIT = {
    "longer than": spec("x") + "#" * limits.MAX_SPEC_CHARACTERS,
    "levels deep": "title: " + "[" * 50_000,
    "aliases expand": LAUGHS,
    "YAML aliases": "title: &a x\ndata:\n  text: [" + "*a, " * (limits.MAX_YAML_ALIASES + 1) + "]",
    "no &a ends before": "data: &a {derive: *a}",
    "operations deep": spec("(" * 3000 + "x" + ")" * 3000),
    "is more than 100 operations": spec(f"I({joined(' + ', 3000)})"),
    "responses": "responses:\n" + joined("", limits.MAX_RESPONSES + 1, "  y{}: {{formula: y ~ 1}}\n"),
    "expands to more than": spec(joined("*", 40)),
    "more than 1000 terms": spec(joined(" + ", limits.MAX_FORMULA_TERMS + 1)),
    "steps": spec(f"({joined(' + ', 9)})^9 + " * 100 + "1"),
    "at most 12 variables": spec(joined(":", limits.MAX_INTERACTION_ORDER + 1)),
    "at most 50 effects": spec(f"({joined('*', 6)} | g)"),
    "more than 50 errors": spec(joined(" + ", 900, "lgo(x{})")),
}


@pytest.mark.parametrize("cause", PAST_A_LIMIT)
def test_input_past_a_limit_is_refused(cause):
    with pytest.raises(InputError, match=cause) as caught:
        parse_spec(PAST_A_LIMIT[cause])
    assert len(caught.value.problems) <= limits.MAX_PROBLEMS + 1


def test_input_at_the_limits_is_read_and_written():
    longest = parse_spec(spec(joined(" + ", limits.MAX_FORMULA_TERMS)))
    assert parse_spec(to_yaml(longest)) == longest
    deepest = parse_expression("abs(" * (limits.MAX_EXPRESSION_NESTING - 1) + "x" + ")" * 99)
    assert {parse_expression(str(deepest))} == {deepest}


def test_extends_has_a_depth_limit_and_no_cycles(tmp_path):
    (tmp_path / "0.yaml").write_text(spec("1"))
    for n in range(limits.MAX_EXTENDS_DEPTH + 1):
        (tmp_path / f"{n + 1}.yaml").write_text(f"extends: {n}.yaml\nresponses: {{y: {{formula: . ~ . + x{n}}}}}")
    assert len(read_spec(tmp_path / f"{n}.yaml").responses[0].formula.fixed) == n + 1
    with pytest.raises(InputError, match="more than 16 files"):
        read_spec(tmp_path / f"{n + 1}.yaml")
    (tmp_path / "0.yaml").write_text("extends: 2.yaml")
    with pytest.raises(InputError, match=r"2\.yaml -> 1\.yaml -> 0\.yaml -> 2\.yaml"):
        read_spec(tmp_path / "3.yaml")
