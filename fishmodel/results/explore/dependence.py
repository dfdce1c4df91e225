"""Spatial dependence: variograms, isotropy, and the priors that they suggest."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np

from fishmodel.arrays import Floats
from fishmodel.dsl.quoting import dotted
from fishmodel.dsl.spec import FieldTerm
from fishmodel.errors import InputError
from fishmodel.model.observations import Observations
from fishmodel.results.explore.geography import Region, layout
from fishmodel.results.explore.scale import on_link_scale
from fishmodel.results.explore.section import Section, skipped
from fishmodel.results.explore.variogram_figures import draw_directions, draw_models
from fishmodel.spatial import assess_mesh, check_sites
from fishmodel.spatial.covariance import SHAPES
from fishmodel.spatial.isotropy import assess_isotropy
from fishmodel.spatial.sizing import plain
from fishmodel.spatial.variogram import DIRECTIONS, Pairs, Variogram, VariogramModel, fit_variograms, site_pairs
from fishmodel.text import columns

MODELS_SHOWN = 6
WEAKEST_FIELD = 0.05  # the share of the variance below which a variogram's range is not believed


@dataclass(frozen=True)
class IsotropySettings:
    lags: Floats | None
    block: Floats | None


def dependence(
    observed: Observations, terms: list[FieldTerm], region: Region, isotropy: IsotropySettings, seed: int
) -> Iterator[Section]:
    """The sections for one response's fields, all of which lie on the same coordinates."""
    sites, (values, name) = region.locate(observed, terms[0]), on_link_scale(observed)
    check_sites(sites, terms[0].span)
    order = np.lexsort((values, *sites.T))  # so that what is sampled does not depend on the order of the rows
    sites, values = sites[order], values[order]
    pairs = site_pairs(sites, values, np.random.default_rng(seed))
    yield layout(region, sites, values, name, pairs)
    if not np.ptp(values):
        yield skipped("variogram", "variogram", f"{name} is the same in every row")
        return
    empirical = pairs.variogram()
    models = fit_variograms(empirical)
    matern = next((model for model in models if model.shapes == ("matern",)), None)
    yield _variograms(pairs, empirical, models, name, region.projection.unit)
    yield _isotropy(sites, values, isotropy, region.projection.unit, np.random.default_rng(seed))
    yield _priors(observed, terms, region, sites, float(values.std()), _believed_range(matern, empirical), pairs)


def _variograms(pairs: Pairs, empirical: Variogram, models: list[VariogramModel], name: str, unit: str) -> Section:
    directional = {direction: pairs.variogram(direction) for direction in DIRECTIONS}
    lines = [f"Of {name}, out to {plain(pairs.cutoff)} {unit}. Covariates, groups and time are not removed."]
    if models:
        rows = [["rank", "model", "nugget", "partial sill", f"range ({unit})", "practical range", "AICc - best"]]
        shown = [(rank, m) for rank, m in enumerate(models, 1) if rank <= MODELS_SHOWN or len(m.shapes) == 1]
        for rank, model in shown:
            sills, ranges = (" + ".join(map(plain, each)) for each in (model.sills, model.ranges))
            reach = plain(model.practical_range()) if model.levels_off else "no sill in reach"
            behind = f"{model.aicc - models[0].aicc:.1f}"
            rows.append([str(rank), model.name, plain(model.nugget), sills, ranges, reach, behind])
        lines += columns(rows)
        lines += [f"The {key} range is {shape.range_definition}." for key, shape in SHAPES.items()]
        lines.append("The practical range is where the correlation is 0.05, and is comparable between models.")
    else:
        lines.append("Too few distances have pairs of sites for a model to be fitted.")
    numbers = {
        "variable": name,
        "cutoff": pairs.cutoff,
        "empirical": _listed(empirical),
        "directional": {str(direction): _listed(each) for direction, each in directional.items()},
        "models": [{"name": m.name, **asdict(m), "practical_range": m.practical_range()} for m in models],
        "range_definitions": {key: shape.range_definition for key, shape in SHAPES.items()},
    }
    section = Section("variogram", "variogram", lines, numbers)
    if len(empirical.distance):
        section.figures["variogram"] = partial(draw_models, empirical, models, name, unit)
        section.figures["directions"] = partial(draw_directions, empirical, directional, name, unit)
    return section


