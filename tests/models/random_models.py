"""Seeded Gaussian models, each with its likelihood written as one dense normal straight from the definitions."""

import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from fishmodel import parse_spec
from fishmodel.api.inputs import as_model
from fishmodel.backends.pilot import Pilot
from fishmodel.dsl.syntax import dotted
from fishmodel.numerics.bending import Bend
from fishmodel.numerics.coordinates import Coordinates
from fishmodel.numerics.marginal import Marginal

PROCESSES = ["ar1(t | g)", "ar1(t | g, start=-2)", "rw1(t | g)", "ou(t | g)"]
TERMS = ["(1 | h)", "(1 | k, sum_to_zero=true)", "ar1(t, name=common)"]
GROUPS = ["", "(1 | g)", "(1 + x | g)", "(1 + x || g)", "(1 |joint| g)"]


def model_of(tree, table, **settings):
    return as_model(parse_spec(json.dumps(tree, ensure_ascii=False).replace("\u2028", "\\u2028")), table, **settings)


def panel(rng, groups=5, times=7, responses="abc"):
    """Unbalanced, with gaps, and with each response missing in its own rows."""
    table = pd.DataFrame([(f"g{g}", t) for g in range(groups) for t in range(times)], columns=["g", "t"])
    table = table[rng.random(len(table)) < rng.choice([0.8, 1.1])].reset_index(drop=True)
    size = len(table)
    table["x"] = rng.normal(size=size) if rng.random() < 0.5 else table.t / 3
    table["h"], table["k"] = rng.permutation(np.resize([*"pqr"], size)), rng.permutation(np.resize([*"uvwz"], size))
    table["se"], table["o"] = rng.uniform(0.3, 1, size), rng.normal(size=size)
    for name in responses:
        level = rng.normal(size=groups)[table.g.str[1:].astype(int)]
        table[name] = np.where(rng.random(size) < rng.choice([0, 0.1]), np.nan, 2 + level + rng.normal(size=size))
    return table


def some_theta(model, rng, size=3):
    coordinates = Coordinates(model.parameters)
    return coordinates.constrain(coordinates.start + 0.7 * rng.normal(size=(size, len(model.free))))[0]


def blank_pilot(model):
    """Enough of a pilot to make a program's data, with an arbitrary bend."""
    return Pilot(
        Marginal(model), Bend(np.tile([0.1, 0.8, 0.2, 0.1], (len(model.free), 1))), 0.3 + 0.7 * np.eye(len(model.free))
    )


def same(values):
    return values.to_numpy()[:, None] == values.to_numpy()


def process_covariance(text, rows, sd, value, response, name):
    t = rows.t.to_numpy(float)
    lag, earlier = np.abs(t[:, None] - t), np.minimum.outer(t, t)
    if text.startswith("rw1"):
        covariance = earlier - t.min() + 1
    elif text.startswith("ou"):
        covariance = np.exp(-lag / value[f"{response}.range.{name}"])
    else:
        rho = value[f"{response}.rho.{name}"]
        covariance = rho**lag * (1 - (rho**2) ** (earlier + 3) * ("start" in text)) / (1 - rho**2)
    return sd**2 * covariance * (same(rows.g) if "|" in text else 1)


@dataclass
class Part:
    name: str
    group: str = ""
    terms: tuple = ()
    errors: str = ""
    known_se: bool = False
    offset: bool = False
    heavy_slope: bool = False

    @property
    def entry(self):
        terms = ["1 + x", self.group, *self.terms, "offset(o)" * self.offset]
        entry = {"formula": f"{self.name} ~ {' + '.join(filter(None, terms))}"}
        return entry | {"family": "gaussian(se=se)"} if self.known_se else entry | {"errors": self.errors or None}

    def moments(self, rows, value):
        name, x = self.name, rows.x.to_numpy()
        mean = 1 + x * (value[f"{name}.coef.x"] if self.heavy_slope else 1) + rows.o.to_numpy() * self.offset
        covariance = 9 * (1 + np.outer(x, x) * (not self.heavy_slope))
        if self.errors:
            covariance += process_covariance(self.errors, rows, value[f"{name}.sigma"], value, name, "errors")
        else:
            covariance += np.diag(rows.se**2) if self.known_se else value[f"{name}.sigma"] ** 2 * np.eye(len(x))
        if self.group and "joint" not in self.group:
            level, slope = value[f"{name}.sd.g.Intercept"], value.get(f"{name}.sd.g.x", 0)
            shared = value.get(f"cor.{name}.g", 0) * level * slope
            covariance += same(rows.g) * (level**2 + shared * np.add.outer(x, x) + slope**2 * np.outer(x, x))
        for term in self.terms:
            if term.startswith("("):
                by = term[5]
                centring = ("sum_to_zero" in term) / rows[by].nunique()
                covariance += value[f"{name}.sd.{by}.Intercept"] ** 2 * (same(rows[by]) - centring)
            else:
                own = "common" if "common" in term else term.partition("(")[0]
                covariance += process_covariance(term, rows, value[f"{name}.sd.{own}"], value, name, own)
        return mean, covariance


