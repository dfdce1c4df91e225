import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from fishmodel.cli import command_line

SPEC = """
title: Landings by port
data: {file: landings.csv, derive: {t: year - 2000}, rows: year > 2000}
responses:
  y:
    formula: log(tonnes) ~ I(t/10) + (1 + t | port) + (1 | gear, sum_to_zero=true) + ar1(year)
fit: {backend: jags, seed: 1}
"""


@pytest.fixture
def study(tmp_path, monkeypatch):
    """A working folder with small.yaml and its table."""
    rng = np.random.default_rng(0)
    ports = ["=1+1", "NO", "27.10", "Peniche", "Vigo", "Sète"]
    table = pd.DataFrame([(port, year) for port in ports for year in range(2000, 2009)], columns=["port", "year"])
    table["gear"] = np.resize(["seine", "trawl", "net", "line"], len(table))
    table["tonnes"] = np.exp(rng.normal(size=len(ports)).repeat(9) + rng.normal(3, 0.3, len(table))).round(2)
    table.to_csv(tmp_path / "landings.csv", index=False)
    (tmp_path / "small.yaml").write_text(SPEC)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def run():
    def invoke(*arguments, status=0):
        result = CliRunner().invoke(command_line, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return invoke
