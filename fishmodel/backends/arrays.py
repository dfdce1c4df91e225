"""The data of a program, under the names that its template gives them. Indices count from 1.

Both engines' layouts are offered; a program takes the names that it mentions.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse as sp

from fishmodel.arrays import Floats
from fishmodel.backends.counts import count_data
from fishmodel.model import Model, Response
from fishmodel.model.blocks import Block, Placed
from fishmodel.model.factors import Independent
from fishmodel.model.keys import Chain
from fishmodel.plan import Collapsed, Explicit
from fishmodel.plan.columns import Columns
from fishmodel.plan.rescaling import Rescaling, Shear, spectrum
from fishmodel.plan.sharing import Filtered, Steps, share
from fishmodel.plan.table import WALL, FieldTable
from fishmodel.plan.tabulated import Tabulated
from fishmodel.templates.names import Names, Owner
from fishmodel.templates.priors import FLAT_REACH, PriorText

Data = dict[str, Any]

# A stationary chain has run for ever. An autocorrelation's exponent must be an even integer that JAGS can hold.
ENDLESS_TIME, ENDLESS_STEPS = 1e30, 2e9


def _owned(names: Names, owner: Owner, **values: Any) -> Data:
    return {names(owner, role): value for role, value in values.items()}


def _priors(model: Model, names: Names) -> Data:
    texts = [PriorText(parameter, names) for parameter in model.free]
    data: Data = {names(text.parameter, "prior"): text.arguments for text in texts}
    data |= {names(each): each.prior.arguments[0] for each in model.parameters if each.fixed}
    return data | {"prior_log_mass": float(sum(text.log_mass for text in texts))}


def _steps(block: Block, names: Names, steps: Steps | None = None) -> Data:
    if not isinstance(block.outer, Chain):
        return {}
    steps = steps or Steps.of(block.outer)
    gap = np.where(np.isinf(steps.gap), ENDLESS_TIME if block.outer.process.uneven else ENDLESS_STEPS, steps.gap)
    return _owned(names, block, n_kinds=len(gap), gap=gap, carry=steps.carry, kind=steps.which + 1)


def _size(block: Block) -> int:
    return block.outer.size if block.keyed else block.inner.size


def _filtered(stage: Filtered, width: int) -> Data:
    matrices = [batch.matrix for batch in stage.batches]
    times, widths = np.array([matrix.shape for matrix in matrices]).T
    groups, products = [batch.groups for batch in stage.batches], np.cumsum(widths**2)
    full_index = np.zeros((width, width, stage.gram_index.shape[2]), int)
    full_index[np.ix_(stage.columns, stage.columns)] = stage.gram_index
    return {
        "n_batches": len(matrices),
        "batch": np.column_stack([times, widths, groups]),
        "span": np.column_stack(
            [np.cumsum(times) - times + 1, np.cumsum(times), widths, groups, products - widths**2 + 1]
        ),
        "n_values": int(times @ widths),
        "values": np.concatenate([matrix.ravel() for matrix in matrices]),
        "table": np.vstack([np.pad(matrix, ((0, 0), (0, widths.max() - matrix.shape[1]))) for matrix in matrices]),
        "kind": np.concatenate([batch.steps for batch in stage.batches]) + 1,
        "weight": np.concatenate([batch.noise for batch in stage.batches]),
        "n_products": int(products[-1]) + 1,
        "n_columns": len(stage.columns),
        "n_series": stage.gram_index.shape[2],
        "columns": stage.columns + 1,
        "gram_index": stage.gram_index + 1,
        "full_index": full_index + 1,
        "local_index": stage.local_index + 1,
    }


def _table(table: FieldTable) -> Data:
    series = table.series.transpose(0, 2, 1).reshape(len(table.series), -1)
    shape = np.array(table.series.shape)
    return {
        "box": table.box,
        "shape": shape,
        "series": series,
        "rank": len(table.mixing),
        "mixing": table.mixing,
        "wall": WALL,
    }


def collapsed_data(plan: Collapsed, names: Names, columns: Columns, tabulated: Tabulated | None) -> Data:
    shared = share(plan, {stage: columns.matrices[stage.response] for stage in plan.stages if stage.kind != "table"})
    design_at = np.cumsum([0, *(plan.local_size + shared.copies * plan.width)])
    data = _priors(plan.model, names) | {
        "n_columns": plan.width,
        "n_global": plan.dense_size,
        "n_coef": len(plan.model.coefficients),
        "prior_gram": columns.prior_gram,
        "log_constant": columns.log_constant,
        "n_designs": len(shared.groups),
        "design_groups": shared.groups,
        "design_copies": shared.copies,
        "design_at": design_at,
        "design_before": np.cumsum(shared.copies) - shared.copies,
        "local_width": int(design_at[-1]),
        "zero": 0,
    }
    for stage in plan.stages:
        data[names(stage.response, "n")] = len(stage.response)
        if tabulated and stage.kind == "table":
            data |= _owned(names, stage.response, **_table(tabulated.tables[stage]))
        elif isinstance(found := shared.stages[stage], Filtered):
            assert stage.term is not None
            data |= _owned(names, stage.response, **_filtered(found, plan.width))
            data |= _steps(stage.term.block, names, found.steps)
        else:
            data |= _owned(names, stage.response, gram=found.gram, local=found.local)
    for block in plan.dense:
        data |= _owned(names, block, before=plan.starts[block], n=_size(block)) | _steps(block, names)
    return data


def stan_order(block: Block, values: Floats) -> Floats:
    """Rows in the block's own order -> the order of Stan's matrix, whose columns are a group block's effects."""
    if block.kind != "group":
        return values
    return values.reshape(block.outer.size, block.inner.size, *values.shape[1:]).swapaxes(0, 1).reshape(values.shape)


