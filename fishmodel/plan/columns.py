"""The global columns of a collapsed model, and the coefficients' priors on them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from fishmodel.arrays import Floats, Sparse
from fishmodel.model import Response
from fishmodel.model.factors import Independent
from fishmodel.numerics.quadratic import LOG_2PI, least_squares_origin
from fishmodel.plan.planner import Collapsed

ILL_CONDITIONED = 1e4


@dataclass(frozen=True)
class Columns:
    """The dense values are origin + rotation @ u, where the columns multiply u. The rotation has determinant 1."""

    matrices: dict[Response, Sparse]  # (rows, width)
    origin: Floats
    rotation: Floats
    prior_gram: Floats  # the coefficients' priors, as if they were rows of data
    log_constant: float  # of the likelihood: all that does not depend on the parameters


def _rotation(matrix: Sparse, prior: Floats) -> Floats:
    """Unit upper triangular, making the columns orthogonal where they are nearly collinear, as raw years are."""
    gram = (matrix.T @ matrix).toarray() + np.diag(prior)
    norms = np.sqrt(np.diag(gram))
    scaled = gram / np.outer(norms, norms)
    if np.linalg.cond(scaled) < ILL_CONDITIONED:
        return np.eye(len(gram))
    upper = np.linalg.cholesky(scaled + 1e-12 * np.eye(len(gram))).T * norms
    return np.triu(np.linalg.inv(upper / np.diag(upper)[:, None]), 1) + np.eye(len(gram))


def global_columns(plan: Collapsed) -> Columns:
    model, size = plan.model, plan.dense_size
    places = np.concatenate([np.zeros(0, int), *(np.arange(model.size)[model.slices[block]] for block in plan.dense)])
    origin, rotation, prior_rows = least_squares_origin(model)[places], np.eye(size), np.zeros((size, plan.width))
    log_constant = 0.0
    for stage in plan.stages:
        response = stage.response
        log_constant -= len(response) * LOG_2PI / 2
        if response.noise and stage.kind != "filter":  # a filter's own determinant has the known errors in it
            log_constant -= np.log(response.noise.se).sum()
        for term in response.terms:
            if isinstance(inner := term.block.inner, Independent):
                own = slice(plan.starts[term.block], plan.starts[term.block] + inner.size)
                rotation[own, own] = _rotation(term.weights / response.observed.scale, inner.sd**-2.0)
                prior_rows[own, own] = rotation[own, own] / inner.sd[:, None]
                prior_rows[own, -1] = (inner.mean - origin[own]) / inner.sd
                log_constant += float(inner.log_det({})[0]) / 2
    matrices = {}
    for response in model.responses:
        dense = model.matrices[response][:, places]
        tail = np.zeros((len(response), len(plan.sampled) + 1))
        tail[:, [plan.sampled.index(each) for each in response.sampled]] = response.sampled_matrix
        tail[:, -1] = response.observed.y - response.observed.offset - dense @ origin
        matrices[response] = sp.hstack([dense @ sp.csr_array(rotation), sp.csr_array(tail)], format="csr")
    return Columns(matrices, origin, rotation, prior_rows.T @ prior_rows, log_constant)
