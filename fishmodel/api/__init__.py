"""The verbs that start from a spec. Those that start from a fit are in `results`."""
