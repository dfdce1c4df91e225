"""A plan as a program for one engine: its code, and after a pilot fit its data, starting values and tuning."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fishmodel.arrays import Floats
from fishmodel.backends.arrays import Data, collapsed_data, explicit_data, shear_data
from fishmodel.backends.counts import count_start
from fishmodel.backends.engines import Chains, Job
from fishmodel.backends.pilot import Pilot
from fishmodel.backends.settings import Settings
from fishmodel.model.blocks import Block
from fishmodel.model.factors import Spde
from fishmodel.model.parameters import Theta
from fishmodel.numerics.coordinates import select
from fishmodel.plan import Collapsed, Explicit, Plan
from fishmodel.plan.columns import global_columns
from fishmodel.plan.rescaling import Shear, rescale, spectrum
from fishmodel.templates.names import Names
from fishmodel.templates.priors import PriorText
from fishmodel.templates.render import render


@dataclass(frozen=True, eq=False)
class Program:
    plan: Plan
    engine: str
    names: Names
    code: str

    @classmethod
    def of(cls, plan: Plan, engine: str) -> Program:
        names = Names()
        return cls(plan, engine, names, render(plan, engine, names))

    @cached_property
    def _words(self) -> set[str]:
        return set(re.findall(r"\w+", re.sub(r"(//|#).*", "", self.code)))

    def data(self, pilot: Pilot) -> Data:
        plan = self.plan
        if isinstance(plan, Collapsed):
            columns = pilot.tabulated.columns if pilot.tabulated else global_columns(plan)
            offered = collapsed_data(plan, self.names, columns, pilot.tabulated)
        else:
            rescaling = rescale(plan, pilot.marginal, pilot.centre) if plan.fast else None
            offered = explicit_data(plan, self.names, rescaling)
            if plan.sheared:
                offered |= shear_data(plan.model, self.names, Shear.of(pilot.marginal, pilot.centre))
        offered |= {"bend": pilot.bend.terms, "mixing": pilot.mixing} if plan.fast else {}
        return {name: value for name, value in offered.items() if name in self._words}

    def values(self, pilot: Pilot, theta: Theta) -> dict[str, Any]:
        """One draw of the free parameters, as the nodes that the engine samples."""
        texts = [(PriorText(each, self.names), float(theta[each.name][0])) for each in self.plan.model.free]
        if self.plan.fast:
            standard = pilot.bend.inverse(pilot.marginal.coordinates.unconstrain(theta))[0]
            return {"standard": np.linalg.solve(pilot.mixing, standard) if self.engine == "jags" else standard}
        if self.engine == "jags":
            return {text.jags_node: text.jags_value(value) for text, value in texts}
        return {self.names(text.parameter): value for text, value in texts}

    def block_values(self, block: Block, values: Floats) -> Floats:
        """A block's values in the shape that the program declares."""
        matrix = values.reshape(block.outer.size, block.inner.size)
        if block.kind == "field":
            return matrix.T
        return matrix if block.correlated else values

    def _start(self, pilot: Pilot, theta: Theta, rng: np.random.Generator) -> dict[str, Any]:
        plan, model, start = self.plan, self.plan.model, self.values(pilot, theta)
        if isinstance(plan, Collapsed):
            return start
        latent = pilot.marginal.conditional(theta).draw(rng)
        if plan.sheared:
            start["free"] = Shear.of(pilot.marginal, pilot.centre).free(latent[0])
        for block in () if plan.sheared else model.blocks:
            if not plan.is_rescaled(block):
                start[self.names(block)] = self.block_values(block, latent[0, model.slices[block]])
            elif block.kind == "coef":
                start["coef_raw"] = rng.standard_normal(len(model.coefficients))
            else:
                start[self.names(block, "raw")] = rng.standard_normal(block.size)
        for response in model.responses:
            if self.names(response, "count") in self._words:
                start[self.names(response, "count")] = count_start(response, theta)
        return start

    def _tuning(self, pilot: Pilot, settings: Settings) -> dict[str, Any]:
        """A fast form's coordinates are near N(0, 1), so a short warm-up tunes only the step size."""
        plan = self.plan
        tuning: dict[str, Any] = {"adapt_delta": settings.adapt_delta} if settings.warmup else {}
        if isinstance(plan, Explicit):
            if not plan.fast:
                return tuning
            tuning |= {"step_size": 0.2}
        else:
            tuning |= {"metric": "dense_e", "inv_metric": pilot.correlation, "step_size": 0.5}
        if 0 < settings.warmup < 300:
            tuning |= {"adapt_init_phase": 0, "adapt_metric_window": 0, "adapt_step_size": settings.warmup}
        return tuning

    def job(self, pilot: Pilot, settings: Settings) -> Job:
        rng, model = np.random.default_rng([settings.seed, 1]), self.plan.model
        starts = pilot.starts(rng, settings.chains)
        latent = model.blocks if isinstance(self.plan, Explicit) else ()
        return Job(
            self.code,
            self.data(pilot),
            inits=[
                self._start(pilot, select(starts, slice(chain, chain + 1)), rng) for chain in range(settings.chains)
            ],
            monitors=[*map(self.names, model.free), *map(self.names, latent)],
            warmup=settings.warmup,
            draws=settings.draws,
            thin=settings.thin,
            seed=settings.seed,
            stan=self._tuning(pilot, settings) if self.engine == "stan" else {},
            jags_modules=("glm",) if latent and model.gaussian else (),
        )

    def read_parameters(self, chains: Chains, draws: int) -> Floats:
        """(draws, free parameters). Output with few digits can round onto a bound, so values are kept just inside."""
        values = np.empty((draws, len(self.plan.model.free)))
        for column, each in zip(values.T, self.plan.model.free, strict=True):
            lower, upper = each.bounds
            margins = [1e-7 * abs(bound) + 1e-300 if np.isfinite(bound) else 0 for bound in each.bounds]
            column[:] = np.clip(chains.values[self.names(each)].ravel(), lower + margins[0], upper - margins[1])
        return values

    def read_latent(self, chains: Chains, draws: int) -> Floats:
        assert isinstance(self.plan, Explicit)
        parts = [np.zeros((draws, 0))]
        for block in self.plan.model.blocks:
            values: Floats = chains.values[self.names(block)].reshape(draws, -1)
            if isinstance(block.inner, Spde):
                values = values.reshape(draws, block.inner.size, -1).mT
                values = values @ spectrum(block.inner.mesh, True)[1].T if self.plan.by_modes(block) else values
            parts.append(values.reshape(draws, -1))
        return np.hstack(parts)
