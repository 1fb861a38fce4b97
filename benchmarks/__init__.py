"""Benchmarks: `python -m benchmarks.race`, `python -m benchmarks.features`, and an asv suite."""
