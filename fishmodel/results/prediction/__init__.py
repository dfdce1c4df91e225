"""Predictions, indices and simulated data, written once against the IR. Arrays here are (rows, draws)."""

from fishmodel.results.prediction.abundance import index
from fishmodel.results.prediction.rowwise import predict

__all__ = ["index", "predict"]
