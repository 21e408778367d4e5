"""Timings against baselines made in the same run. See `python -m benchmarks --help`."""
