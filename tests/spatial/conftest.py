import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def hauls(shared):
    return pd.read_csv(shared / "scabbardfish" / "hauls.csv")


@pytest.fixture
def sites():
    return np.random.default_rng(1).uniform((0, 0), (100, 60), (300, 2))
