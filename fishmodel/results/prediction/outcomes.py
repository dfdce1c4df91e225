"""Draws of what is predicted: a linear predictor, an expected response or a new observation."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special as sf

from fishmodel.arrays import Floats, Ints
from fishmodel.errors import InputError, listing
from fishmodel.model import Response
from fishmodel.model.families import Given
from fishmodel.model.observations import known_sizes
from fishmodel.results.prediction.fresh import labelled
from fishmodel.results.prediction.inverse import Inverse, raw_response
from fishmodel.results.prediction.predictor import Predictor, Sample, require
from fishmodel.results.prediction.serial import SerialErrors
from fishmodel.tables import Table

CHUNK_CELLS = 250_000  # small enough to stay in the processor's cache


class OutOfRange(InputError):
    """Simulated values that are too large or too small to be held."""


@dataclass(frozen=True, eq=False)
class Target:
    """A response, one part of a delta response, or both its parts, whose product it is."""

    name: str
    parts: tuple[Response, ...]


def sizes_on(response: Response, table: Table) -> Floats:
    family = response.observed.spec.family
    if known := family.sizes:
        require(table, known, "the standard errors (0 gives the level itself)" if family.se else "the number of trials")
    return known_sizes(response.observed.spec, table, zero_error=True)


def observe(response: Response, eta: Floats, given: Given, rng: np.random.Generator) -> Floats:
    try:
        return response.family.draw(rng, eta, given)
    except ValueError:  # NumPy draws no count past 1e18
        cause = f"{response.name} has means too large to draw from: the linear predictor reaches {eta.max():.3g}"
        raise OutOfRange(cause, "narrow the priors, or check the covariates and their units") from None


class _Part:
    """One response on the scale of its left side."""

    def __init__(self, sample: Sample, response: Response, table: Table, exclude: Collection[str], dtype: type) -> None:
        self.response, self._sample, self._table, self._dtype = response, sample, table, dtype
        self.predictor = Predictor(sample, response, table, exclude, dtype)
        serial = response.serial
        self._exact = serial is not None and serial.loading.term in exclude
        self._serial = SerialErrors(sample, response, serial, table) if serial and not self._exact else None

    @cached_property
    def _sizes(self) -> Floats:
        return sizes_on(self.response, self._table)

    def linear(self, rows: Ints) -> tuple[Floats, Floats | None]:
        """The linear predictor with the expected serial error, and that error's sd."""
        eta = self.predictor.at(rows)
        if self._serial is None:
            return eta, None
        shift, sd = self._serial.at(rows)
        eta += shift
        return eta, sd.astype(eta.dtype)

    def mean(self, rows: Ints) -> Floats:
        mean = self.response.link.inverse(self.linear(rows)[0])
        return mean * self._sizes[rows, None] if self.response.observed.spec.family.trials else mean

    def normal(self, rows: Ints) -> tuple[Floats, Floats]:
        """The mean and sd of a gaussian response."""
        (eta, sd), extras = self.linear(rows), self.response.extras
        if sd is None:
            sd = self._sample.theta[extras[0].name][None] if extras else self._sizes[rows, None]
            sd = (sd * (not self._exact)).astype(eta.dtype)
        return self.response.link.inverse(eta), sd

    @cached_property
    def _errors(self) -> Floats:
        """Evenly spread normal quantiles in random order, which add less Monte Carlo error than random ones."""
        order = labelled(self._sample.seed, self.response.name).permutation(len(self._sample))
        return np.asarray(sf.ndtri((order + 0.5) / len(order)), self._dtype)

    def observations(self, rows: Ints) -> Floats:
        """Every row gets the same random numbers, so that its summary does not depend on the other rows."""
        if self.response.family.name == "gaussian":
            mean, sd = self.normal(rows)
            return np.asarray(mean + sd * self._errors)
        rng, given = labelled(self._sample.seed, self.response.name), self.response.given(self._sample.theta)
        start, values = rng.bit_generator.state, self.linear(rows)[0].astype(float)
        for eta, trials in zip(values, self._sizes[rows, None], strict=True):
            rng.bit_generator.state = start
            eta[:] = observe(self.response, eta[:, None], replace(given, trials=trials), rng)[:, 0]
        return values


