import importlib.util
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from fishmodel.backends.engines import Job, check_jags, run_jags, write_jags
from fishmodel.backends.engines.jags import require_jags
from fishmodel.backends.engines.jags_files import read_coda
from fishmodel.errors import EngineError

pytestmark = pytest.mark.jags

CODE = """model {
  for (i in 1:2) { for (j in 1:3) { x[i, j] ~ dnorm(centre[i, j], 100) } }
  for (i in 1:N) { none[i] ~ dnorm(a, 1) }
  for (i in 1:2) { y[i] ~ dnorm(a, 1) }
  a ~ dunif(-limit, limit)
  diagonal[1, 1] <- a
  diagonal[2, 2] <- 2 * a
  last_digit <- (close[2] - close[1]) * 2^52
  beyond <- far[1] > 1.0E308 && far[2] < -1.0E308
}"""
CENTRE = np.arange(6).reshape(2, 3) + np.pi
DATA = {
    "centre": CENTRE,
    "N": 0,
    "none": np.zeros(0),
    "y": np.array([3, np.nan]),
    "limit": 20,
    "close": np.array([1, 1 + 2.0**-52]),
    "far": np.array([np.inf, -np.inf]),
    "unused": 1e-7,
}
MONITORS = ["x", "a", "y", "diagonal", "last_digit", "beyond"]
JOB = Job(CODE, DATA, [{}, {"a": 0.5}, {"x": CENTRE}], MONITORS, warmup=203, draws=500, thin=3, seed=7)


@pytest.fixture(params=["program", "pyjags"])
def driver(request, monkeypatch):
    if request.param == "program":
        monkeypatch.setitem(sys.modules, "pyjags", None)
    elif not importlib.util.find_spec("pyjags"):
        pytest.skip("pyjags needs Python 3.12")
    return request.param


def test_draws_have_the_declared_shapes_and_the_known_distribution(driver):
    chains = run_jags(JOB, progress=False)
    values = chains.values
    assert ("pyjags" in chains.versions) == (driver == "pyjags") and chains.versions["jags"].startswith("4.")
    assert chains.adapted and not chains.stats
    assert values["x"].shape == (3, 500, 2, 3) and values["a"].shape == (3, 500)
    assert np.allclose(values["x"].mean((0, 1)), CENTRE, atol=0.02)
    assert (values["a"].mean(), values["a"].std()) == pytest.approx((3, 1), abs=0.12)
    assert len(set(values["a"][:, 0])) == 3
    assert (values["y"][..., 0] == 3).all() and values["y"][..., 1].var() == pytest.approx(2, abs=0.3)
    assert np.isnan(values["diagonal"][..., 0, 1]).all()
    assert np.allclose(values["diagonal"][..., 1, 1], 2 * values["a"], rtol=1e-5)
    assert (values["last_digit"] == 1).all() and (values["beyond"] == 1).all()


def test_a_seed_reproduces_the_draws_on_any_cores_and_leaves_no_trace(driver, scratch, capfd):
    first, again, other = (
        run_jags(replace(JOB, seed=seed), progress=False, cores=cores).values["a"]
        for seed, cores in [(7, 3), (7, 1), (8, 3)]
    )
    assert np.array_equal(first, again)
    assert not set(first[:, 0]) & set(other[:, 0])
    assert not capfd.readouterr().out
    assert not list(scratch.iterdir())


def test_the_written_script_gives_the_same_draws_in_bare_jags(driver, tmp_path, monkeypatch):
    job = replace(JOB, jags_modules=["glm"])
    expected = run_jags(job, progress=False).values
    monkeypatch.setitem(sys.modules, "pyjags", None)
    write_jags(job, tmp_path)
    subprocess.run([require_jags().path, "run.cmd"], cwd=tmp_path, check=True, capture_output=True)
    assert np.allclose(read_coda(tmp_path, "CODA")["x"], expected["x"][0], rtol=1e-5)
    start, end = next(
        line.split()[1:] for line in (tmp_path / "CODAindex.txt").read_text().splitlines() if line[0] == "a"
    )
    assert np.allclose(
        np.loadtxt(tmp_path / "CODAchain3.txt")[int(start) - 1 : int(end), 1], expected["a"][2], rtol=1e-5
    )


def test_warm_up_runs_even_when_no_sampler_adapts(driver):
    conjugate = "model { a ~ dnorm(0, 1) \n y ~ dnorm(a, 1) }"
    job = Job(conjugate, {"y": 1}, [{}], ["a"], warmup=0, draws=15, thin=1, seed=1)
    whole = run_jags(job, progress=False)
    tail = run_jags(replace(job, warmup=10, draws=5), progress=False)
    assert np.array_equal(tail.values["a"], whole.values["a"][:, 10:]) and tail.adapted


def test_unfinished_adaptation_is_reported(driver):
    assert not run_jags(replace(JOB, warmup=2, draws=5), progress=False).adapted


def test_only_the_modules_asked_for_are_loaded(driver):
    job = Job("model { a ~ dscaled.gamma(1, 2) }", {}, [{}], ["a"], warmup=1, draws=5, thin=1, seed=1)
    assert (run_jags(replace(job, jags_modules=["glm"]), progress=False).values["a"] > 0).all()
    with pytest.raises(EngineError, match=r"Unknown distribution: dscaled\.gamma"):
        run_jags(job, progress=False)


def test_progress_goes_to_stderr(driver, capfd, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    run_jags(JOB, progress=True)
    out, err = capfd.readouterr()
    assert not out and re.search(r"chain 3.*100%", err)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"inits": [{}, {"a": 30.0}]}, r"(?s)chain 2.*Node inconsistent with parents"),
        ({"data": {**DATA, "centre": CENTRE.T}}, "(?i)out of range"),
        ({"monitors": ["absent"]}, "absent"),
        ({"jags_modules": ["absent"]}, "absent"),
    ],
)
def test_failures_are_brief_and_in_jags_words(driver, change, message, scratch):
    with pytest.raises(EngineError, match=message) as error:
        run_jags(replace(JOB, **change), progress=False)
    assert len(str(error.value).splitlines()) < 10
    assert not list(scratch.iterdir())


def test_check_reports_the_parsers_message(driver):
    check_jags(CODE)
    with pytest.raises(EngineError, match="syntax error on line 2"):
        check_jags("model {\n a ~~ 1 }")


def test_an_interrupt_ends_every_chain(driver, interrupt):
    interrupt("run_jags", replace(JOB, draws=10, thin=10**8))
