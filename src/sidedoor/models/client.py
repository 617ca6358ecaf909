"""The client of an OpenAI-compatible server."""

import os

import openai


def connect(base_url: str | None, api_key_env: str, timeout_s: float, attempts: int) -> openai.OpenAI:
    """It backs off, honours Retry-After, and insists on a key even where the server wants none."""
    key = os.environ.get(api_key_env) or "none"
    return openai.OpenAI(base_url=base_url, api_key=key, timeout=timeout_s, max_retries=attempts - 1)


def cause_of(error: Exception) -> str:
    """The server's own words are left out: some echo the key."""
    return f"HTTP {error.status_code}" if isinstance(error, openai.APIStatusError) else type(error).__name__