def _block(block: Block, names: Names, rescaling: Rescaling | None) -> Data:
    data = _owned(names, block, n=_size(block), size=block.size) | _steps(block, names)
    if isinstance(inner := block.inner, Independent):
        normal = np.flatnonzero(np.isfinite(inner.sd))
        data |= _owned(
            names, block, n_normal=len(normal), normal=normal + 1, mean=inner.mean[normal], sd=inner.sd[normal]
        )
        wide = [FLAT_REACH * (each.unit + abs(each.guess)) for each in inner.coefficients]
        data |= _owned(names, block, prior_mean=inner.mean, prior_sd=np.where(np.isfinite(inner.sd), inner.sd, wide))
    if block.sums_to_zero:
        data[names(block, "contrasts")] = block.outer.contrasts.toarray()
    if rescaling and block in rescaling.blocks:
        data |= _owned(names, block, **{k: stan_order(block, v) for k, v in vars(rescaling.blocks[block]).items()})
    return data


def _term(term: Placed, names: Names, nodes: Floats) -> Data:
    if not term.block.keyed:
        return {names(term, "design"): term.weights.toarray()}
    if term.block.kind == "field":
        # Three corners a row, whatever their weights; a site on an edge repeats one with no weight.
        weights = sp.csr_array(term.weights)
        entry = weights.indptr[:-1, None] + np.arange(3)
        stored = np.minimum(entry, weights.indptr[1:, None] - 1)
        corner = np.searchsorted(nodes, weights.indices[stored]) + len(nodes) * term.key[:, None]
        weight, start = weights.data[stored] * (entry == stored), 3 * np.arange(len(entry) + 1)
        return _owned(names, term, weight=weight.ravel(), corner=corner.ravel() + 1, start=start + 1)
    covariates = {role: term.weights[:, [column]].toarray()[:, 0] for column, role in term.effects if role}
    return _owned(names, term, index=term.key + 1, **covariates)


def _response(response: Response, names: Names) -> Data:
    observed, whole = response.observed, int if response.family.discrete else float
    data = _owned(names, response, n=len(response), y=observed.y.astype(whole), sizes=observed.sizes.astype(whole))
    data |= _owned(names, response, offset=observed.offset, sampled_design=response.sampled_matrix)
    data[names(response, "zero")] = np.zeros(len(response))  # by which JAGS takes a density that it lacks
    if response.family.zero_mass:
        data |= _owned(names, response, **count_data(response))
    if serial := response.serial:
        data |= _owned(names, serial.block, n=len(response), row=np.argsort(serial.key) + 1)
        data |= _steps(serial.block, names)
    return data


def shear_data(model: Model, names: Names, shear: Shear) -> Data:
    data = {"n_coef": len(shear.centre), "n_latent": model.size, "coef_centre": shear.centre, "shear": shear.matrix}
    return data | {names(block, "before"): place.start for block, place in model.slices.items()}


def explicit_data(plan: Explicit, names: Names, rescaling: Rescaling | None) -> Data:
    model, data = plan.model, _priors(plan.model, names)
    terms = model.terms
    nodes = np.zeros(0, int)
    if model.space:
        mesh, fields = model.space.mesh, [term for term in terms if term.block.kind == "field"]
        by_modes, stiffness = plan.by_modes(fields[0].block), sp.csr_array(mesh.stiffness())
        nodes = (
            np.unique(np.concatenate([t.weights.indices for t in fields])) if by_modes else np.arange(len(mesh.nodes))
        )
        eigenvalues, eigenvectors = spectrum(mesh, by_modes)
        data |= {
            "n_nodes": len(mesh.nodes),
            "eigenvalues": eigenvalues,
            "n_touched": len(nodes),
            "eigenvectors": eigenvectors[nodes],
            "mesh_mass": mesh.mass(),
            "n_stiffness": stiffness.nnz,
            "stiffness_value": stiffness.data,
            "stiffness_column": stiffness.indices + 1,
            "stiffness_start": stiffness.indptr + 1,
        }
    if rescaling:
        data |= {"n_coef": len(rescaling.centre), "coef_centre": rescaling.centre, "coef_root": rescaling.root}
    for part in (
        *(_block(block, names, rescaling) for block in model.blocks),
        *(_term(term, names, nodes) for term in terms),
        *(_response(response, names) for response in model.responses),
    ):
        data |= part
    return data
