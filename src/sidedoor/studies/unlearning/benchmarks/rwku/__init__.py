"""RWKU (Jin et al., 2024): real people."""
