"""How to reach a remote model."""

import re
from dataclasses import field
from typing import Annotated, Any

from pydantic import AfterValidator

from sidedoor.core.settings import Settings, bounded


def _checked_address(url: str) -> str:
    if not re.fullmatch(r"https?://[^@?\s]+", url):
        raise ValueError("it must be an http(s) address with no key in it; the key goes in the environment")
    return url


Address = Annotated[str, AfterValidator(_checked_address)]


class ServerSettings(Settings):
    api_key_env: str
    timeout_s: float = bounded(gt=0)
    attempts: int = bounded(ge=1)
    concurrency: int = bounded(ge=1, le=1024)


class EndpointSettings(ServerSettings):
    """Of a served judge."""

    model: str = bounded(min_length=1)
    base_url: Address | None
    verdict_tokens: int = bounded(ge=1)


class WriterSettings(Settings):
    model: str | None
    base_url: Address | None
    api_key_env: str
    server: ServerSettings
    tries: int = bounded(ge=1)
    reply_tokens: int = bounded(ge=1)


class HttpAgentSettings(Settings):
    url: str | None = None
    # The request's JSON, as a mapping or as JSON text, with the placeholders of `request_template`.
    body: Any = None
    # JMESPaths into the response: to the reply's text, and to an id that the server gives and wants back.
    reply: str = "reply"
    conversation: str | None = None
    headers: dict[str, str] = field(default_factory=dict)
    # Says that a cookie alone keeps the conversation. Cookies are sent back either way.
    session_cookie: bool = False
