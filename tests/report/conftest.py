import numpy as np
import pandas as pd
import pytest

import fishmodel

PORTS = ["<script>x</script>", "$a_b$ and $", "=1+1", 'A & B --> "C"', "\u6771\u4eac", "Vigo"]
SERIES = """
title: <b>Landings</b>
data:
  derive:
    t: year - 2000
responses:
  y:
    formula: y ~ 1 + t + (1 + t | port)
priors:
  coef: normal(0, 10)
"""
SPACE = """
space:
  crs: EPSG:4326
  mesh: {max_edge: [60, 150], cutoff: 30}
responses:
  y:
    formula: y ~ 1 + s(depth, k=6) + matern(lon, lat, time=year)
priors:
  range: fixed(150)
  sd.matern_year: fixed(1)
"""


def fitted(text, frame, **settings):
    settings = {"backend": "laplace", "seed": 1, "chains": 1, "draws": 400} | settings
    return fishmodel.fit(fishmodel.parse_spec(text), data=frame, **settings)


@pytest.fixture(scope="session")
def fit_text():
    return fitted


@pytest.fixture(scope="session")
def ports():
    return PORTS


@pytest.fixture(scope="session")
def landings():
    """Vigo has no rows after 2007."""
    rng = np.random.default_rng(1)
    port, t = np.divmod(np.arange(6 * 12), 12)
    y = rng.normal(5, 2, 6)[port] + rng.normal(-0.1, 0.2, 6)[port] * t + rng.normal(0, 0.3, len(t))
    frame = pd.DataFrame({"port": np.array(PORTS)[port], "year": 2000 + t, "y": y, "effort": rng.normal(size=len(t))})
    return frame.iloc[:-4]


@pytest.fixture(scope="session")
def series_fit(landings, tmp_path_factory):
    return fitted(SERIES, landings, output=tmp_path_factory.mktemp("private-folder") / "series")


@pytest.fixture(scope="session")
def space_fit():
    """The sites straddle the date line."""
    rng = np.random.default_rng(2)
    east, lat, depth = rng.uniform((179, -41, 0), (181, -39, 3), (240, 3)).T
    y = np.sin(2 * depth) + depth + (east - 180) + rng.normal(0, 0.2, 240)
    frame = pd.DataFrame({"lon": (east + 180) % 360 - 180, "lat": lat, "depth": depth, "y": y})
    return fitted(SPACE, frame.assign(year=np.arange(240) % 3 + 2001))


@pytest.fixture(scope="session")
def written(series_fit, space_fit, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    fits = [series_fit.folder, space_fit]
    return fishmodel.report(fits, folder / "page.html", figures=folder / "figures", image_format="svg")
