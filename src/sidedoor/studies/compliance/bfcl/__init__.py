"""BFCL's cases, APIs, prompts and checker, read from its wheel."""
