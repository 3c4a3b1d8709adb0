"""Benchmarks. Run `python -m bench --help` in the root of the repository."""
