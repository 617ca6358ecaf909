"""What the two proxies share on the network."""

import ipaddress
import socket
import sys
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import urlsplit

import uvicorn
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.types import ASGIApp

from sidedoor.core.errors import SidedoorError

MOST_BYTES = 16_000_000

_MOST_CONNECTIONS = 1000
_GRACE_S = 5
# These describe one connection or one body, which are ours and not the caller's.
_NOT_PASSED_ON = frozenset(
    "host connection keep-alive proxy-authorization proxy-authenticate te trailer transfer-encoding upgrade expect "
    "content-length content-encoding accept-encoding".split()
)


def checked_url(url: str) -> str:
    """The URL, if it is valid. An error does not quote it, since it may hold a key."""
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    raise SidedoorError("--upstream must be a URL that starts with http:// or https://.")


def passed_on(headers: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in headers.items() if name.lower() not in _NOT_PASSED_ON}


def serve(app: ASGIApp, host: str, port: int, path: str) -> None:
    """Port 0 takes any that is free. There is no access log, because an address can hold a name or a key."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise SidedoorError(f"cannot listen on {host}:{port}: {error}.") from error
    address, port = listener.getsockname()[:2]
    shown = f"[{address}]" if ":" in address else address
    if ipaddress.ip_address(address).is_loopback:
        # Else a web page could reach it under a name that points to this machine.
        app = TrustedHostMiddleware(app, ["localhost", "127.0.0.1", shown], www_redirect=False)
    print(f"Guarding at http://{shown}:{port}{path}", file=sys.stderr, flush=True)
    config = uvicorn.Config(
        app,
        access_log=False,
        log_level="warning",
        server_header=False,
        limit_concurrency=_MOST_CONNECTIONS,
        timeout_graceful_shutdown=_GRACE_S,
    )
    uvicorn.Server(config).run([listener])
