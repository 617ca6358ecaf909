"""What is checked and set up before the proxy serves."""

import logging
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import httpx2

from sidedoor.core.errors import SidedoorError
from sidedoor.guard.mcp.transports.child import Child
from sidedoor.guard.mcp.transports.remote import Remote
from sidedoor.guard.mcp.upstream import Connect
from sidedoor.guard.serving import checked_url


def silence_libraries() -> None:
    """The SDK logs messages that it cannot parse, and httpx logs URLs. Without a handler, Python would print them."""
    logging.basicConfig(handlers=[logging.NullHandler()], force=True)
    logging.captureWarnings(True)


@contextmanager
def to_command(command: Sequence[str], error_log: Path | None) -> Iterator[Connect]:
    """A host shows a server's standard error, which is no message that could be screened whole. So it goes nowhere."""
    if shutil.which(command[0]) is None:
        raise SidedoorError(f"{command[0]}: no such command. Give the MCP server's command after --, by its full path.")
    try:
        descriptor = os.open(error_log or os.devnull, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
    except OSError as error:
        raise SidedoorError(f"the server's log cannot be written to {error_log}: {error.strerror}.") from error
    with os.fdopen(descriptor, "a") as errors:
        yield partial(Child, command, errors)


def to_url(url: str, renews: bool) -> Connect:
    try:
        httpx2.URL(checked_url(url))
    except httpx2.InvalidURL:
        raise SidedoorError("--upstream holds a character that a URL cannot. Escape it, as in %20.") from None
    return lambda _: Remote(url, renews)


def headers_from_environment(options: Sequence[str]) -> dict[str, str]:
    """The headers for options HEADER=VARIABLE. An error quotes none, since it may be the key by mistake."""
    headers = {}
    for option in options:
        name, _, variable = option.partition("=")
        value = os.environ.get(variable, "").strip()
        if not re.fullmatch(r"[A-Za-z0-9_-]+", name) or not re.fullmatch(r"[ -~]+", value):
            raise SidedoorError("--header-env takes HEADER=VARIABLE, and that variable must hold the header's value.")
        headers[name.lower()] = value
    return headers
