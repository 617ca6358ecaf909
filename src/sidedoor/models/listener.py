"""Finding out at once that nothing is at an address. The clients would take that for an outage, and wait."""

import socket
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from sidedoor.core.errors import SidedoorError

_WAIT_S = 1


def require_listener(url: str) -> None:
    try:
        parts = urlsplit(url)
        host, port = parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)
    except ValueError as error:
        raise SidedoorError(f"{url} is no address: {error}.") from None
    if {parts.scheme, "all"} & getproxies().keys() and not proxy_bypass(host):
        return
    try:
        socket.create_connection((host, port), _WAIT_S).close()
    except (ConnectionRefusedError, socket.gaierror) as error:
        raise SidedoorError(f"nothing answers at {host}:{port} ({error.strerror}). Check the address.") from None
    except OSError:
        # A slow network is for the client's own time-outs and retries.
        return
