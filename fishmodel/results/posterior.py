"""Draws as a labelled tree in ArviZ's layout, and back.

`posterior` has a variable for each reported parameter and each latent block. Blocks that were stored for only some of
the draws are in `thinned` instead. `state` has the numbers that reopening a fit needs, under their exact names.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from fishmodel.arrays import Floats
from fishmodel.backends.draws import Draws
from fishmodel.backends.run import Run
from fishmodel.dsl.spec import Name
from fishmodel.dsl.syntax import dotted
from fishmodel.model import Model
from fishmodel.model.blocks import Block
from fishmodel.numerics.coordinates import Coordinates
from fishmodel.results.summaries import block_effects

if TYPE_CHECKING:
    from xarray import DataTree

CHAIN = ("chain", "draw")


def _variable(name: Name) -> str:
    """NetCDF takes a slash for a path, so it becomes a division sign."""
    return dotted(name).replace("/", "\u00f7")


def _axes(model: Model, block: Block) -> tuple[str, dict[str, list[str]]]:
    """A block's variable, and the labels along each axis that has any."""
    loading = next(term.loading for term in model.terms if term.block is block)
    name, axes = _variable((*block.name, "effects")), {}
    if loading.by or loading.time:
        axes[f"{name}.level"] = [key.label(timed=loading.time is not None) for key in block.outer.keys]
    if block.kind != "group" and block.inner.size > 1:
        axes[f"{name}.{'node' if block.kind == 'field' else 'basis'}"] = [label[2] for label in block.labels]
    elif block.inner.size > 1:
        axes[f"{name}.effect"] = [dotted(label) for label in block.labels]
    return name, axes


def _scalars(model: Model) -> list[str]:
    return [str(each) for each in (*model.free, *model.coefficients)]


def to_tree(run: Run) -> DataTree:
    import xarray as xr

    model, draws = run.model, run.draws
    shape, kept = (draws.chains, len(draws) // draws.chains), draws.kept[: len(draws.kept) // draws.chains]
    chain = {"chain": np.arange(shape[0]), "draw": np.arange(shape[1])}
    reported = model.reported(draws.theta, draws.coefficients)
    blocks: dict[str, Any] = {}
    labels: dict[str, Any] = {}
    for block in model.effect_blocks:
        name, axes = _axes(model, block)
        values = block_effects(model, draws, block).reshape(draws.chains, len(kept), *map(len, axes.values()))
        blocks[name], labels = ((*CHAIN, *axes), values), labels | axes
    scalars = {_variable(name): (CHAIN, values.reshape(shape)) for name, values in reported.items()}
    groups = {"posterior": xr.Dataset(scalars, chain), "thinned": xr.Dataset(blocks, chain | {"draw": kept} | labels)}
    if len(kept) == shape[1]:
        groups = {"posterior": xr.Dataset(scalars | blocks, chain | labels)}
    if draws.stats:
        stats = {name: (CHAIN, v.astype(bool) if name == "diverging" else v) for name, v in draws.stats.items()}
        groups["sample_stats"] = xr.Dataset(stats, chain)
    state = np.column_stack([*(draws.theta[each.name] for each in model.free), draws.coefficients])
    groups["state"] = xr.Dataset(
        {"values": ((*CHAIN, "name"), state.reshape(*shape, state.shape[1]))}
        | {name: ("reported", values) for name, values in run.convergence.items()},
        chain | {"name": np.array(_scalars(model), str), "reported": np.array([*map(dotted, reported)], str)},
    )
    return xr.DataTree.from_dict(groups)


def from_tree(tree: DataTree, model: Model) -> tuple[Draws, dict[str, Floats]]:
    """The draws and their convergence figures. Raises ValueError if they are not of this model."""
    state, latent = (tree.children[name].dataset for name in ("state", "thinned" if "thinned" in tree else "posterior"))
    if sorted(state["name"].values.tolist()) != sorted(_scalars(model)):
        raise ValueError("its parameters are not those of its spec and data")
    chains, each, size = state["values"].shape
    values = state["values"].sel(name=_scalars(model)).values.reshape(chains * each, size)
    kept = (np.arange(chains)[:, None] * each + latent["draw"].values).ravel()
    effects = [np.zeros((len(kept), 0), np.float32)]
    for block in model.effect_blocks:
        name, axes = _axes(model, block)
        if any(latent[axis].values.tolist() != labels for axis, labels in axes.items()):
            raise ValueError(f"the levels of {dotted(block.name)} are not those of its data")
        by_key = latent[name].values.reshape(len(kept), len(block.outer.keys), block.inner.size)
        by_key = block.outer.contrasts.T.toarray() @ by_key if block.sums_to_zero else by_key
        effects.append(by_key.reshape(len(kept), -1).astype(np.float32, copy=False))
    theta = Coordinates(model.parameters).complete(values[:, : len(model.free)])
    stats = {str(k): v.values for k, v in tree["sample_stats"].data_vars.items()} if "sample_stats" in tree else {}
    draws = Draws(chains, theta, values[:, len(model.free) :], kept, np.hstack(effects), stats)
    state = state.sel(reported=[*map(dotted, model.reported(theta, draws.coefficients))])
    return draws, {name: state[name].values for name in ("ess_bulk", "ess_tail", "r_hat")}