@dataclass
class Case:
    parts: list
    table: pd.DataFrame

    @classmethod
    def random(cls, seed):
        rng, parts = np.random.default_rng(seed), []
        for name in "abc"[: rng.integers(1, 4)]:
            terms = [str(term) for term in [*TERMS, rng.choice(PROCESSES)] if rng.random() < 0.35]
            errors = str(rng.choice(PROCESSES)) * (rng.random() < 0.3)
            known_se, offset, heavy = (rng.random(3) < 0.2).tolist()
            parts.append(Part(name, str(rng.choice(GROUPS)), terms, errors, known_se and not errors, offset, heavy))
        if len(joint := [part for part in parts if "joint" in part.group]) == 1:
            joint[0].group = "(1 | g)"
        return cls(parts, panel(rng))

    @property
    def tree(self):
        priors = {"coef": "normal(1, 3)"} | {
            f"{p.name}.coef.x": "student_t(4, 0, 2)" for p in self.parts if p.heavy_slope
        }
        return {"responses": {part.name: part.entry for part in self.parts}, "priors": priors}

    def model(self, **settings):
        return model_of(self.tree, self.table, **settings)

    def dense_log_likelihood(self, model, theta):
        reported = model.reported(theta, np.zeros((len(theta[("",)]), len(model.coefficients))))
        return [
            self._dense(row) for row in pd.DataFrame({dotted(k): v for k, v in reported.items()}).to_dict("records")
        ]

    def _dense(self, value):
        rows = [self.table.dropna(subset=part.name) for part in self.parts]
        moments = [part.moments(own, value) for part, own in zip(self.parts, rows, strict=True)]
        grid = [[np.zeros((len(a), len(b))) for b in rows] for a in rows]
        for i, first in enumerate(self.parts):
            for j, second in enumerate(self.parts):
                if "joint" in first.group and "joint" in second.group:
                    low, high = sorted([first.name, second.name])
                    pair = value.get(f"cor.joint[{low}.g.Intercept,{high}.g.Intercept]", value.get("cor.joint"))
                    sds = value[f"{low}.sd.g.Intercept"] * value[f"{high}.sd.g.Intercept"]
                    grid[i][j] += (
                        sds * (1 if i == j else pair) * (rows[i].g.to_numpy()[:, None] == rows[j].g.to_numpy())
                    )
            grid[i][i] += moments[i][1]
        y = np.concatenate([own[part.name] for part, own in zip(self.parts, rows, strict=True)])
        return stats.multivariate_normal.logpdf(y, np.concatenate([mean for mean, _ in moments]), np.block(grid))


# Every stage of the fast form, and every kind of prior.
PARTS = [
    Part("a", "(1 |joint| g)", ("ar1(t | g, start=-2)", "(1 | h)"), known_se=True, offset=True),
    Part("b", "(1 |joint| g)", ("ar1(t, name=common)",), errors="ou(t | g)", heavy_slope=True),
    Part("c", "(1 |joint| g)", ("(1 | k, sum_to_zero=true)",)),
    Part("d", "(1 + x | g)", ("rw1(t | g)",)),
]
PRIORS = {
    "a.sd.g": "precision(gamma(2, 1))",
    "b.sd.g": "variance(inv_gamma(3, 2))",
    "c.sd.g": "pc(above=2, prob=0.1)",
    "c.sigma": "precision(uniform(0.01, 20))",
    "d.sigma": "lognormal(0, 1)",
    "d.sd.rw1": "cauchy(0.5, 1)",
    "d.sd.g.x": "fixed(0.3)",
    "a.rho": "normal(0.3, 0.5)",
    "b.rho": "beta(2, 2)",
    "b.sigma": "flat",
}