def _isotropy(
    sites: Floats, values: Floats, settings: IsotropySettings, unit: str, rng: np.random.Generator
) -> Section:
    title = "isotropy (Maity-Sherman test)"
    try:
        test = assess_isotropy(sites, values, rng, settings.lags, settings.block)
    except InputError as error:
        if settings.lags is not None or settings.block is not None:
            raise
        return skipped("isotropy", title, error.problems[0].cause)
    verdict = "no evidence against isotropy"
    if test.p_value < 0.05:
        verdict = "dependence differs with direction, which matern() ignores; a missing trend can cause this"
    lags = [f"({plain(dx)}, {plain(dy)})" for dx, dy in test.lags]
    contrasts = ", ".join(f"{first} with {second}" for first, second in zip(lags[::2], lags[1::2], strict=True))
    sampled = f" of {test.rows:,} rows drawn at random" if test.rows < len(sites) else ""
    lines = [
        f"T = {test.statistic:.2f} on {test.degrees_of_freedom} df, p = {test.p_value:.3g}: {verdict}.",
        f"Lags ({unit}) contrasted: {contrasts}.",
        f"{test.replicates} bootstrap replicates{sampled}, in blocks of {' by '.join(map(plain, test.block))} {unit}.",
        "The p-value depends on the lags and the blocks: try others before relying on it.",
    ]
    return Section("isotropy", title, lines, _listed(test))


def _believed_range(matern: VariogramModel | None, empirical: Variogram) -> float | None:
    """The Matern range, unless the variogram is flat, or levels off before its first lag or after its last."""
    if matern is None or not matern.levels_off or matern.sills[0] < WEAKEST_FIELD * (matern.nugget + matern.sills[0]):
        return None
    return matern.ranges[0] if matern.ranges[0] > 1.05 * empirical.distance[0] else None


def _priors(
    observed: Observations,
    terms: list[FieldTerm],
    region: Region,
    sites: Floats,
    sd: float,
    fitted: float | None,
    pairs: Pairs,
) -> Section:
    unit, response = region.projection.unit, observed.spec
    reach = fitted or float(np.median(pairs.distance[pairs.distance > 0])) / 2
    priors = {}
    for term in terms:
        if term.range is None:
            priors[dotted((response.name, "range", term.name))] = f"pc(below={_rounded(reach / 3)}, prob=0.05)"
        priors[dotted((response.name, "sd", term.name))] = f"pc(above={_rounded(2 * sd)}, prob=0.05)"
    basis = "the Matern variogram's range" if fitted else "half the median distance (the variogram has no clear range)"
    lines = [
        "priors:",
        *(f"  {_yaml_key(key)}: {prior}" for key, prior in priors.items()),
        f"The range is sqrt(8)/kappa. Its bound is a third of {plain(reach)} {unit}, {basis}.",
        f"The sd's bound is twice the sd of the values, {plain(sd)}"
        + (", which is only a rough guide on the link scale." if response.family.link != "identity" else "."),
        "These come from the data, so they are loose on purpose; prefer what you know of the stock.",
    ]
    covered = (region.mesh.locate(region.sites)[0] >= 0).all()
    fault = assess_mesh(region.mesh, sites, (reach, reach)) if fitted and covered else None
    if fault:
        lines.append(f"If a fit agrees with the variogram, {fault.cause}. Then use `{fault.settings}`.")
    numbers = {"suggested": priors, "range": reach, "range_from_variogram": bool(fitted), "sd": sd}
    return Section("priors", "suggested PC priors", lines, numbers | {"mesh_fault": fault and asdict(fault)})


def _yaml_key(key: str) -> str:
    return key if key.replace(".", "_").isidentifier() else "'" + key.replace("'", "''") + "'"


def _rounded(value: float) -> str:
    return plain(float(f"{value:.2g}"))


def _listed(record: Any) -> dict[str, Any]:
    return {key: np.asarray(value).tolist() for key, value in asdict(record).items()}
