"""The proxy and its upstreams within the test's own process."""

import sys
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import anyio
from mcp.shared.memory import create_client_server_memory_streams
from servers import running

from sidedoor.guard.mcp.session import open_session
from sidedoor.guard.mcp.transports.stdio_front import relay

CRM_COMMAND = [sys.executable, str(Path(__file__).with_name("mcp_crm_server.py"))]
PLAIN_COMMAND = [sys.executable, "-S", str(Path(__file__).with_name("mcp_plain_server.py"))]


@contextmanager
def served(app):
    """The URL of an ASGI app on loopback."""
    with running(app) as url:
        yield f"{url}/mcp"


@asynccontextmanager
async def stdio_front(guard, connect, read_only=()):
    """A transport for the SDK's client, with streams in memory in place of pipes."""
    async with create_client_server_memory_streams() as (client, server), anyio.create_task_group() as tasks:
        tasks.start_soon(relay, guard, connect, {}, *server, read_only)
        yield client
        await client[1].aclose()


async def until(condition):
    with anyio.fail_after(60):
        while not condition():
            await anyio.sleep(0.01)


class Scripted:
    """An upstream with one tool. It sends `first`, and then gives each request the same answer."""

    is_lost = False

    def __init__(self, answer, first=(), tool=None):
        self._answer, self._first, self._tool = answer, first, {"name": "tool", "inputSchema": {}, **(tool or {})}
        self.asked, self.told, self.delivered = [], [], []

    async def ask(self, request, headers, deliver):
        if request["method"] == "tools/list" and request["id"] != 1:
            return {"result": {"tools": [self._tool]}}
        self.asked.append(request)
        for message in self._first:
            await deliver({"jsonrpc": "2.0", **message})
        return self._answer

    async def tell(self, message, headers):
        self.told.append(message)

    async def through(self, guard, method="tools/call", **params):
        async def deliver(message):
            self.delivered.append(message)

        params = {"name": "tool", **params} if method == "tools/call" else params
        session = await open_session(guard, lambda: self)
        return await session.answer({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}, {}, deliver)
