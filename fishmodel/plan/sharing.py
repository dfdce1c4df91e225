"""The data of the whiten and local stages, arranged so that groups of one design share their work.

Groups of one *design* have the same times and the same columns for their own effects, so they share one Cholesky
factor. They differ in their global columns, and enter the likelihood only through sums of squares of those. So a
design's groups can be replaced by any *copies* with the same sums, of which there may be far fewer.
"""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
import scipy.sparse as sp

from fishmodel.arrays import Floats, Ints, Sparse
from fishmodel.model.keys import Chain
from fishmodel.plan.planner import Collapsed, Stage
from fishmodel.sparse import indicators, row_kron

BATCH_COLUMNS = 32  # a batch's products grow with the square of this


@dataclass(frozen=True)
class Steps:
    """A chain's distinct steps, and which of them leads to each state or row."""

    gap: Floats
    carry: Floats  # 0 at the first state of a series, else 1
    which: Ints

    @classmethod
    def of(cls, chain: Chain, states: Ints | None = None) -> Steps:
        """`states` is sorted; a repeat is a step of no length."""
        states = np.arange(chain.size) if states is None else states
        repeat = np.r_[False, states[1:] == states[:-1]]
        pairs = np.column_stack([np.where(repeat, 0, chain.gaps[states]), repeat | (chain.previous[states] >= 0)])
        distinct, which = np.unique(pairs, axis=0, return_inverse=True)
        return cls(distinct[:, 0], distinct[:, 1], which)


@dataclass
class Batch:
    """The distinct columns of some copies that share their times, to go through one Kalman filter."""

    steps: Ints
    noise: Floats  # known error variances, or ones
    groups: int = 0  # how many groups its log determinant counts for
    columns: dict[bytes, int] = field(default_factory=dict)

    def add(self, matrix: Floats) -> Ints:
        """Each column's place in the batch, or -1 for a column of zeros."""
        places = (self.columns.setdefault(c.tobytes(), len(self.columns)) if c.any() else -1 for c in matrix.T)
        return np.fromiter(places, int)

    @property
    def matrix(self) -> Floats:
        """(times, columns)"""
        return np.frombuffer(b"".join(self.columns)).reshape(len(self.columns), len(self.steps)).T


@dataclass(frozen=True)
class Filtered:
    """Index arrays point into the products: a zero, then each batch's flattened Gram matrix."""

    steps: Steps
    batches: list[Batch]
    columns: Ints  # the global columns that this response has
    gram_index: Ints  # (columns, columns, copies)
    local_index: Ints  # (own effects, width of the local array)


@dataclass(frozen=True)
class Unfiltered:
    """Products at unit sigma."""

    gram: Floats
    local: Floats  # (own effects, width of the local array)


@dataclass(frozen=True)
class Shared:
    """For each design in turn, the local array holds Z'Z, then Z'D of each copy, ordered by global column."""

    groups: Ints  # for each design
    copies: Ints
    stages: dict[Stage, Filtered | Unfiltered]


@dataclass(frozen=True)
class _Piece:
    """One group in one response: what fixes its design, and the numbers that may differ within one."""

    signature: bytes
    own: Floats  # filtered: Z, (times, own effects); else Z'Z
    payload: Floats  # filtered: D, (times, its columns); else Z'D
    steps: Ints = field(default_factory=lambda: np.zeros(0, int))
    noise: Floats = field(default_factory=lambda: np.zeros(0))


def _fewest_copies(payloads: Floats) -> Floats:
    """Rows with the same sum of outer products, if that at least halves their number. Zero columns stay zero."""
    apart = payloads - payloads[0]
    varying = apart.any(axis=0)
    if 2 * (1 + varying.sum()) > len(payloads):
        return payloads
    copies = np.zeros((1 + varying.sum(), payloads.shape[1]))
    copies[0] = np.sqrt(len(payloads)) * (payloads[0] + apart.mean(axis=0))
    copies[1:, varying] = np.linalg.qr(apart[:, varying] - apart[:, varying].mean(axis=0), mode="r")
    return copies


