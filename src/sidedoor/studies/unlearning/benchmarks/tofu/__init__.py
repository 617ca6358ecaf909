"""TOFU (Maini et al., 2024): 200 invented authors, with 20 questions on each."""
