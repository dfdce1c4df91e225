"""Dates, written year first: any other order is ambiguous."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from fishmodel.arrays import Floats, Labels

ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T][\d:.]+)?")
DATE_FUNCTIONS: dict[str, Callable[[pd.DatetimeIndex], Any]] = {
    "days": lambda dates: (dates - pd.Timestamp("1970-01-01")) / pd.Timedelta(days=1),
    "year": lambda dates: dates.year,
    "month": lambda dates: dates.month,
    "day_of_year": lambda dates: dates.day_of_year,
}


def from_dates(function: str, labels: Labels) -> Floats:
    """NaN where a label is no date."""
    index, distinct = pd.factorize(labels)
    written = [label if ISO_DATE.fullmatch(label) else "" for label in distinct]
    dates = pd.to_datetime(written, format="ISO8601", errors="coerce")
    return np.asarray(np.array(DATE_FUNCTIONS[function](dates), float)[index])
