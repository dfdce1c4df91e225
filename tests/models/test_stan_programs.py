"""Compiled Stan programs against NumPy. A compilation is slow, so each model here holds as many features as it can."""

import json
from itertools import product

import numpy as np
import pytest

import fishmodel
from fishmodel.backends.engines import stan_model
from fishmodel.backends.program import Program
from fishmodel.numerics.coordinates import select
from fishmodel.numerics.marginal import Marginal
from fishmodel.plan import make_plan
from tests.models import every_family
from tests.models.random_models import PARTS, PRIORS, Case, blank_pilot, model_of, panel, some_theta

FIELDS = "matern(east, north) + matern(east, north, time=year, process=ar1, range=matern)"
SPACE = {"crs": "none", "mesh": {"max_edge": "3", "offset": "3"}}


def located(table):
    rng = np.random.default_rng(0)
    east, north = rng.uniform(0, 10, (2, len(table)))
    return table.assign(east=east, north=north, year=rng.choice([2001, 2002, 2004], len(table)))


def stan_density(program, theta, latent=None):
    model, pilot = program.plan.model, blank_pilot(program.plan.model)
    data, values = program.data(pilot), program.values(pilot, theta)
    if latent is not None:
        values |= {program.names(b): program.block_values(b, latent[0, model.slices[b]]) for b in model.blocks}
    return stan_model(program.code).log_prob(values, data, jacobian=False, sig_figs=16).lp__[0]


@pytest.mark.parametrize("seed", range(6))
def test_the_fast_form_equals_a_dense_normal(seed):
    rng = np.random.default_rng(seed)
    case = Case(PARTS, panel(rng, groups=40 if seed % 2 else 12, times=5, responses="abcd"))
    model = model_of(case.tree | {"priors": case.tree["priors"] | PRIORS}, case.table)
    theta, marginal = some_theta(model, rng, 1), Marginal(model)
    expected = marginal.log_likelihood(theta) + marginal.coordinates.log_prior(theta)
    assert stan_density(Program.of(make_plan(model), "stan"), theta) == pytest.approx(expected[0], rel=1e-9)


def test_the_plain_form_equals_numpy_for_every_term_and_family():
    rng = np.random.default_rng(1)
    case = Case(PARTS, panel(rng, groups=8, responses="abcd"))
    families = every_family.simulated(len(case.table)).drop(columns=["g", "x"])
    responses = case.tree["responses"] | every_family.responses(terms="1")
    responses["poisson"]["formula"] = f"poisson ~ s(east, k=5) + {FIELDS}"
    tree = {"responses": responses, "priors": case.tree["priors"] | PRIORS, "space": SPACE}
    model = model_of(tree, located(case.table.join(families)))
    program, marginal, thetas = (
        Program.of(make_plan(model, "plain"), "stan"),
        Marginal(model),
        some_theta(model, rng, 16),
    )
    for draw, (power, phi) in enumerate(product([1.051, 1.12, 1.5, 1.94], [0.002, 0.1, 2, 50])):
        theta, latent = select(thetas, [draw]), 0.3 * rng.normal(size=(1, model.size))
        theta["tweedie", "power"][:], theta["tweedie", "phi"][:] = power, phi
        expected = marginal.log_joint(theta, latent) + marginal.coordinates.log_prior(theta)
        assert stan_density(program, theta, latent) == pytest.approx(expected[0], rel=1e-9)


def test_each_family_recovers_its_parameters():
    spec = fishmodel.parse_spec(json.dumps({"responses": every_family.responses()}))
    fit = fishmodel.fit(spec, every_family.simulated(), seed=1, chains=2, draws=200, thin=1)
    for name in every_family.FAMILIES:
        every_family.assert_recovered(fit.summary(), name)


def test_rescaled_terms_have_the_exact_posterior():
    """Two fields keep a Gaussian model from collapsing in Stan, while the built-in back end is still exact."""
    table = located(panel(np.random.default_rng(3), groups=10, times=10))
    table["a"] += np.sin(table.east / 2) + np.cos(table.t)
    tree = {
        "responses": {"a": {"formula": f"a ~ s(x, k=5) + (1 + x | g) + (1 | k, sum_to_zero=true) + ar1(t) + {FIELDS}"}},
        "priors": {"sd": "lognormal(-0.7, 0.5)", "range": "lognormal(2, 0.3)", "rho": "normal(0.3, 0.3)"},
        "space": SPACE,
    }
    spec = fishmodel.parse_spec(json.dumps(tree))
    stan, exact = (fishmodel.fit(spec, table, seed=1, backend=backend) for backend in ("stan", "laplace"))
    for found, expected in (stan.summary(), exact.summary()), (stan.effects(), exact.effects()):
        assert ((found["mean"] - expected["mean"]).abs() < 0.2 * expected["sd"]).all()
        np.testing.assert_allclose(found["sd"], expected["sd"], rtol=0.2)
