"""The client of an OpenAI-compatible server."""

import os
import re

import openai

from sidedoor.models.counter import RequestCounter

_IDENTIFIER = re.compile(r"[\w.\[\]-]{1,80}")
_NO_KEY = "none"


def connect(
    base_url: str | None, api_key_env: str, timeout_s: float, attempts: int, counter: RequestCounter | None = None
) -> openai.OpenAI:
    """It backs off, honours Retry-After, and insists on a key even where the server wants none."""
    key = os.environ.get(api_key_env, "").strip() or _NO_KEY
    http = openai.DefaultHttpxClient(event_hooks={"request": [lambda _: counter.add()]}) if counter else None
    return openai.OpenAI(base_url=base_url, api_key=key, timeout=timeout_s, max_retries=attempts - 1, http_client=http)


def cause_of(error: Exception, key: str) -> str:
    """The status, with the server's `param` and `code`. Its message is left out: some echo the key or the prompt."""
    if not isinstance(error, openai.APIStatusError):
        return type(error).__name__
    cause = f"HTTP {error.status_code}"
    for name, value in {"param": error.param, "code": error.code or error.type}.items():
        if isinstance(value, str) and _IDENTIFIER.fullmatch(value) and (key == _NO_KEY or key not in value):
            cause += f", {name} {value}"
    return cause
