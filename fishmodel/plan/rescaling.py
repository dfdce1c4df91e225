"""Coordinates for sampled latent values in which their posterior is close to independent N(0, 1), whatever theta is.

Each value has a prior N(m, s^2) given those before it in its block (for a field, in the mesh's eigenvectors). The
data are summed up as one pseudo-observation of it, with precision `information`; its precision times its value is
`pull` + `slope` @ (standardised coefficients). Sampling the value relative to that normal posterior is the non-centred
form where the data say little, and the centred form where they say much.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import scipy.sparse as sp

from fishmodel.arrays import Floats
from fishmodel.model.blocks import Block
from fishmodel.model.factors import Spde
from fishmodel.model.parameters import Theta
from fishmodel.numerics.marginal import Conditional, Marginal
from fishmodel.plan.planner import Explicit
from fishmodel.spatial import Mesh

PILOT_DRAWS = 400


@lru_cache(maxsize=2)
def spectrum(mesh: Mesh, vectors: bool) -> tuple[Floats, Floats]:
    """The eigenvalues and, if asked for, the eigenvectors of G V = C V diag(eigenvalues), with V'CV = I."""
    scale = 1 / np.sqrt(mesh.mass())
    scaled = mesh.stiffness().toarray() * np.outer(scale, scale)
    values, modes = np.linalg.eigh(scaled) if vectors else (np.linalg.eigvalsh(scaled), np.zeros((len(scale), 0)))
    return np.maximum(values, 0), modes * scale[:, None]


@dataclass(frozen=True)
class Pseudo:
    information: Floats
    pull: Floats
    slope: Floats  # (values, coefficients)


@dataclass(frozen=True)
class Rescaling:
    centre: Floats  # the coefficients are centre + root @ standardised
    root: Floats
    blocks: dict[Block, Pseudo]


def _conditionals(block: Block, theta: Theta, values: Floats) -> tuple[Floats, Floats, Floats]:
    """Of (draws, size) values: the values in the block's own basis, their m, and the s."""
    if isinstance(field := block.inner, Spde):
        eigenvalues, vectors = spectrum(field.mesh, True)
        values = (values.reshape(-1, field.size) * field.mass @ vectors).reshape(values.shape)
        kappa = np.sqrt(8) / theta[field.range.name]
        mode_sd = np.sqrt(4 * np.pi) * kappa * theta[field.sd.name] / (kappa**2 + eigenvalues)
        outer = sp.csr_array((block.outer.root(theta)[0], block.outer.pattern))
        root = sp.kron(outer, sp.diags_array(1 / mode_sd), format="csr")
    else:
        root = sp.csr_array((block.root(theta)[0], block.pattern))
    sd = 1 / root.diagonal()
    return values, values - (root @ values.T).T * sd, sd


def _following(conditional: Conditional, size: int) -> tuple[Floats, Floats]:
    """The root of the coefficients' covariance, and how every value moves with each standardised coefficient."""
    units = np.eye(size, conditional.mode.shape[1])
    with_coefficients = conditional.cholesky.solve(units[:, None])[:, 0] if size else units
    root = np.linalg.cholesky(with_coefficients[:, :size])
    return root, np.linalg.solve(root, with_coefficients)


@dataclass(frozen=True)
class Shear:
    """latent = free + matrix @ (the coefficients' free values - centre); those are uncorrelated with all the others."""

    centre: Floats
    matrix: Floats  # (latent values, coefficients), zero on and above the diagonal

    @classmethod
    def of(cls, marginal: Marginal, theta: Theta) -> Shear:
        conditional, size = marginal.conditional(theta), len(marginal.model.coefficients)
        root, shifts = _following(conditional, size)
        return cls(conditional.mode[0, :size], np.tril(shifts.T / np.diag(root), -1))

    def free(self, latent: Floats) -> Floats:
        size = len(self.centre)
        moved = np.linalg.solve(np.eye(size) + self.matrix[:size], latent[:size] - self.centre)
        return np.asarray(latent - self.matrix @ moved)


def rescale(plan: Explicit, marginal: Marginal, theta: Theta) -> Rescaling:
    """From the normal approximation of the latent values at one value of theta."""
    model, rng = plan.model, np.random.default_rng(0)
    conditional, size = marginal.conditional(theta), len(model.coefficients)
    root, shifts = _following(conditional, size)
    noise = np.vstack([conditional.draw(rng) for _ in range(PILOT_DRAWS)]) - conditional.mode
    noise -= np.linalg.solve(root, noise[:, :size].T).T @ shifts
    blocks = {}
    for block in plan.rescaled_blocks:
        stacked = np.vstack([each[:, model.slices[block]] for each in (conditional.mode, shifts, noise)])
        values, means, sd = _conditionals(block, theta, stacked)
        scatter, explained = values[1 + size :], means[1 + size :]
        spread = np.mean(explained**2, axis=0)
        left = np.mean(scatter**2, axis=0) - np.mean(scatter * explained, axis=0) ** 2 / np.where(spread, spread, 1)
        left = np.where(spread > 1e-20 * sd**2, left, np.mean(scatter**2, axis=0))
        information = np.maximum(1 / left - 1 / sd**2, 0)
        pulls = (values * (information + 1 / sd**2) - means / sd**2)[: 1 + size]
        blocks[block] = Pseudo(information, pulls[0], pulls[1:].T)
    return Rescaling(conditional.mode[0, :size], root, blocks)
