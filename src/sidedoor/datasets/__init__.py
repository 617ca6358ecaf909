"""Benchmarks, each read into one prepared form."""
