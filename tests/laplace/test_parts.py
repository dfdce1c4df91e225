import json

import numpy as np
import pytest

import fishmodel
from fishmodel.backends import draws
from fishmodel.backends.laplace import sampling
from fishmodel.model.model import independent_parts
from tests.models.random_models import panel

FORMULAS = {"a": "a ~ x + (1 |id| g)", "b": "b ~ t + (1 | h)", "c": "c ~ 1 + (1 |id| g)", "d": "d ~ 0"}


@pytest.mark.parametrize("stored", [10**9, 15_000])
def test_fitting_apart_gives_the_joint_posterior(monkeypatch, stored):
    monkeypatch.setattr(draws, "MAX_STORED_VALUES", stored)
    tree = {"responses": {name: {"formula": formula} for name, formula in FORMULAS.items()}}
    spec, table = fishmodel.parse_spec(json.dumps(tree)), panel(np.random.default_rng(2), 10, 8, "abcd")
    apart = fishmodel.fit(spec, table, backend="laplace", seed=1)
    assert [[each.name for each in part.responses] for part in independent_parts(apart.model)] == [
        ["b"],
        ["a", "c"],
        ["d"],
    ]
    monkeypatch.setattr(sampling, "independent_parts", lambda model: [model])
    whole = fishmodel.fit(spec, table, backend="laplace", seed=1)
    for found, expected in (apart.summary(), whole.summary()), (apart.effects(), whole.effects()):
        assert ((found["q50"] - expected["q50"]).abs() < 0.2 * expected["sd"]).all()
    # The intercept and the group effects trade off within each draw, so their sum is known far better than either.
    level = apart.draws.joint()[1] @ apart.model.matrices[apart.model.responses[0]].mean(axis=0)
    assert level.std() < 0.7 * apart.summary()["sd"][0]
