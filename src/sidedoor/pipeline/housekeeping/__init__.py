"""Removing things from a results folder: a person's data, or the artifacts that no run needs."""
