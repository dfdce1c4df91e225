import re
from pathlib import Path

import jsonschema
import pytest
import yaml

from fishmodel.dsl import FUNCTIONS, LINKS, keys, limits, parse_spec, read_spec, schema, to_yaml
from fishmodel.dsl.fish_syntax import STATEMENTS
from fishmodel.dsl.priors import DISTRIBUTIONS
from fishmodel.errors import InputError

ROOT = Path(__file__).resolve().parents[2]
SPECS = ROOT / "specs"
EXAMPLES = sorted([*SPECS.glob("sardine/*.yaml"), *SPECS.glob("scabbardfish/*.yaml")])
FULL = {"yaml": SPECS / "sardine/m1.yaml", "fish": SPECS / "sardine/m3.fish"}
VARIATIONS = {
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n").rstrip(),
    "deeper indentation": lambda text: re.sub(r"(?m)^ +", r"\g<0>\g<0>", text),
    "capitals": lambda text: re.sub(r"\b(data|file|responses?|formula|priors?|log|normal)\b", upper, text),
}


def upper(match):
    return match[0].upper()


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_examples_read_and_satisfy_the_schema(path):
    spec = read_spec(path)
    assert spec.data.file.is_file() and "simulated" in spec.title.lower()
    assert parse_spec(to_yaml(spec)) == spec
    jsonschema.validate(yaml.safe_load(path.read_text()), schema())


@pytest.mark.parametrize("document", [{"titel": "x"}, {"fit": {"backend": "inla"}}, {"fit": {"chains": 0}}])
def test_the_schema_refuses_what_the_checker_does(document):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(document, schema())
    with pytest.raises(InputError):
        parse_spec(yaml.safe_dump({"responses": {"y": {"formula": "y ~ 1"}}, **document}))


@pytest.mark.parametrize("name", ["sardine/m3", "scabbardfish/m08"])
def test_fish_examples_equal_their_yaml(name):
    assert read_spec(SPECS / f"{name}.fish") == read_spec(SPECS / f"{name}.yaml")


def test_inherited_parts_cite_the_file_that_wrote_them():
    spec = read_spec(SPECS / "sardine/m3.yaml")
    spans = [term.span for term in spec.responses[0].formula.terms]
    assert [(Path(s.file).name, s.text[s.column - 1 :][: s.length]) for s in spans] == [
        ("m1.yaml", "(1 + t || country)"),
        ("m3.yaml", "ar1(year | country, start=1985)"),
    ]
    assert [prior.key.parts for prior in spec.priors if not prior.inherited] == [("rho",), ("sd", "ar1")]


def test_paths_are_relative_to_the_file_that_wrote_them(tmp_path):
    (tmp_path / "stocks").mkdir()
    (tmp_path / "base.fish").write_text("data a.csv\nresponse y: y ~ 1")
    (tmp_path / "stocks/cod.yaml").write_text("extends: ../base.fish\nspace: {mesh: {nodes: n, triangles: t}}")
    spec = read_spec(tmp_path / "stocks/cod.yaml")
    assert (spec.data.file, spec.space.mesh.nodes) == (tmp_path / "a.csv", tmp_path / "stocks/n")


@pytest.mark.parametrize("syntax", FULL)
@pytest.mark.parametrize("variation", VARIATIONS)
def test_ordinary_variations_mean_the_same(syntax, variation, tmp_path):
    text, path = FULL[syntax].read_text(), tmp_path / f"spec.{syntax.upper()}"
    varied = VARIATIONS[variation](text)
    path.write_bytes(varied.encode())
    expected = parse_spec(text, folder=tmp_path, syntax=syntax)
    assert read_spec(path) == parse_spec(varied, folder=tmp_path, syntax=syntax) == expected


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("title: Málaga".encode("cp1252"), "not UTF-8"),
        ("title: x".encode("utf-16"), "not UTF-8"),
        ("data:\n\u00a0\u00a0file: a.csv".encode(), "non-breaking space"),
        (b"```yaml\ntitle: a\n```", "code fence"),
        (b"<<<<<<< HEAD\ntitle: a\n", "merge conflict"),
        (b"title: a\x7f", "control character"),
        (b"title: a\0", "control character"),
        (b'title: "\\U99999999"', "out of range"),
        (b"title: a\n---\ntitle: b", "one spec"),
    ],
)
def test_unreadable_files_name_the_cause(content, cause, tmp_path):
    (tmp_path / "spec.yaml").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_spec(tmp_path / "spec.yaml")


@pytest.mark.parametrize("page", ["language.md", "fish-syntax.md"])
def test_every_example_in_the_manual_is_a_valid_spec(page, tmp_path):
    examples = re.findall(r"(?s)```(yaml|fish)\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"))
    assert len(examples) > 2
    for syntax, text in examples:
        named = re.match(r"# (\S+\.(?:yaml|fish))\n", text)
        path = tmp_path / (named[1] if named else f"example.{syntax}")
        path.write_text(text, encoding="utf-8")
        assert read_spec(path).responses


def test_the_manual_covers_the_language():
    language, fish = ((ROOT / "docs" / page).read_text(encoding="utf-8") for page in ("language.md", "fish-syntax.md"))
    sections = (keys.SPEC, keys.DATA, keys.SPACE, keys.MESH, keys.RESPONSE, keys.FIT)
    names = [*FUNCTIONS, *LINKS, *DISTRIBUTIONS, *(key for section in sections for key in section.keys)]
    assert [name for name in names if not re.search(rf"`{name}\b", language)] == []
    assert [name for name in STATEMENTS if f"| `{name} " not in fish] == []
    assert [name for name, value in vars(limits).items() if name.isupper() and f"| {value:,} |" not in language] == []
