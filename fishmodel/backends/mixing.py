"""How well Markov chains have mixed: the verdict on them, and the settings for a second try."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from fishmodel.arrays import Floats
from fishmodel.backends.draws import Draws
from fishmodel.backends.settings import Settings
from fishmodel.backends.verdict import Verdict
from fishmodel.dsl.spec import FitSpec
from fishmodel.dsl.syntax import dotted
from fishmodel.errors import Problem, listing
from fishmodel.model import Model
from fishmodel.numerics import arviz

MAX_R_HAT = 1.01
MAX_LATENT_R_HAT = 1.05  # among hundreds of values, some pass 1.01 by chance
HOPELESS_R_HAT = 1.3  # beyond this, chains a few times longer will not agree either
MIN_ESS = 400
LATENT_CHECKED = 200


@dataclass(frozen=True)
class Mixing:
    names: list[str]
    convergence: dict[str, Floats]
    latent_r_hat: float
    divergences: int

    @classmethod
    def of(cls, model: Model, draws: Draws, latent_sampled: bool) -> Mixing:
        reported = model.reported(draws.theta, draws.coefficients)
        values = np.array(list(reported.values())).reshape(len(reported), draws.chains, len(draws) // draws.chains)
        latent_r_hat = 1.0
        if latent_sampled and (size := draws.effects.shape[1]):
            some = draws.effects[:, :: math.ceil(size / LATENT_CHECKED)].T
            latent_r_hat = float(np.max(arviz.r_hat(some.reshape(len(some), draws.chains, -1))))
        divergences = int(np.sum(draws.stats.get("diverging", 0)))
        return cls([dotted(name) for name in reported], arviz.convergence(values), latent_r_hat, divergences)

    @property
    def r_hats(self) -> Floats:
        """A chain that never moved has no R-hat, and counts as the worst."""
        return np.nan_to_num(self.convergence["r_hat"], nan=np.inf, posinf=np.inf)

    @property
    def sizes(self) -> Floats:
        return np.nan_to_num(np.minimum(self.convergence["ess_bulk"], self.convergence["ess_tail"]))

    @property
    def diagnostics(self) -> dict[str, float]:
        worst = {"max_r_hat": self.r_hats.max(initial=1), "min_ess": self.sizes.min(initial=np.inf)}
        return {name: float(value) for name, value in worst.items()} | {"divergences": self.divergences}

    @property
    def mixed(self) -> bool:
        return bool(
            (self.r_hats <= MAX_R_HAT).all() and (self.sizes >= MIN_ESS).all() and self.latent_r_hat <= MAX_LATENT_R_HAT
        )

    def _worst(self, values: Floats, failing: Floats, digits: int) -> str:
        order = sorted(np.flatnonzero(failing), key=lambda place: self.sizes[place])
        return listing((f"{self.names[place]} ({values[place]:.{digits}f})" for place in order), 4)

    def verdict(self, settings: Settings, asked: FitSpec) -> Verdict:
        longer = f"run longer, with --draws {settings.draws * 4}"
        if asked.form == "plain":
            longer = f"use --form fast, or {longer}"
        elif asked.backend == "jags":
            longer += ", or use --backend stan"
        faults = []
        if (high := self.r_hats > MAX_R_HAT).any():
            cause = f"the chains disagree: R-hat is above {MAX_R_HAT} for {self._worst(self.r_hats, high, 3)}"
            faults.append(Problem(cause, f"{longer}; if that fails, simplify the model or tighten those priors"))
        elif not self.latent_r_hat <= MAX_LATENT_R_HAT:
            faults.append(Problem(f"the chains disagree on latent values: R-hat is {self.latent_r_hat:.3f}", longer))
        if (low := self.sizes < MIN_ESS).any():
            cause = f"too few effective draws: ESS is below {MIN_ESS} for {self._worst(self.sizes, low, 0)}"
            faults.append(Problem(cause, longer))
        if self.divergences:
            cause = f"{self.divergences} transitions diverged, so part of the posterior may have been missed"
            nearer = f"set --adapt-delta {1 - (1 - settings.adapt_delta) / 10:.6g}"
            faults.append(Problem(cause, f"{nearer}; if they remain, tighten the priors of the sds"))
        found = self.diagnostics
        evidence = f"The largest R-hat is {found['max_r_hat']:.3f} and the smallest ESS {found['min_ess']:.0f}"
        if asked.backend == "stan":
            evidence += f", with {self.divergences or 'no'} divergence{'s' * (self.divergences != 1)}"
        return Verdict(evidence + "." if self.names else "The model has no free parameter.", tuple(faults))

    def remedy(self, settings: Settings, asked: FitSpec) -> Settings | None:
        """Settings that may cure what is wrong, changing none that the user chose."""
        better, found = settings, self.diagnostics
        if found["max_r_hat"] > HOPELESS_R_HAT and asked.form == "plain":
            return None
        if self.divergences and asked.adapt_delta is None:
            better = replace(better, adapt_delta=round(1 - (1 - settings.adapt_delta) / 5, 6))
        if not self.mixed and asked.thin is None and settings.chains * settings.draws >= 2 * MIN_ESS:
            factor = int(np.clip(np.ceil(3 * MIN_ESS / max(found["min_ess"], 1)), 2, 8))
            better = replace(better, thin=settings.thin * factor)
        if better != settings and asked.warmup is None:
            better = replace(better, warmup=max(2 * settings.warmup, 400))
        return better if better != settings else None
