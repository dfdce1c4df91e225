import html
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import fishmodel
from fishmodel.cli import command_line
from fishmodel.errors import InputError, Problem
from fishmodel.model.families import FAMILIES

LINE = "responses:\n  y:\n    formula: y ~ 1 + effort"


def text_of(report):
    return html.unescape(report.path.read_text("utf-8"))


def labels_in(path):
    return {"".join(each.itertext()) for each in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")}


@pytest.fixture(scope="module")
def line_fit(fit_text, landings):
    return fit_text(LINE, landings)


def test_each_model_gets_its_own_figures(written):
    common = {"predictive", "residuals-y", "prior-posterior", "sensitivity", "trajectories"}
    series = {f"series-{each}" for each in (*common, "slopes", "correlated-effects", "effects-port")}
    space = {f"model-{each}" for each in (*common, "smooths", "field-mean-y_matern_year", "field-sd-y_matern_year")}
    assert {path.stem for path in written.figures} == series | space
    assert set(written.path.with_name("figures").iterdir()) == set(written.figures)


@pytest.mark.parametrize("figure", ["trajectories", "effects-port", "correlated-effects"])
def test_group_names_stay_text_in_figures(written, ports, figure):
    assert set(ports) <= labels_in(written.path.with_name("figures") / f"series-{figure}.svg")


def test_the_page_names_no_path(written, series_fit):
    assert series_fit.folder.parent.name not in text_of(written)


def test_fits_to_other_data_are_not_ranked(written):
    assert "There is no table of criteria: " in text_of(written)


def test_fits_are_ranked_as_compare_ranks_them(series_fit, line_fit, tmp_path):
    page = text_of(fishmodel.report([line_fit, series_fit], tmp_path / "page.html", panels=1, group="port"))
    table = page[page.index("Criteria.") : page.index("Log CPO by port")]
    ranked = fishmodel.compare([line_fit, series_fit]).ranked
    assert table.index(">series<") < table.index(">model<")
    assert all(f">{cell}<" in table for cell in ranked["waic"])
    assert "Of 6 groups, the most often observed 1 are shown" in page


def test_an_untrusted_fit_is_marked_on_the_page_in_each_file_and_in_the_exit_code(line_fit, tmp_path):
    failed = line_fit.verdict.adding([Problem("the chains disagree", "run longer")])
    fit = replace(line_fit, run=replace(line_fit.run, verdict=failed)).save(tmp_path / "bad")
    arguments = ["report", fit.folder, "-o", tmp_path / "r.html", "--figures", tmp_path / "f", "--format", "svg"]
    result = CliRunner().invoke(command_line, list(map(str, arguments)))
    assert result.exit_code == 3 and fit.caveats[0] in result.output
    assert "Do not trust this fit" in (tmp_path / "r.html").read_text("utf-8")
    assert all(fit.caveats[0] in labels_in(path) for path in (tmp_path / "f").iterdir())


@pytest.mark.parametrize(("image_format", "beginning"), [("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_figures_are_saved_and_an_earlier_report_is_replaced(line_fit, tmp_path, image_format, beginning):
    (tmp_path / "page.html").write_text('<meta name="generator" content="fishmodel 0">')
    made = fishmodel.report(line_fit, tmp_path / "page.html", figures=tmp_path, image_format=image_format)
    assert "Posterior summary" in text_of(made)
    assert made.figures and all(path.read_bytes().startswith(beginning) for path in made.figures)


def test_another_file_is_left_alone(line_fit, tmp_path):
    (path := tmp_path / "thesis.html").write_text("years of work")
    with pytest.raises(InputError, match="is not a report"):
        fishmodel.report(line_fit, path)
    assert path.read_text() == "years of work"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"fits": []}, "one or more fits"),
        ({"fits": 3}, "one or more fits"),
        ({"fits": "nowhere"}, "not a fit folder"),
        ({"image_format": "jpg"}, "unknown image format"),
        ({"panels": 0}, "cannot have 0 panels"),
        ({"group": "prot"}, "no column prot"),
        ({"output": "."}, "is a folder"),
        ({"output": "x" * 300}, "cannot write"),
    ],
)
def test_bad_arguments_write_nothing(line_fit, tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        fishmodel.report(**{"fits": line_fit, "output": tmp_path / "page.html"} | options)
    assert not list(tmp_path.iterdir())


@pytest.mark.jags
def test_chains_have_traces_even_when_they_are_short(fit_text, landings, tmp_path):
    fit = fit_text(LINE, landings, backend="jags", chains=2, draws=20)
    page = text_of(fishmodel.report(fit, tmp_path / "page.html"))
    assert 'data-file="model-traces"' in page and "needs at least 100 draws" in page


def test_every_family_is_reported(fit_text, tmp_path):
    rng = np.random.default_rng(3)
    amount, count = rng.gamma(2, 1, 60), rng.poisson(1.5, 60)
    values = {"beta": rng.beta(2, 3, 60), "bernoulli": np.sign(count), "tweedie": amount * count}
    frame = pd.DataFrame(
        {name: values.get(name, count if each.discrete else amount) for name, each in FAMILIES.items()}
    )
    frame = frame.assign(n=12, delta_gamma=amount * count)
    lines = [
        f"  {name}:\n    formula: {name} ~ 1\n    family: {name}{'(trials=n)' * (name == 'binomial')}"
        for name in (*FAMILIES, "delta_gamma")
    ]
    fixed = "\npriors: {phi: fixed(2), sigma: fixed(1), nu: fixed(5), power: fixed(1.5)}"
    fit = fit_text("responses:\n" + "\n".join(lines) + fixed, frame, draws=100)
    page = text_of(fishmodel.report(fit, tmp_path / "page.html"))
    assert all(f"Residuals of {response.name}." in page for response in fit.model.responses)
    assert page.count("Randomised quantile residuals") == len(fit.model.responses) - 1
    assert "This fit is approximate" in page and "R-hat</th>" not in page
