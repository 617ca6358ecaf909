"""The prepared form of a benchmark, and the training material that is derived from it."""