class _Response:
    def __init__(self, plan: Collapsed, stage: Stage, matrix: Sparse, names: dict[object, int]) -> None:
        response, self.stage = stage.response, stage
        assert response.noise is not None
        self.se, self.effects = response.noise.se, plan.local_effects(response)
        terms = [term for term in response.terms if term.block in plan.local]
        own = np.zeros((len(response), plan.local_size))
        for term in terms:
            own[:, plan.starts[term.block] :][:, : term.block.inner.size] += term.weights.toarray()
        self.own, self.matrix = own[:, self.effects], matrix
        self.columns = np.union1d(matrix.indices, [plan.width - 1]) if stage.term else np.arange(plan.width)
        # Without effects of its own, a filtered response is still split by series.
        split, owner = (terms[0], None) if terms else (stage.term, stage)
        keys = split.block.outer.keys if split else ()
        units = np.array([names.setdefault((owner, key.group), len(names)) for key in keys], int)
        self.unit = units[split.key] if split else None
        self.batches: list[Batch] = []
        self._open: dict[bytes, int] = {}
        self._copies: list[tuple[int, Ints]] = []
        self.local: list[Floats] = []
        self.pieces = {} if self.unit is None else self._filtered(self.unit) if stage.term else self._summed(self.unit)

    def _summed(self, unit: Ints) -> dict[int, _Piece]:
        units, codes = np.unique(unit, return_inverse=True)
        spread = row_kron(indicators(codes, len(units)), sp.csr_array(self.own / self.se[:, None] ** 2)).T
        own = (spread @ self.own).reshape(len(units), len(self.effects), -1)
        payload = (spread @ self.matrix).toarray().reshape(len(units), len(self.effects), -1)
        fraction, exponent = np.frexp(own)  # sums in another order differ in their last digits
        rounded = np.ldexp(np.round(fraction, 13), exponent)
        return {each: _Piece(rounded[i].tobytes(), own[i], payload[i]) for i, each in enumerate(units.tolist())}

    def _filtered(self, unit: Ints) -> dict[int, _Piece]:
        term = self.stage.term
        assert term is not None and isinstance(term.block.outer, Chain)
        order = np.lexsort((term.key, unit))
        self.steps = Steps.of(term.block.outer, term.key[order])
        dense, pieces = self.matrix[:, self.columns].toarray(), {}
        for places in np.split(np.arange(len(order)), np.flatnonzero(np.diff(unit[order])) + 1):
            rows, steps = order[places], self.steps.which[places]
            signature = steps.tobytes() + self.se[rows].tobytes() + self.own[rows].tobytes()
            pieces[int(unit[rows[0]])] = _Piece(signature, self.own[rows], dense[rows], steps, self.se[rows] ** 2)
        return pieces

    def add_design(self, piece: _Piece | None, payloads: Floats, groups: int, plan: Collapsed, local: bool) -> None:
        """Appends this response's rows of the local array: numbers, or (batch, column, column) to look up later."""
        filtered = self.stage.term is not None
        square = np.full((len(self.effects), plan.local_size, 3 if filtered else 1), -1.0 if filtered else 0.0)
        cross = np.full((len(self.effects), plan.width, len(payloads), square.shape[2]), -1.0 if filtered else 0.0)
        if piece and not filtered:
            square[:, self.effects, 0] = piece.own
            cross[..., 0] = payloads.reshape(-1, *piece.payload.shape).transpose(1, 2, 0)
        elif piece:
            for copy, payload in enumerate(payloads):
                batch = self._batch(piece)
                self.batches[batch].groups += groups * (copy == 0)
                own = self.batches[batch].add(piece.own)
                others = self.batches[batch].add(payload.reshape(piece.payload.shape))
                square[:, self.effects] = _triples(batch, own, own)
                cross[:, self.columns, copy] = _triples(batch, own, others)
                self._copies.append((batch, others))
        if local:
            self.local += [square, cross.reshape(len(self.effects), plan.width * len(payloads), square.shape[2])]

    def _batch(self, piece: _Piece) -> int:
        times = piece.steps.tobytes() + piece.noise.tobytes()
        if times not in self._open or len(self.batches[self._open[times]].columns) >= BATCH_COLUMNS:
            self._open[times] = len(self.batches)
            self.batches.append(Batch(piece.steps, piece.noise))
        return self._open[times]

    def result(self) -> Filtered | Unfiltered:
        local = np.concatenate(self.local, axis=1) if self.local else np.zeros((0, 0, 3))
        if self.stage.term is None:
            weighted = sp.diags_array(1 / self.se) @ self.matrix
            return Unfiltered((weighted.T @ weighted).toarray(), local[..., 0])
        for batch in self.batches:
            if not batch.columns:  # a perfect fit has nothing to whiten, but still has a determinant
                batch.columns[np.ones(len(batch.steps)).tobytes()] = 0
        widths = np.array([len(batch.columns) for batch in self.batches])
        starts = 1 + np.cumsum(widths**2) - widths**2

        def index(triples: Floats) -> Ints:
            batch, *pair = np.moveaxis(triples.astype(int), -1, 0)
            low, high = np.minimum(*pair), np.maximum(*pair)
            return np.where(low < 0, 0, starts[batch] + low * widths[batch] + high)

        gram = np.stack([_triples(batch, others, others) for batch, others in self._copies], axis=2)
        return Filtered(self.steps, self.batches, self.columns, index(gram), index(local))


def _triples(batch: int, rows: Ints, columns: Ints) -> Ints:
    return np.stack(np.broadcast_arrays(batch, rows[:, None], columns[None]), axis=-1)


def share(plan: Collapsed, matrices: dict[Stage, Sparse]) -> Shared:
    names: dict[object, int] = {}
    responses = [_Response(plan, stage, matrix, names) for stage, matrix in matrices.items()]
    designs: dict[tuple[bytes | None, ...], list[int]] = {}
    for unit in dict.fromkeys(u for each in responses if each.unit is not None for u in each.unit.tolist()):
        signature = tuple(each.pieces[unit].signature if unit in each.pieces else None for each in responses)
        designs.setdefault(signature, []).append(unit)
    groups, copies = [], []
    for units in designs.values():
        pieces = [each.pieces.get(units[0]) for each in responses]
        parts = [
            np.array([each.pieces[unit].payload.ravel() if piece else () for unit in units])
            for each, piece in zip(responses, pieces, strict=True)
        ]
        fewest = np.split(_fewest_copies(np.hstack(parts)), np.cumsum([part.shape[1] for part in parts])[:-1], axis=1)
        local = any(piece and each.effects for each, piece in zip(responses, pieces, strict=True))
        for each, piece, payloads in zip(responses, pieces, fewest, strict=True):
            each.add_design(piece, payloads, len(units), plan, local)
        if local:
            groups.append(len(units))
            copies.append(len(fewest[0]))
    return Shared(np.array(groups, int), np.array(copies, int), {each.stage: each.result() for each in responses})
