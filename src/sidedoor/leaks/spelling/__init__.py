"""Comparing words, names and values however they are spelt."""
