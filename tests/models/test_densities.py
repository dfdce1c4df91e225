"""The implementations of the marginal density, against a dense normal and against each other."""

from dataclasses import replace

import numpy as np
import pytest

from fishmodel.backends.engines import Job, run_jags
from fishmodel.backends.program import Program
from fishmodel.numerics.coordinates import select
from fishmodel.numerics.marginal import Marginal
from fishmodel.plan import Collapsed, make_plan
from tests.models.random_models import PARTS, PRIORS, Case, blank_pilot, model_of, panel, some_theta


def jags_value(program, theta, node):
    data = program.data(pilot := blank_pilot(program.plan.model)) | program.values(pilot, theta)
    return run_jags(Job(program.code, data, [{}], [node], 0, 1, 1, 1), progress=False).values[node].item()


@pytest.mark.parametrize("seed", range(40))
def test_numpy_equals_a_dense_normal(seed):
    case = Case.random(seed)
    model = case.model()
    theta = some_theta(model, np.random.default_rng(seed))
    np.testing.assert_allclose(
        Marginal(model).log_likelihood(theta), case.dense_log_likelihood(model, theta), rtol=1e-9
    )


@pytest.mark.jags
@pytest.mark.parametrize("seed", range(40))
def test_jags_equals_a_dense_normal(seed):
    case = Case.random(seed)
    model = case.model()
    program, theta = Program.of(make_plan(model), "jags"), some_theta(model, np.random.default_rng(seed), 1)
    assert isinstance(program.plan, Collapsed)
    assert jags_value(program, theta, "log_likelihood") == pytest.approx(
        case.dense_log_likelihood(model, theta)[0], rel=1e-5
    )


@pytest.mark.jags
@pytest.mark.parametrize("seed", range(3))
def test_jags_has_every_prior_and_jacobian(seed):
    rng = np.random.default_rng(seed)
    case = Case(PARTS, panel(rng, responses="abcd"))
    model = model_of(case.tree | {"priors": case.tree["priors"] | PRIORS}, case.table)
    theta, pilot = some_theta(model, rng, 1), blank_pilot(model)
    point = pilot.marginal.coordinates.unconstrain(theta)
    standard = pilot.bend.inverse(point)
    slopes = (pilot.bend(standard + 1e-5) - pilot.bend(standard - 1e-5)) / 2e-5
    expected = pilot.marginal.log_posterior(point)[0] + np.log(slopes).sum()
    assert jags_value(Program.of(make_plan(model), "jags"), theta, "log_posterior") == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("seed", range(8))
def test_order_labels_and_absent_rows_change_nothing(seed):
    case, rng = Case.random(seed), np.random.default_rng(seed)
    names = [part.name for part in case.parts]
    case.table.loc[3, names] = np.nan
    model = case.model()
    theta = some_theta(model, rng)
    relabelled = case.table.assign(g=case.table.g.map(lambda label: f"z{9 - int(label[1:])}"))
    for table in case.table.sample(frac=1, random_state=seed), relabelled, case.table.drop(index=3):
        other = replace(case, table=table).model()
        assert [each.prior for each in other.parameters] == [each.prior for each in model.parameters]
        np.testing.assert_allclose(
            Marginal(other).log_likelihood(theta), Marginal(model).log_likelihood(theta), rtol=1e-10
        )


def test_a_vanishing_sd_gives_the_model_without_the_term():
    case = Case.random(0)
    part = replace(case.parts[0], group="(1 | g)", terms=(), errors="")
    with_term, without = (replace(case, parts=[each]).model() for each in (part, replace(part, group="")))
    theta = select(some_theta(with_term, np.random.default_rng(0)), slice(1)) | {
        ("a", "sd", "g", "Intercept"): np.array([1e-12])
    }
    np.testing.assert_allclose(
        Marginal(with_term).log_likelihood(theta), Marginal(without).log_likelihood(theta), rtol=1e-10
    )
