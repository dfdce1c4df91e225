"""Whatever a valid spec says, and whatever its columns are called, both engines' parsers accept its code."""

import random
import re
from dataclasses import replace

import numpy as np
import pytest

from fishmodel.backends.engines import check_jags, check_stan
from fishmodel.backends.program import Program
from fishmodel.backends.support import refusal, supported_plan
from fishmodel.dsl import LINKS, spec, with_settings
from fishmodel.dsl.quoting import dotted, quote_name
from fishmodel.model.families import FAMILIES
from fishmodel.model.processes import PROCESSES
from fishmodel.plan import make_plan
from fishmodel.templates import folding
from fishmodel.templates.render import environment
from tests.dsl.generators import NAMES
from tests.models import every_family
from tests.models.random_models import Case, model_of

WORDS = ["model", "data", "target", "real", "for", "T", "log", "sum", "n", "gram", "x_lpdf", "lp__", "//", "#", "1st"]
SD_PRIORS = ["normal(0, 1)", "uniform(0, 9)", "flat", "fixed(1)", "precision(gamma(1, 1))", "variance(uniform(1, 2))"]
SD_PRIORS += ["inv_gamma(2, 1)", "pc(above=1, prob=0.1)", "precision(inv_gamma(2, 1))", "beta(1, 2)", "cauchy(0, 1)"]


def awkward_model(seed):
    rng, numbers = random.Random(seed), np.random.default_rng(seed)
    names = iter(rng.sample([name for name in NAMES + WORDS if name == name.strip()], 14))
    source = every_family.simulated(40, groups=5)
    columns = {"x": source.x, "n": source.n, "g": "g" + source.g.astype(str), "t": np.arange(40) // 5}
    columns |= {"f": np.resize(rng.sample(["*/", "a b", "é", "#", "x\ny", "[1]"], 3), 40)}
    columns |= {"e": numbers.uniform(0, 9, 40), "u": numbers.uniform(0, 9, 40)}
    called = {role: next(names) for role in columns}
    table = source[[]].assign(**{called[role]: values for role, values in columns.items()})
    x, n, g, t, f, e, u = (quote_name(called[role]) for role in columns)
    fixed = ["1", "0", x, f"{x}*{f}", f"poly({x}, 2)", f"0 + {f}", f"offset(log({n}))"]
    terms = [f"(1 + {x} | {g})", f"(1 + {x} + {e} | {f}, sum_to_zero=true)", f"(1 |id| {g}:{f})", f"s({e}, k=4)"]
    terms += [f"ar1({t} | {g})", f"rw1({t})", f"ou({u} | {f})", f"matern({e}, {u})"]
    terms += [f"matern({e}, {u}, time={t}, process={rng.choice(['iid', 'ar1', 'rw'])}, name=moving)"]
    responses, priors = {}, {}
    for _ in range(rng.randint(1, 3)):
        name, family = next(names), "gaussian" if seed % 2 else rng.choice(list(FAMILIES))
        table[name] = source[family]
        right = " + ".join([rng.choice(fixed), *rng.sample(terms, rng.randint(0, 3))])
        entry = {"formula": f"{quote_name(name)} ~ {right}"}
        entry["family"] = f"binomial(trials={n})" if family == "binomial" else family
        if seed % 2:
            entry |= rng.choice([{}, {}, {"errors": f"ar1({t} | {g})"}, {"family": f"gaussian(se={n})"}])
        responses[name] = entry if seed % 2 else entry | {"link": rng.choice(LINKS[family])}
    tree = {"title": rng.choice(NAMES), "responses": responses, "space": {"crs": "none", "mesh": {"max_edge": "4"}}}
    model = model_of(tree, table)
    for each in model.parameters + model.coefficients:
        choices = {"sd": SD_PRIORS, "sigma": SD_PRIORS, "coef": ["flat", "cauchy(0, 1)", "fixed(1)", "uniform(0, 1)"]}
        if each.kind in choices and rng.random() < 0.3:
            priors[dotted(each.name)] = rng.choice(choices[each.kind])
    return model_of(tree | {"priors": priors}, table)


@pytest.mark.parametrize("seed", range(60))
def test_both_parsers_accept_the_code(seed):
    model = awkward_model(seed)
    for form in "fast", "plain":
        check_stan(Program.of(plan := make_plan(model, form), "stan").code)
        if not refusal(plan, "jags"):
            on_jags = replace(model, spec=with_settings(model.spec, backend="jags", form=form))
            check_jags(Program.of(supported_plan(on_jags), "jags").code)


def test_the_same_spec_gives_the_same_bytes():
    first, second = (Program.of(make_plan(awkward_model(1)), "stan").code for _ in range(2))
    assert first == second


@pytest.mark.parametrize("engine", ["stan", "jags"])
def test_every_family_has_a_fragment_for_every_engine(engine):
    fragments = environment().get_template(f"{engine}/families.j2").module
    named = {name for name in LINKS if not name.startswith("delta_")}
    assert named == set(FAMILIES) == set(every_family.FAMILIES)
    assert [name for name in FAMILIES if not hasattr(fragments, name)] == []


def test_every_process_has_a_record_and_fragments():
    """A field's times, which alone follow unit_ar1, are never sampled in JAGS."""
    stan, jags = (environment().get_template(f"{engine}/processes.j2").module for engine in ("stan", "jags"))
    assert {*spec.PROCESSES, "unit_ar1"} == set(PROCESSES)
    assert [name for name in PROCESSES if not hasattr(stan, name)] == []
    assert [name for name in spec.PROCESSES if not hasattr(jags, name)] == []


@pytest.mark.parametrize("seed", range(4))
def test_folding_changes_only_the_layout(seed, monkeypatch):
    def words(code):
        return re.sub(r"#.*", "", code).split()

    plan = make_plan(Case.random(seed).model(), "fast" if seed % 2 else "plain")
    code = Program.of(plan, "jags").code
    assert max(len(line) for line in code.splitlines() if not line.lstrip().startswith("#")) <= folding.WIDTH
    monkeypatch.setattr(folding, "WIDTH", 10_000)
    assert words(Program.of(plan, "jags").code) == words(code)
