"""A look at the data before any fit."""

from fishmodel.results.explore.exploration import Exploration, explore

__all__ = ["Exploration", "explore"]
