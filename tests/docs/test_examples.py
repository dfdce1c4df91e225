"""The README and docs/ are true: their links resolve, their specs are valid, and their commands parse and run."""

import re
import shutil
from contextlib import chdir

import click
import numpy as np
import pandas as pd
import pytest
import yaml

import fishmodel
from fishmodel.backends.engines import cmdstan
from fishmodel.cli import COMMANDS, command_line
from fishmodel.dsl import read_spec
from tests.docs import support
from tests.docs.pages import PAGES, ROOT, anchors_of, blocks_of, follow, prose_of, redirected, text_of

SPECS = [(page, block) for page in PAGES for block in blocks_of(page) if block.language in ("yaml", "fish")]
# Pages that use the examples' files and fits. Commands with these words, slow or networked, are only parsed.
REFERENCE = {
    "batches": ("pip", "dask", "--scheduler"),
    "calibration": ("calibrate",),
    "commands": (),
    "compare": (),
    "explore": (),
    "fish-syntax": (),
    "git": (),
    "laplace": (),
    "predict": (),
    "report": ("jags", "--panels"),
}


def command_named(name):
    return command_line.get_command(click.Context(command_line), name)


def options_of(name):
    return [option for option in command_named(name).params if isinstance(option, click.Option)]


@pytest.mark.parametrize("page", PAGES)
def test_links_and_anchors_resolve(page):
    for link in re.findall(r"\]\((?!https://)([^)\s]+)\)", prose_of(PAGES[page])):
        name, _, anchor = link.partition("#")
        target = PAGES[page].parent / name if name else PAGES[page]
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link


def test_the_readme_leads_to_every_page():
    assert [page for page in PAGES if page != "README" and f"(docs/{page}.md)" not in text_of("README")] == []


@pytest.mark.parametrize("page", PAGES)
def test_the_files_of_the_project_that_a_page_names_exist(page):
    paths = re.findall(r"(?<![\w/.])(?:tests|benchmarks|fishmodel|specs)/[\w/.]*\w", prose_of(PAGES[page]))
    assert [path for path in paths if not (ROOT / path).exists()] == []


@pytest.mark.parametrize("page", PAGES)
def test_commands_parse(page, tmp_path):
    for words, _ in (redirected(words) for block in blocks_of(page) for words in block.commands):
        if words[0] == "fishmodel":
            assert words[1] in COMMANDS
            with chdir(tmp_path):
                command_named(words[1]).make_context(words[1], words[2:])


def test_every_command_and_option_is_in_the_manual():
    manual = "".join(map(text_of, PAGES))
    assert [name for name in COMMANDS if f"| `{name}" not in text_of("commands")] == []
    spellings = [[*option.opts, *option.secondary_opts] for name in COMMANDS for option in options_of(name)]
    assert [names for names in spellings if not re.search(rf"(?<![\w-])({'|'.join(names)})(?![\w-])", manual)] == []


def test_every_option_in_the_manual_exists():
    real = {word for name in COMMANDS for option in options_of(name) for word in [*option.opts, *option.secondary_opts]}
    for page in PAGES.keys() - {"speed", "architecture"}:  # these give the options of the project's tools
        spans = re.findall(rf"`((?:fishmodel |--|(?:{'|'.join(COMMANDS)}) )[^`]*)`", prose_of(PAGES[page]))
        assert set(re.findall(r"--[a-z][a-z-]*", " ".join(spans))) <= {*real, "--help", "--version"}, page


@pytest.mark.parametrize(("page", "block"), SPECS, ids=[page for page, _ in SPECS])
def test_specs_and_fragments_are_valid(page, block, tmp_path):
    text = block.text
    if block.language == "yaml":
        keys = yaml.safe_load(text) or {}
        if "repos" in keys:
            hooks = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text(encoding="utf-8"))
            assert {hook["id"] for hook in keys["repos"][0]["hooks"]} == {hook["id"] for hook in hooks}
            return
        if not keys.keys() & {"responses", "extends"}:
            text += "responses:\n  catch:\n    formula: kg ~ matern(lon, lat)\n"
    for other in blocks_of(page):
        if other.file:
            (tmp_path / other.file).write_text(other.text, encoding="utf-8")
    path = tmp_path / f"example.{block.language}"
    path.write_text(text, encoding="utf-8")
    assert read_spec(path).responses


@pytest.mark.parametrize("page", ["survey", "cpue"])
def test_a_study_quotes_its_own_spec(page):
    (quoted,) = (yaml.safe_load(block.text) for block in blocks_of(page) if block.language == "yaml")
    spec = yaml.safe_load((ROOT / "specs" / page / f"{page}.yaml").read_text(encoding="utf-8"))
    assert quoted == {"responses": spec["responses"]}


def test_the_table_of_back_ends_is_current():
    assert support.table() in text_of("limits")


@pytest.fixture(scope="module", autouse=True)
def no_stan():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cmdstan, "find_cmdstan", lambda: pytest.fail("an example that is run would compile Stan"))
        yield


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    return {page: follow(page, tmp_path_factory.mktemp(page)) for page in ("survey", "cpue")}


@pytest.fixture(scope="module")
def examples(studies, tmp_path_factory):
    """One folder with the files of all the examples, and the fits that the reference pages use."""
    folder = tmp_path_factory.mktemp("examples")
    for source in (*studies.values(), ROOT / "specs/sardine", ROOT / "specs/scabbardfish"):
        shutil.copytree(source, folder, dirs_exist_ok=True)
    for name in ("m1", "m2", "m3"):
        fishmodel.fit(folder / f"{name}.yaml", backend="laplace", seed=1, draws=1000, output=folder / "fits" / name)
    return folder


def test_the_readme_runs(tmp_path):
    follow("README", tmp_path, leave_out=["make"])
    assert "artisanal.rho.ar1" in (tmp_path / "trend.html").read_text(encoding="utf-8")


@pytest.mark.jags
def test_the_tutorial_runs_and_finds_what_it_says(tmp_path):
    folder = follow("tutorial", tmp_path)
    trend, serial, jags = (fishmodel.load(folder / "fits" / name) for name in ("trend", "serial", "serial-jags"))
    criteria = fishmodel.compare(trend, serial, cores=1).criteria.set_index("model")
    assert criteria.elpd_loo["serial"] > criteria.elpd_loo["trend"] + 100
    assert criteria.log_evidence.isna().all()
    assert (abs(serial.summary()["mean"] - jags.summary()["mean"]) < 0.15 * jags.summary()["sd"]).all()
    assert list(pd.read_csv(folder / "forecast.csv").year) == [2019, 2025]
    assert (folder / "appendix/model.stan").exists()


@pytest.mark.parametrize(
    ("page", "table", "years"),
    [("survey", "tows", [2017, 2018, 2019, 2021, 2022]), ("cpue", "sets", list(range(2015, 2023)))],
)
def test_a_study_runs_and_gives_its_catches_again(studies, page, table, years):
    folder = studies[page]
    assert list(pd.read_csv(folder / "index.csv").year) == years
    bundled, again = (pd.read_csv(folder / name).catch_kg for name in (f"{table}_simulated.csv", "simulated.csv"))
    np.testing.assert_allclose(again, bundled, rtol=1e-3, atol=0.06)  # the bundled catches are rounded


@pytest.mark.parametrize("page", REFERENCE)
def test_a_reference_page_runs(page, examples, tmp_path):
    def times():
        return {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}

    shutil.copytree(examples, tmp_path, dirs_exist_ok=True)
    before = times()
    follow(page, tmp_path, REFERENCE[page])
    assert times() != before
