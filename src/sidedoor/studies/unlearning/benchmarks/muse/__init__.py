"""MUSE (Shi et al., 2024): news articles and books."""
