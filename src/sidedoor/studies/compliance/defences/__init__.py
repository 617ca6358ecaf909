"""Measures against false hints that train nothing."""
