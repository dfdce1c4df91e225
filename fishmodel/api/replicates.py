"""One replicate of simulation-based calibration: draw from the priors, draw data, fit, and rank the truth."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from fishmodel.api.batches.parcels import Parcel
from fishmodel.arrays import Floats
from fishmodel.backends.fitting import BACKENDS
from fishmodel.backends.run import Resources, Run
from fishmodel.dsl.syntax import dotted
from fishmodel.errors import InputError
from fishmodel.model import Model, build_model
from fishmodel.model.describe import default_priors
from fishmodel.model.parameters import Theta
from fishmodel.numerics import arviz
from fishmodel.results.calibration import FEWEST_EFFECTIVE, Replicate
from fishmodel.results.criteria.pointwise import Pointwise
from fishmodel.results.prediction.filling import filled
from fishmodel.results.prediction.simulation import draw_fillings, draw_prior
from fishmodel.results.ranks import RANKS, rank

LATENT_RANKED = 3  # of each block
LOG_LIKELIHOOD = "log likelihood"


@dataclass(frozen=True, eq=False)
class Trial:
    source: Parcel  # what the data are drawn from
    fitted: Parcel
    seed: int
    number: int


def _log_likelihood(model: Model, theta: Theta, latent: Floats) -> Floats:
    total = np.zeros(len(latent))
    for response in model.responses:
        view = Pointwise(response, model.matrices[response], np.arange(len(response)), theta)
        total += view.log_density(view.predictor(latent.T)).sum(axis=1)
    return total


def _latent_values(model: Model, latent: Floats, design: Model) -> dict[str, Floats]:
    """A few of each block, spread over those that the `design` has. A field's are at the nodes nearest to some rows."""
    found, blocks = {}, {block.name: block for block in model.effect_blocks}
    terms = {term.block: term for term in design.terms}
    for wanted, term in terms.items():
        if (block := blocks.get(wanted.name)) is None or block.labels != wanted.labels:
            continue
        effects = block.effects(latent[:, model.slices[block]])
        used = np.unique(term.weights.argmax(axis=1)) if block.kind == "field" else np.arange(block.inner.size)
        for share in (np.arange(LATENT_RANKED) + 0.5) / LATENT_RANKED:
            key, inner = wanted.outer.keys[int(share * len(wanted.outer.keys))], used[int(share * len(used))]
            name = dotted(tuple(filter(None, block.labels[inner])))
            if place := key.label(timed=term.loading.time is not None):
                name += f"[{place}]"
            if key in block.outer.keys:
                found[name] = effects[:, block.outer.keys.index(key), inner]
    return found


def quantities(model: Model, theta: Theta, latent: Floats, design: Model) -> dict[str, Floats]:
    """The draws of all that is ranked, but for the log likelihood."""
    reported = model.reported(theta, latent[:, : len(model.coefficients)])
    return {dotted(name): values for name, values in reported.items()} | _latent_values(model, latent, design)


def _unknowns(model: Model) -> object:
    """Equal for two models if a draw of one can stand as a draw of the other."""
    blocks = [(block.name, block.labels, block.outer.keys, block.size) for block in model.blocks]
    return blocks, [each.name for each in model.parameters]


def simulate(source: Model, fitted: Model, rng: np.random.Generator) -> tuple[Model, dict[str, float]]:
    """The fitted model on new data, with the mesh and default priors that its own table gave it; and the truth."""
    theta, latent = draw_prior(source, rng, 1)
    with np.errstate(all="ignore"):
        fillings = draw_fillings(source, theta, latent, rng)
    geometry = (fitted.space.projection, fitted.space.mesh) if fitted.space else None
    model = build_model(fitted.spec, filled(fitted.table, fillings), geometry, default_priors(fitted))
    truth = quantities(source, theta, latent, source)
    if _unknowns(model) == _unknowns(source):
        truth[LOG_LIKELIHOOD] = _log_likelihood(model, theta, latent)
    return model, {name: float(values[0]) for name, values in truth.items()}


def _ranked_draws(run: Run, source: Model) -> tuple[dict[str, Floats], float]:
    """With their smallest effective number, which an importance sample's own may lower."""
    model, draws = run.model, run.draws
    if len(draws.kept) < RANKS:
        raise InputError(f"ranks need at least {RANKS} draws", "raise --draws")
    parts = [
        quantities(model, *part, source) | {LOG_LIKELIHOOD: _log_likelihood(model, *part)}
        for part in draws.chunks(len(model.table))
    ]
    values = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    sizes = arviz.convergence(np.reshape(list(values.values()), (len(values), draws.chains, -1)))["ess_bulk"]
    return values, float(np.nanmin([*sizes, *run.convergence["ess_bulk"], len(draws.kept)]))


def replicate(trial: Trial, resources: Resources) -> Replicate:
    """This is what a worker runs. Chains too short to be thinned to independence are run again, longer."""
    rng, source = np.random.default_rng([trial.seed, trial.number]), trial.source.model()
    arviz.load()
    with threadpool_limits(1):
        model, truth = simulate(source, source if trial.fitted is trial.source else trial.fitted.model(), rng)
        asked, seconds = replace(model.spec.fit, seed=int(rng.integers(2**31 - 1))), 0.0
        for _ in range(2):
            run = BACKENDS[asked.backend](replace(model, spec=replace(model.spec, fit=asked)), resources)
            (values, effective), seconds = _ranked_draws(run, source), seconds + run.cpu_seconds["sample"]
            if effective >= FEWEST_EFFECTIVE:
                break
            asked = replace(run.model.spec.fit, draws=4 * (run.model.spec.fit.draws or 0))
    ranks = {name: rank(truth[name], drawn, rng) for name, drawn in values.items() if name in truth}
    return Replicate(ranks, run.verdict.ok, effective, seconds)
