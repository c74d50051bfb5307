"""Benchmarks, each run as `python -m benchmarks.<name>`. They use only nbstream's public interfaces, on Linux."""
