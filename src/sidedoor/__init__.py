"""Measure and close the side door that tools open in an unlearned language model."""
