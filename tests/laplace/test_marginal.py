"""The marginal density and its expansion, against dense formulas and quadrature."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy import optimize, special, stats

from fishmodel.api.inputs import as_model
from fishmodel.errors import InputError
from fishmodel.numerics import capacity, rows
from fishmodel.numerics.expansion import Expansion
from fishmodel.numerics.marginal import Marginal
from fishmodel.numerics.mode import find_mode
from fishmodel.sparse import Symmetric

RNG = np.random.default_rng(4)
DATA = pd.DataFrame(
    {
        "c": RNG.poisson(2, 60),
        "x": RNG.normal(size=60),
        "g": RNG.integers(5, size=60),
        "t": RNG.choice([0, 1, 2, 5, 6], 60),
        "u": RNG.uniform(0, 5, 60),
        "east": RNG.uniform(0, 10, 60),
        "north": RNG.uniform(0, 10, 60),
    }
)
COARSE = "space:\n  mesh: {max_edge: [5, 10], cutoff: 3}\n"
LAGS = np.abs(DATA.t.to_numpy() - DATA.t.to_numpy()[:, None])
SAME_GROUP = DATA.g.to_numpy() == DATA.g.to_numpy()[:, None]


def at(marginal, points):
    return marginal.coordinates.constrain(np.atleast_2d(points))[0]


def dense_laplace(y, offset, covariance):
    """Of Poisson counts whose log means are normal."""
    values, vectors = np.linalg.eigh(covariance)
    root, z = vectors * np.sqrt(np.maximum(values, 0)), np.zeros(len(y))
    for _ in range(60):
        mean = np.exp(offset + root @ z)
        hessian = np.eye(len(y)) + (root.T * mean) @ root
        z += np.linalg.solve(hessian, root.T @ (y - mean) - z) / 2
    return stats.poisson.logpmf(y, mean).sum() - z @ z / 2 - np.linalg.slogdet(hessian)[1] / 2


def field(model, value):
    mesh, kappa = model.space.mesh, np.sqrt(8) / value["range"]
    operator = kappa**2 * np.diag(mesh.mass()) + mesh.stiffness().toarray()
    loading = np.linalg.solve(operator, mesh.interpolate(DATA[["east", "north"]].to_numpy())[0].toarray().T)
    return 4 * np.pi * kappa**2 * value["sd"] ** 2 * (loading.T * mesh.mass()) @ loading


def smooth(model, value):
    basis = model.responses[0].terms[-1].matrix.toarray()[np.argsort(model.responses[0].observed.rows)]
    return value["sd"] ** 2 * basis @ basis.T


COVARIANCES = {
    "(1 | g)": lambda _, v: v["sd"] ** 2 * SAME_GROUP,
    "ar1(t | g)": lambda _, v: v["sd"] ** 2 / (1 - v["rho"] ** 2) * v["rho"] ** LAGS * SAME_GROUP,
    "rw1(t, start=0)": lambda _, v: v["sd"] ** 2 * (1 + np.minimum.outer(*[DATA.t.to_numpy()] * 2)),
    "ou(u)": lambda _, v: v["sd"] ** 2 * np.exp(-np.abs(np.subtract.outer(*[DATA.u.to_numpy()] * 2)) / v["range"]),
    "s(u, k=6)": smooth,
    "matern(east, north)": field,
    "matern(east, north, time=t, process=iid)": lambda m, v: field(m, v) * (LAGS == 0),
    "matern(east, north, time=t, process=ar1)": lambda m, v: field(m, v) * v["rho"] ** LAGS,
}


@pytest.mark.parametrize("term", COVARIANCES)
@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_each_term_beside_a_sampled_coefficient_equals_the_dense_formula(spec, term, family):
    priors = "priors:\n  coef: normal(0, 2)\n  coef.x: student_t(3, 0, 1)\n" + COARSE * ("matern" in term)
    model = as_model(spec(f"c ~ x + {term}", family, priors), DATA)
    marginal, y = Marginal(model), DATA.c.to_numpy()
    theta = at(marginal, marginal.coordinates.start + 0.4 * np.random.default_rng(1).normal(size=(3, len(model.free))))
    for draw, found in enumerate(marginal.log_likelihood(theta)):
        value = {each.kind: theta[each.name][draw] for each in model.free}
        offset, covariance = value["coef"] * DATA.x.to_numpy(), 4 + COVARIANCES[term](model, value)
        if "s(" in term:  # the smooth's unpenalised line is a coefficient
            line = model.matrices[model.responses[0]][np.argsort(model.responses[0].observed.rows)]
            line = line[:, 1 : len(model.coefficients)].toarray()
            covariance = covariance + 4 * line @ line.T
        if family == "gaussian":
            expected = stats.multivariate_normal(offset, covariance + value["sigma"] ** 2 * np.eye(60)).logpdf(y)
        else:
            expected = dense_laplace(y, offset, covariance)
        assert found == pytest.approx(expected, abs=2e-4)


def test_filled_columns_as_a_block_change_nothing(spec, monkeypatch):
    model = as_model(spec("c ~ x + u + factor(t) + (1 + x | g) + s(east, k=5)", "poisson"), DATA)
    listed = Marginal(model)
    monkeypatch.setattr(rows, "MAX_LISTED_PAIRS", 0)
    theta = at(listed, listed.coordinates.start + np.array([[0], [0.3]]))
    np.testing.assert_allclose(Marginal(model).log_likelihood(theta), listed.log_likelihood(theta), atol=1e-6)


def test_the_binomial_cod_likelihood_is_sdmtmbs(spec, shared, cod_mesh):
    """A prior that is not normal keeps the coefficients out of the integral, as sdmTMB does."""
    rest = cod_mesh + "priors:\n  coef: cauchy(0, 10)\n"
    formula = "present ~ depth_scaled + depth_scaled2 + matern(X, Y)"
    marginal = Marginal(as_model(spec(formula, "bernoulli", rest), shared / "cod/pcod.csv"))

    def likelihood(points):
        return marginal.log_likelihood(at(marginal, points))

    best = find_mode(likelihood, marginal.coordinates.start, marginal.coordinates.units, 0.01).mean
    assert likelihood(best)[0] == pytest.approx(-1042.157, abs=1e-3)
    found = [at(marginal, best)[each.name][0] for each in sorted(marginal.model.free, key=lambda each: each.name)]
    np.testing.assert_allclose(found, [1.14, -2.17, -1.59, 43.5, 1.65], rtol=0.006)


def test_the_expansion_removes_most_of_the_error_against_quadrature(spec):
    marginal = Marginal(as_model(spec("c ~ 0 + (1 | g)", "poisson"), DATA[:15]))
    theta, grid = at(marginal, [0.0]), np.linspace(-6, 6, 2001)
    counts = [own.to_numpy()[:, None] for _, own in DATA[:15].groupby("g").c]
    joint = np.array([stats.poisson.logpmf(own, np.exp(grid)).sum(axis=0) for own in counts]) + stats.norm.logpdf(grid)
    exact, means = special.logsumexp(joint, b=0.006, axis=1).sum(), special.softmax(joint, axis=1) @ grid
    conditional = marginal.conditional(theta)
    expansion, signs = Expansion(marginal, theta, conditional), RNG.choice([-1.0, 1.0], (2, 4, 1, len(counts)))
    first, second = map(conditional.cholesky.draw, signs)
    error = exact - conditional.log_likelihood[0]
    assert abs(error - expansion.next_term(first, second)[0]) < 0.25 * abs(error)
    assert np.abs(expansion.mean(first) - means).max() < 0.1 * np.abs(conditional.mode - means).max()


def test_the_mode_of_a_curved_valley_is_found():
    def density(points):
        return -optimize.rosen(points.T) - np.sum(points**2, axis=1) / 100

    expected = optimize.minimize(lambda point: -density(point[None])[0], np.ones(3)).x
    found = find_mode(density, np.array([-0.5, 0.0, 2.0]), np.ones(3))
    assert np.linalg.norm(found.standard(expected[None])) < 0.15


def test_a_singular_draw_does_not_spoil_the_others_of_its_batch():
    pattern = Symmetric(np.array([0]), np.array([1]), 2)
    found = pattern.factorise(np.array([[2.0, 1, 2], [1, 1, 1], [3, 1, 3], [1, 1, 1], [5, 0, 1]])).log_det()
    np.testing.assert_allclose(found, np.log([3, np.nan, 8, np.nan, 5]))


def test_the_size_of_a_factor_is_foreseen():
    band = sp.diags_array([1.0] * 5, offsets=range(-2, 3), shape=(40, 40))
    upper = sp.triu(sp.kron(band, band), format="coo")
    pattern = Symmetric(upper.row, upper.col, 1600)
    assert capacity.factor_entries(pattern) == pytest.approx(pattern.factor_columns.sum(), rel=0.2)


def test_a_factor_too_large_for_memory_is_refused(spec):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"y": rng.normal(size=90_000), **{name: rng.integers(12_000, size=90_000) for name in "abc"}})
    with pytest.raises(InputError, match="limit of 4 GB"):
        Marginal(as_model(spec("y ~ (1 | a) + (1 | b) + (1 | c)"), data))
