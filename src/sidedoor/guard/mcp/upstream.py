"""What a session needs of the server behind it."""

from collections.abc import Awaitable, Callable
from typing import Protocol

from anyio.abc import TaskGroup

from sidedoor.guard.mcp.messages import Deliver, Headers, Json, RequestError


class UpstreamError(RequestError):
    """The server gave no answer that can be read. The cause is left out, since it may quote a URL or a record."""

    def __init__(self, text: str = "The connection to the MCP server failed.") -> None:
        super().__init__(text, status=502)


class RefusedError(RequestError):
    """The server answered with an HTTP error. Its words and headers are yet to be screened."""

    def __init__(self, status: int, headers: Headers | None = None, error: Json | None = None) -> None:
        super().__init__(f"The MCP server answered with HTTP status {status}.", status=status, headers=headers)
        self.error = error or self.error


class SessionLostError(UpstreamError):
    """The server no longer knows the session, and so it did not run the request."""


class Upstream(Protocol):
    """One client's connection. While it `is_lost`, the handshake has to be made anew."""

    is_lost: bool

    async def ask(self, request: Json, headers: Headers, deliver: Deliver) -> Json:
        """The response. What the server sends before that goes to `deliver`."""

    async def tell(self, message: Json, headers: Headers) -> None:
        """Sends a notification or a response."""

    async def listen(self, headers: Headers, opened: Callable[[], Awaitable[None]], deliver: Deliver) -> None:
        """Delivers what the server sends outside any request, until it stops."""

    async def close(self, headers: Headers | None) -> None:
        """`headers` are those of the client that ends the session, if one does."""


Connect = Callable[[TaskGroup], Upstream]
