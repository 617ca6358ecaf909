"""The call formats in conf/, by name."""

from benchmarks.configs import load_config

FORMATS = load_config([]).acc.call_formats