class Outcome:
    def __init__(
        self,
        sample: Sample,
        target: Target,
        table: Table,
        exclude: Collection[tuple[str, str]] = (),
        link: bool = False,
        noise: bool = False,
    ) -> None:
        """`exclude` holds (response, term) pairs."""
        self._table, self._link, self._noise, self._step = table, link, noise, max(1, CHUNK_CELLS // len(sample))
        last, self._size = target.parts[-1], len(sample)
        observed, self._name = last.observed, target.name
        # Seven digits are plenty, unless the response varies only in its last ones.
        dtype = np.float64 if abs(observed.centre) > 100 * observed.scale else np.float32
        self._parts = [
            _Part(sample, part, table, [term for name, term in exclude if name == part.name], dtype)
            for part in target.parts
        ]
        is_presence = observed.spec.whole and last.family.discrete
        raw, steps = (observed.spec.formula.left, []) if link or is_presence else raw_response(observed)
        self._inverse = Inverse.on(steps, table)
        if link and noise and last.link.name != "identity":
            cause = f"an observation of {target.name} has no value on the scale of its {last.link.name} link"
            raise InputError(cause, "leave out --noise or --scale link")
        if not (noise or self._inverse.linear or last.family.name == "gaussian"):
            raise InputError(
                f"{raw} has no known mean when {observed.spec.formula.left} is {last.family.name}",
                "predict new observations with --noise, or use --scale link; or put the column itself on the left",
            )

    @property
    def notes(self) -> list[str]:
        lines = []
        for term in (term for part in self._parts for term in part.predictor.unseen if term.loading.by):
            fitted = {key.group for key in term.loading.block.outer.keys}
            if new := sorted({key.label() for key in term.keys if key.group not in fitted}):
                where = f"{term.loading.term} of {term.loading.response}" if len(self._parts) > 1 else term.loading.term
                lines.append(f"new to the fit, so drawn afresh for the term {where}: {listing(new, 4)}")
        return lines

    def chunks(self, rows: Ints) -> Iterator[tuple[Ints, Floats]]:
        """Some of those rows, and their draws. Rows under one new key come together, so that it is drawn once."""
        unseen = sorted((t for part in self._parts for t in part.predictor.unseen), key=lambda t: t.weights.shape[1])
        rows = rows[np.lexsort([rows, *(np.maximum(term.places[rows], -1) for term in unseen)])]
        for first in range(0, len(rows), self._step):
            with np.errstate(all="ignore"):
                values = self._draws(some := rows[first : first + self._step])
            yield some, values

    def _draws(self, rows: Ints) -> Floats:
        first, *others = self._parts
        if not (self._noise or self._inverse.linear):
            return self._inverse.expected(*first.normal(rows), rows)
        if self._link and not self._noise:
            return first.linear(rows)[0]
        method = _Part.observations if self._noise else _Part.mean
        values = method(first, rows)
        for part in others:
            values *= method(part, rows)
        return self._inverse.apply(values, rows)

    def doubts(self, summary: Floats, rows: Ints | None = None) -> list[str]:
        """Of a (statistics, rows) summary: where the mean's Monte Carlo error is over a tenth of a positive mean."""
        mean, sd, lowest = summary[:3]
        if self._link or not (loose := (lowest > 0) & ~(sd < 0.1 * np.sqrt(self._size) * mean)).any():
            return []
        place = f"at {loose.sum()} of the times" if rows is None else self._table.where(rows[loose])
        return [f"the mean and sd of {self._name} rest on a few very large draws ({place}); use the quantiles"]

    def check(self, means: Floats, rows: Ints) -> None:
        """A new observation may have no mean and still have quantiles."""
        if not self._noise and (lost := ~np.isfinite(means)).any():
            raise InputError(
                f"the expected value of {self._name} is infinite, or past 1e38 ({self._table.where(rows[lost])})",
                "check those rows' covariates; --noise gives quantiles of new observations, and --scale link is finite",
            )
