"""One table with a response of each family, drawn here with NumPy from known parameters."""

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr, ndtri

INTERCEPT, SLOPE, SD = 0.4, 0.6, 0.5
FAMILIES = {
    "gaussian": ("gaussian(link=log)", {"sigma": 0.5}),
    "student_t": ("student_t", {"sigma": 0.5, "nu": 4}),
    "lognormal": ("lognormal", {"sigma": 0.5}),
    "gamma": ("gamma", {"phi": 3}),
    "beta": ("beta", {"phi": 12}),
    "poisson": ("poisson", {}),
    "negative_binomial": ("negative_binomial", {"phi": 2}),
    "bernoulli": ("bernoulli(link=probit)", {}),
    "binomial": ("binomial(trials=n)", {}),
    "tweedie": ("tweedie", {"phi": 1.5, "power": 1.4}),
}


def simulated(rows=240, groups=12):
    rng = np.random.default_rng(5)
    table = pd.DataFrame({"g": np.arange(rows) % groups, "x": rng.normal(size=rows), "n": rng.integers(1, 9, rows)})
    eta = (INTERCEPT + SLOPE * table.x + SD * ndtri((table.g + 0.5) / groups)).to_numpy()
    mean = np.exp(eta)
    return table.assign(
        gaussian=rng.normal(mean, 0.5),
        student_t=eta + 0.5 * rng.standard_t(4, rows),
        lognormal=mean * np.exp(rng.normal(-0.125, 0.5, rows)),
        gamma=rng.gamma(3, mean / 3),
        beta=rng.beta(12 * expit(eta), 12 * expit(-eta)),
        poisson=rng.poisson(mean),
        negative_binomial=rng.negative_binomial(2, 2 / (2 + mean)),
        bernoulli=rng.binomial(1, ndtr(eta)),
        binomial=rng.binomial(table.n, expit(eta)),
        tweedie=rng.gamma(rng.poisson(mean**0.6 / (1.5 * 0.6)) * 0.6 / 0.4, 1.5 * 0.4 * mean**0.4),
    )


def responses(names=FAMILIES, terms="x + (1 | g)"):
    return {name: {"formula": f"{name} ~ {terms}", "family": FAMILIES[name][0]} for name in names}


def assert_recovered(summary, name):
    truth = {"coef.Intercept": INTERCEPT, "coef.x": SLOPE, "sd.g.Intercept": SD} | FAMILIES[name][1]
    for parameter, value in truth.items():
        row = summary.set_index("parameter").loc[f"{name}.{parameter}"]
        assert abs(row["mean"] - value) < 3.5 * row["sd"], (name, parameter)
        assert row["sd"] < (0.25 if parameter == "coef.x" else 3 * value), (name, parameter)
