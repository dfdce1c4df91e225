import re
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from fishmodel.backends.engines import Job, check_stan, run_stan, stan_model, write_stan
from fishmodel.backends.engines.cmdstan import compile_program, require_cmdstan
from fishmodel.errors import EngineError

CODE = """
data { int<lower=0> N; matrix[2, 3] centre; matrix[N, 2] unused; real<lower=0> spread; }
parameters { matrix[2, 3] x; real a; vector[N] none; }
model {
  target += normal_lpdf(to_vector(x) | to_vector(centre), spread) + std_normal_lpdf(a) + std_normal_lpdf(none);
}
generated quantities { matrix[2, 3] echo = centre; }
"""
CENTRE = np.arange(6).reshape(2, 3) + np.pi
JOB = Job(
    CODE,
    {"N": 0, "centre": CENTRE, "unused": np.zeros((0, 2)), "spread": 0.1},
    [{}, {"a": 0.5}, {"x": CENTRE}],
    ["x", "a", "none", "echo"],
    warmup=200,
    draws=300,
    thin=2,
    seed=7,
)


@pytest.fixture(scope="module")
def chains():
    return run_stan(JOB, progress=False)


def test_draws_have_the_declared_shapes_and_the_known_distribution(chains):
    shapes = {name: values.shape for name, values in chains.values.items()}
    assert shapes == {"x": (3, 300, 2, 3), "a": (3, 300), "none": (3, 300, 0), "echo": (3, 300, 2, 3)}
    assert np.allclose(chains.values["x"].mean((0, 1)), CENTRE, atol=0.02)
    assert chains.values["a"].std() == pytest.approx(1, abs=0.1)
    assert len(set(chains.values["a"][:, 0])) == 3
    assert (chains.values["echo"] == CENTRE).all()


def test_statistics_line_up_with_their_draws(chains):
    density = stats.norm.logpdf(chains.values["x"], CENTRE, 0.1).sum((2, 3)) + stats.norm.logpdf(chains.values["a"])
    assert np.allclose(chains.stats["lp"], density)
    assert set(chains.stats) == {"diverging", "tree_depth", "n_steps", "step_size", "energy", "lp", "acceptance_rate"}


def test_a_second_run_is_cached_quiet_tidy_and_equal_on_one_core(chains, scratch, capfd):
    again = run_stan(JOB, progress=False, cores=1)
    assert again.compile_seconds == 0
    assert np.array_equal(again.values["x"], chains.values["x"])
    assert capfd.readouterr() == ("", "")
    assert not list(scratch.iterdir())
    assert not np.array_equal(run_stan(replace(JOB, seed=8), progress=False).values["a"], chains.values["a"])


def test_progress_goes_to_stderr(chains, capfd, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    run_stan(JOB, progress=True)
    out, err = capfd.readouterr()
    assert not out and re.search(r"chain 3.*100%", err)


def test_the_model_gives_its_log_density():
    result = stan_model(CODE).log_prob({"x": CENTRE, "a": 1.0, "none": []}, JOB.data, sig_figs=17)
    assert result["lp__"][0] == pytest.approx(6 * stats.norm.logpdf(0, 0, 0.1) + stats.norm.logpdf(1))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"data": {**JOB.data, "spread": -1.0}}, "spread is -1"),
        ({"data": {**JOB.data, "spread": 0.0}}, "Scale parameter is 0"),
        ({"monitors": ["absent"]}, "no variable absent"),
        ({"stan": {"adapt_delta": 2.0}}, "adapt_delta"),
    ],
)
def test_failures_are_brief_and_in_stans_words(change, message, scratch):
    with pytest.raises(EngineError, match=message) as error:
        run_stan(replace(JOB, **change), progress=False)
    assert len(str(error.value).splitlines()) < 10
    assert not list(scratch.iterdir())


def test_check_reports_stancs_message():
    check_stan(CODE)
    with pytest.raises(EngineError, match=r"(?s)line 1.*absent.* not in scope"):
        check_stan("model { absent ~ normal(0, 1); }")


def test_an_interrupt_ends_every_chain(chains, interrupt):
    interrupt("run_stan", replace(JOB, draws=10, thin=10**8))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"inv_metric": np.eye(7) / 50, "step_size": [0.1, 0.2, 0.3], "adapt_delta": 0.9, "max_treedepth": 6},
        {"metric": "dense", "adapt_init_phase": 10, "adapt_metric_window": 20, "adapt_step_size": 30},
        {"inv_metric": [np.full(7, k / 50) for k in (1, 2, 3)], "adapt_engaged": False, "step_size": 0.3},
    ],
)
def test_the_written_commands_give_the_same_draws_in_bare_cmdstan(options, tmp_path):
    job = replace(JOB, stan=options)
    write_stan(job, tmp_path)
    build, commands = (tmp_path / "README.md").read_text().split("```")[1].removeprefix("sh\n").split("\n", 1)
    assert build == 'make -C "$CMDSTAN" "$PWD/model"'
    cmdstan = require_cmdstan()  # the same code is in the cache, which saves building it again
    (tmp_path / "model").symlink_to(compile_program(cmdstan, (tmp_path / "model.stan").read_text())[0])
    subprocess.run(["sh", "-ec", commands], cwd=tmp_path, check=True, capture_output=True)
    expected = run_stan(job, progress=False).values["a"]
    for chain in job.chain_ids:
        header, *rows = [line for line in (tmp_path / f"draws_{chain}.csv").read_text().splitlines() if line[0] != "#"]
        draws = np.loadtxt(rows, delimiter=",", usecols=header.split(",").index("a"))
        assert np.array_equal(draws, expected[chain - 1])
