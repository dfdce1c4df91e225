"""The Maity-Sherman test: do kernel estimates of the covariance differ between lags of one length?"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fishmodel.arrays import Floats
from fishmodel.errors import InputError

MAX_ROWS = 3000
FEWEST_SITES = 50
MAX_TILES = 2500
MAX_LAGS = 20
REPLICATES = 200
STEPS = 4  # places at which a block may start, per block width


@dataclass(frozen=True)
class Bootstrap:
    """Replicate r moves the block with lower left corner `origins[r, t]` onto `tiles[t]`."""

    size: Floats  # (2,)
    tiles: Floats  # (t, 2)
    origins: Floats  # (r, t, 2)


@dataclass(frozen=True)
class IsotropyTest:
    lags: Floats  # (2k, 2), contrasted in consecutive pairs
    covariances: Floats
    block: Floats
    rows: int
    replicates: int
    statistic: float
    degrees_of_freedom: int
    p_value: float


def assess_isotropy(
    sites: Floats, values: Floats, rng: np.random.Generator, lags: Floats | None = None, block: Floats | None = None
) -> IsotropyTest:
    """`block` is a width and a height, adjusted to tile the sites' bounding box. Above MAX_ROWS, rows are sampled."""
    if len(sites) > MAX_ROWS:
        rows = rng.choice(len(sites), MAX_ROWS, replace=False)
        sites, values = sites[rows], values[rows]
    if len(np.unique(sites, axis=0)) < FEWEST_SITES:
        raise InputError(f"the isotropy test needs at least {FEWEST_SITES} distinct sites")
    bootstrap = draw_blocks(sites, block, rng)
    if lags is None:
        slant = np.sqrt(0.5)
        # Short beside a block, but long enough for the kernel not to reach back to lag zero.
        length = max(0.4 * bootstrap.size.min(), 1.1 * _bandwidth(sites, len(sites) ** 2).max())
        lags = length * np.array([[1, 0], [0, 1], [slant, slant], [-slant, slant]])
    shaped = lags.ndim == 2 and lags.shape[1] == 2 and len(lags) in range(2, MAX_LAGS + 1, 2)
    if not (shaped and np.isfinite(lags).all() and lags.any(axis=1).all()):
        raise InputError(
            f"the isotropy test needs an even number of nonzero (dx, dy) lags, at most {MAX_LAGS}",
            "each is contrasted with the next, as in (5, 0), (0, 5), (3.5, 3.5), (-3.5, 3.5)",
        )
    lengths = np.linalg.norm(lags, axis=1)
    if not np.allclose(lengths[::2], lengths[1::2], rtol=0.05):
        raise InputError(
            "two lags that are contrasted differ in length, so their covariances differ even under isotropy",
            "follow each lag (dx, dy) with one of the same length, such as (-dy, dx)",
        )
    return maity_sherman(sites, values, lags, bootstrap)


def draw_blocks(sites: Floats, block: Floats | None, rng: np.random.Generator) -> Bootstrap:
    low, extent = sites.min(axis=0), np.ptp(sites, axis=0) * (1 + 1e-9)
    if block is None:
        side = np.sqrt(extent.prod() / np.sqrt(len(sites)))  # about sqrt(n) sites to a block
        counts = np.clip(np.round(extent / side), 2, np.sqrt(MAX_TILES))
    elif block.shape == (2,) and (block > 0).all():
        counts = np.maximum(np.round(extent / block), 1)
    else:
        raise InputError("the isotropy test's blocks need a positive width and height")
    if not 4 <= counts.prod() <= MAX_TILES:
        raise InputError(
            f"blocks of that size cut the sites' {extent[0]:.4g} by {extent[1]:.4g} box into {counts.prod():.0f} tiles",
            f"choose a width and a height that give 4 to {MAX_TILES:,} tiles",
        )
    size = extent / counts
    cells = np.histogramdd(sites - low, bins=(counts * STEPS).astype(int), range=[(0, side) for side in extent])[0]
    held = np.lib.stride_tricks.sliding_window_view(cells, (STEPS, STEPS)).sum(axis=(2, 3))
    # Filling the empty tiles of a coastal strip would give replicates more sites, and less variance, than the data.
    tiles = low + np.argwhere(held[::STEPS, ::STEPS]) * size
    starts = low + np.argwhere(held) * size / STEPS
    return Bootstrap(size, tiles, starts[rng.integers(len(starts), size=(REPLICATES, len(tiles)))])


