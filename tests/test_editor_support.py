"""Starter specs, hooks, completion and the schema."""

import json
import re
import shlex
import unicodedata
from pathlib import Path

import jsonschema
import numpy as np
import pandas as pd
import pytest
import yaml
from click.testing import CliRunner

import fishmodel
from fishmodel.cli import COMMANDS, command_line
from tests.conftest import ROOT
from tests.dsl.generators import NAMES

HOOKS = {hook["id"]: hook for hook in yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments, **environment):
    return CliRunner().invoke(command_line, arguments, env=environment, prog_name="fishmodel", catch_exceptions=False)


def hook(name, *arguments):
    return run(*shlex.split(HOOKS[name]["entry"])[1:], *arguments)


def completions(line):
    words = line.split(" ")
    done = run(_FISHMODEL_COMPLETE="bash_complete", COMP_WORDS=line, COMP_CWORD=str(len(words) - 1))
    return done.output.split()


@pytest.mark.parametrize("place", range(len(NAMES)))
def test_a_starter_passes_check_whatever_the_names(place):
    rng, group, response = np.random.default_rng(place), NAMES[place - 1], NAMES[place]
    values = [rng.normal(size=30), rng.gamma(2, size=30), rng.poisson(1, 30), np.arange(30) % 2][place % 4]
    pd.DataFrame({group: ["a", "b", "c\n#", "d", "e"] * 6, response: values}).to_csv("my table.csv", index=False)
    assert run("init", "--from", "my table.csv").output == "my table.yaml\n"
    checked = fishmodel.check("my table.yaml")
    assert not checked.warnings
    assert [len(each) for each in checked.model.responses] == [30]
    assert len(checked.model.blocks) == 2


def test_a_starter_guesses_the_response_and_steps_round_unusable_columns():
    Path("t.csv").write_text(
        "Year;catch;depth;gear;note\n" + "2001;1,5;9;a;\n2002;2,5;deep;b;x\n2003;;8;a;\n2004;3;7;b;\n"
    )
    [path] = fishmodel.init(folder="specs", table="t.csv")
    assert "formula: log(catch) ~ 1 + center(Year) + gear\n" in path.read_text()
    assert 'depth is a column of numbers, but has "deep"' in path.read_text()
    assert not fishmodel.check(path).warnings


def test_a_starter_makes_a_column_for_each_year_longer():
    Path("t.csv").write_text("stock,2003,2002,2001\ncod,1,2,3\nhake,4,5,7\n")
    assert run("init", "--from", "t.csv", "first.yaml").exit_code == 0
    assert len(fishmodel.check("first.yaml").model.table) == 6


def test_a_starter_overwrites_nothing_and_needs_numbers():
    Path("t.csv").write_text("a,b\nx,y\nz,w\n")
    assert "no column of numbers" in run("init", "--from", "t.csv").output
    Path("t.yaml").write_text("mine")
    assert run("init", "--from", "t.csv").exit_code == 2
    assert Path("t.yaml").read_text() == "mine"


def test_accents_match_however_they_are_encoded():
    name = unicodedata.normalize("NFD", "Côte.csv")
    Path(name).write_text("y,année,g\n1,1,Côte\n2,3,Côte\n4,4,Côte\n3,2,B\n", "utf-8")
    text = 'data:\n  file: Côte.csv\n  rows: g == "Côte"\nresponses: {y: {formula: y ~ année}}'
    Path("m.yaml").write_text(unicodedata.normalize("NFD", text), "utf-8")
    assert len(fishmodel.check("m.yaml").model.table) == 3


def test_the_check_hook_takes_specs_and_fails_on_a_bad_one():
    paths = ["specs/a/m.yaml", "x/specs/m.yml", "m.fish", ".pre-commit-config.yaml", ".github/workflows/ci.yml"]
    assert [path for path in paths if re.search(HOOKS["fishmodel-check"]["files"], path)] == paths[:3]
    run("init", "sardine", "specs")
    passed = hook("fishmodel-check", "specs/m1.yaml", "specs/m3.fish")
    assert (passed.exit_code, passed.output) == (0, "")
    Path("specs/m2.yaml").write_text("extends: m1.yaml\nresponses: {artisanal: {formula: . ~ . + depht}}")
    failed = hook("fishmodel-check", "specs/m1.yaml", "specs/m2.yaml")
    assert failed.exit_code == 2 and "specs/m2.yaml:2:" in failed.output


def test_the_compile_hook_fails_when_the_code_is_stale():
    run("init", "sardine", "specs")
    arguments = ("specs/m1.yaml", "-o", "stan")
    assert hook("fishmodel-compile", *arguments).exit_code == 2
    run("compile", *arguments)
    assert hook("fishmodel-compile", *arguments).exit_code == 0
    committed = Path("stan/model.stan").read_text()
    Path("specs/m1.yaml").write_text(Path("specs/m1.yaml").read_text().replace("uniform(0, 10)", "exponential(1)"))
    stale = hook("fishmodel-compile", *arguments)
    assert stale.exit_code == 2 and "stale" in stale.output
    assert Path("stan/model.stan").read_text() == committed


def test_the_shell_completes_commands_options_choices_and_files():
    assert completions("fishmodel ") == [f"plain,{name}" for name in COMMANDS]
    assert completions("fishmodel fit m.yaml --sch") == ["plain,--scheduler"]
    assert completions("fishmodel fit m.yaml --backend la") == ["plain,laplace"]
    assert completions("fishmodel init sc") == ["plain,scabbardfish"]
    assert completions("fishmodel check m") == ["file,m"]


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_each_shell_has_a_completion_script(shell):
    assert f"_FISHMODEL_COMPLETE={shell}_complete" in run(_FISHMODEL_COMPLETE=f"{shell}_source").output


def test_the_printed_schema_is_valid_and_accepts_a_starter():
    jsonschema.Draft7Validator.check_schema(schema := json.loads(run("schema").output))
    [path] = fishmodel.init(table=ROOT / "specs/scabbardfish/hauls.csv")
    jsonschema.validate(yaml.safe_load(path.read_text()), schema)
