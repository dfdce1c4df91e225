from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

SPEC = """\
data: {file: stocks.csv}
responses:
  y:
    formula: y ~ 1 + x
priors:
  coef: normal(0, 10)
  sigma: fixed(0.5)
fit: {backend: laplace, seed: 3}
"""


def stocks(labels):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"stock": np.repeat(labels, 8), "x": rng.normal(size=8 * len(labels)).round(2)})
    return frame.assign(y=(frame.index // 8 + frame["x"] + rng.normal(0, 0.5, len(frame))).round(2))


def assert_exact(summary, frame):
    """The spec's posterior is that of a ridge regression."""
    assert set(summary["stock"]) == set(frame["stock"])
    for stock, rows in frame.groupby("stock"):
        design = np.column_stack([np.ones(len(rows)), rows["x"]])
        covariance = np.linalg.inv(design.T @ design / 0.25 + np.eye(2) / 100)
        error = summary.loc[summary["stock"] == stock, "mean"] - covariance @ design.T @ rows["y"] / 0.25
        assert (np.abs(error) < 0.15 * np.sqrt(np.diag(covariance))).all()


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A working directory with trend.yaml and three stocks."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "trend.yaml").write_text(SPEC)
    stocks(["cod", "hake", "ling"]).to_csv("stocks.csv", index=False)
    return tmp_path


@pytest.fixture
def here():
    """An executor that spares a test the start of a process."""
    with ThreadPoolExecutor(1) as executor:
        yield executor
