"""Timings of fishmodel beside its peers. `python -m benchmarks` runs them and rewrites the tables of docs/speed.md."""
