"""The command, its files and its refusals."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import fishmodel
from fishmodel.cli import command_line
from fishmodel.errors import Problem
from tests.criteria.cases import fitted, said

LABELS = ["=1+1", "<script>x</script>", "red\x1b[31m"]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    rng, root = np.random.default_rng(8), tmp_path_factory.mktemp("fits")
    table = pd.DataFrame({"x": rng.normal(size=60), "port": LABELS * 20, "sea": "north"})
    table["y"] = table.x + rng.normal(size=60)
    priors = {"coef": "normal(0, 3)", "sigma": "exponential(1)"}
    for name, formula in (("level", "y ~ 1"), ("slope", "y ~ 1 + x")):
        fitted(table, formula, priors, draws=1000, output=root / name)
    return [root / "level", root / "slope"]


def run(*arguments):
    return CliRunner().invoke(command_line, ["compare", *map(str, arguments)])


def test_the_tables_are_printed_and_saved_with_labels_as_text(folders, tmp_path):
    result = run(*folders, "--group", "port", "-o", tmp_path)
    criteria, cpo = (pd.read_csv(tmp_path / name) for name in ("criteria.csv", "cpo.csv"))
    assert result.exit_code == 0 and "\x1b" not in result.output
    assert ",".join(criteria) == "model,mean_deviance,p_dic,dic,ped,waic,elpd_loo,log_evidence,log_evidence_se"
    assert criteria.model.tolist() == ["level", "slope"] and criteria.notna().all(axis=None)
    assert list(cpo) == ["model", "group", "log_cpo"] and {"'=1+1", "<script>x</script>"} < set(cpo.group)
    factor = result.output.partition("Bayes factors for slope")[2].partition("over level")[2].split()[0]
    assert np.log(float(factor)) == pytest.approx(criteria.log_evidence.diff()[1], abs=0.05)
    assert (tmp_path / "comparison.txt").read_text() in result.output
    assert run(folders[0], "-o", tmp_path).exit_code == 0 and not (tmp_path / "cpo.csv").exists()


def test_figures_depend_on_the_seed_alone(folders):
    first = fishmodel.compare(folders, cores=1).criteria
    pd.testing.assert_frame_equal(first, fishmodel.compare(*map(fishmodel.load, folders), group="port").criteria)
    assert (first.log_evidence != fishmodel.compare(folders, seed=5).criteria.log_evidence).all()


def test_an_untrusted_fit_is_named(folders, tmp_path):
    fit = fishmodel.load(folders[0])
    bad = replace(fit, run=replace(fit.run, verdict=fit.verdict.adding([Problem("the chains disagree")])))
    assert "level is not to be trusted: the chains disagree" in said(fishmodel.compare(bad))
    assert run(bad.save(tmp_path / "bad").folder).exit_code == 3


def test_fits_of_one_name_go_by_their_parent_folders(folders, tmp_path):
    twin = fishmodel.load(folders[1]).save(tmp_path / "level")
    assert fishmodel.compare(folders[0], twin).criteria.model.tolist() == [
        f"{each.name}/level" for each in (folders[0].parent, tmp_path)
    ]


def test_another_program_s_file_is_left_alone(folders, tmp_path):
    (tmp_path / "cpo.csv").write_text("mine")
    result = run(folders[0], "-o", tmp_path)
    assert result.exit_code == 2 and "left alone" in result.output
    assert [each.read_text() for each in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--group", "prot"], "did you mean port"), (["--group", "sea"], "sea has 1"), (["absent"], "not a fit folder")],
)
def test_bad_arguments_are_named(folders, arguments, message):
    result = run(folders[0], *arguments)
    assert result.exit_code == 2 and message in result.output


@pytest.mark.parametrize("fits", [[], [3], pd.DataFrame({"y": [1]})])
def test_what_is_not_a_fit_is_refused(fits):
    with pytest.raises(fishmodel.InputError):
        fishmodel.compare(fits)
