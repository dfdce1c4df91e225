import numpy as np
import pandas as pd
import pytest

import fishmodel


def spec_of(formula, family="gaussian", priors="", extra="", top=""):
    lines = "".join(f"  {line}\n" for line in priors.split("; ") if line)
    response = f"responses:\n  y:\n    formula: {formula}\n    family: {family}\n    {extra}\n"
    return fishmodel.parse_spec(f"{top}\n{response}priors:\n{lines}")


@pytest.fixture(scope="session")
def spec():
    return spec_of


@pytest.fixture(scope="session")
def fitted():
    def fit(frame, *parts, draws=2000, output=None, **named):
        return fishmodel.fit(spec_of(*parts, **named), frame, backend="laplace", seed=1, draws=draws, output=output)

    return fit


@pytest.fixture(scope="session")
def hauls():
    """Six years, without 2003, of hauls on a square."""
    rng = np.random.default_rng(5)
    frame = pd.DataFrame({"year": np.repeat([2000, 2001, 2002, 2004, 2005], 60), "g": rng.choice(list("abcdef"), 300)})
    frame = frame.assign(east=rng.uniform(200, 300, 300), north=rng.uniform(200, 300, 300), x=rng.uniform(1, 3, 300))
    frame = frame.assign(hours=rng.uniform(0.5, 2, 300), gear=rng.choice(["net", "pot"], 300))
    level = 1 + np.sin(frame.east / 20) + 0.3 * frame.x + 0.1 * (frame.year - 2000) + 0.4 * (frame.g < "d")
    return frame.assign(y=np.exp(level + rng.normal(0, 0.4, 300)) * frame.hours, present=rng.random(300) < 0.7)
