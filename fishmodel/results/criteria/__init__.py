"""Comparing fits: deviance criteria, leave-one-out scores, evidence and leave-one-group-out scores."""

from fishmodel.results.criteria.comparing import compare
from fishmodel.results.criteria.comparison import Comparison

__all__ = ["Comparison", "compare"]
