"""Spotting names, keys, labels and values in a text."""