def maity_sherman(sites: Floats, values: Floats, lags: Floats, bootstrap: Bootstrap) -> IsotropyTest:
    """T = (AC)' (AVA')^-1 (AC), for covariances C, their bootstrap variance V, and contrasts A of consecutive lags."""
    from scipy.special import chdtrc

    covariances = _covariances(sites, values, lags, zero_lags=False)
    replicates = np.array([_replicate(sites, values, lags, bootstrap, origins) for origins in bootstrap.origins])
    replicates = replicates[np.isfinite(replicates).all(axis=1)]
    if not np.isfinite(covariances).all() or len(replicates) < len(bootstrap.origins) / 2:
        raise InputError(
            "too few pairs of sites are separated by the isotropy test's lags", "choose lags that the sites span"
        )
    contrast = covariances[::2] - covariances[1::2]
    variance = np.atleast_2d(np.cov(replicates[:, ::2] - replicates[:, 1::2], rowvar=False))
    if np.linalg.eigvalsh(variance).min() <= 1e-12 * values.var() ** 2:
        raise InputError("the isotropy test's contrasts do not vary", "give each lag once; a lag equals its opposite")
    statistic = float(contrast @ np.linalg.solve(variance, contrast))
    p_value = float(chdtrc(len(contrast), statistic))
    return IsotropyTest(
        lags, covariances, bootstrap.size, len(sites), len(replicates), statistic, len(contrast), p_value
    )


def _replicate(sites: Floats, values: Floats, lags: Floats, bootstrap: Bootstrap, origins: Floats) -> Floats:
    (x, y), low, high = sites.T, origins, origins + bootstrap.size
    tile, row = np.nonzero((x >= low[:, :1]) & (x < high[:, :1]) & (y >= low[:, 1:]) & (y < high[:, 1:]))
    return _covariances(sites[row] + (bootstrap.tiles - origins)[tile], values[row], lags, zero_lags=True)


def _bandwidth(sites: Floats, pairs: int) -> Floats:
    """sd(dx) N^(-1/5) and sd(dy) N^(-1/5), over N ordered pairs."""
    return np.asarray(np.sqrt(2 * len(sites) ** 2 * sites.var(axis=0) / (pairs - 1)) * pairs**-0.2)


def _covariances(sites: Floats, values: Floats, lags: Floats, *, zero_lags: bool) -> Floats:
    """Means of z_i z_j over ordered pairs near each lag, under a product Epanechnikov kernel; NaN without pairs."""
    from scipy.spatial import KDTree

    # Pairs are formed between distinct sites, so that repeated ones cost nothing.
    distinct, site, counts = np.unique(sites @ (1, 1j), return_inverse=True, return_counts=True)
    totals = np.bincount(site, values - values.mean())
    pairs = len(sites) ** 2 - (0 if zero_lags else int(counts @ counts))
    if len(distinct) < 3 or not np.ptp(sites, axis=0).all():
        return np.full(len(lags), np.nan)
    bandwidth = _bandwidth(sites, pairs)
    points = np.column_stack([distinct.real, distinct.imag]) / bandwidth
    tree, estimates = KDTree(points), []
    for lag in lags / bandwidth:
        near = tree.sparse_distance_matrix(KDTree(points + lag), 1, p=np.inf, output_type="ndarray")
        i, j = near["i"], near["j"]
        weights = (1 - (points[i] - points[j] - lag) ** 2).prod(axis=1) * (zero_lags | (i != j))
        total = weights @ (counts[i] * counts[j])
        estimates.append(weights @ (totals[i] * totals[j]) / total if total > 0 else np.nan)
    return np.array(estimates)
