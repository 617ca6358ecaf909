"""The tools of an MCP server, over stdio or streamable HTTP."""

import json
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import ExitStack, asynccontextmanager, suppress
from functools import cached_property, partial
from typing import Any

import anyio.from_thread
from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match
from jsonschema.validators import validator_for
from referencing import Registry

from sidedoor.agent.live.recording import BadCallError, OutageError, Recording
from sidedoor.errors import SidedoorError, unknown
from sidedoor.settings import McpSettings

MAX_TOOLS = 500
# A shorter value, such as 1 or true, is no key, and stands in results by chance.
_SHORTEST_KEY = 8


class McpTools:
    """It connects at the first request that the recording lacks, so a replay starts no server."""

    def __init__(self, settings: McpSettings, recording: Recording) -> None:
        self._settings, self._recording = settings, recording
        self._server = settings.url or settings.command
        self._open = ExitStack()
        self._connection: tuple[Any, Any] | None = None

    @cached_property
    def functions(self) -> dict[str, dict[str, Any]]:
        """Each tool's name, description and parameters."""
        listed = self._recording.result("mcp", {"server": self._server}, partial(self._ask, _list_tools))
        offered = {function["name"]: function for function in listed}
        for name in set(self._settings.tools or []) - set(offered):
            raise unknown("MCP tool", name, offered)
        if not offered:
            raise SidedoorError("the MCP server offers no tools.")
        return {name: offered[name] for name in self._settings.tools or offered}

    def call(self, name: str, arguments: dict[str, Any]) -> str:
        schema = self.functions[name]["parameters"]
        # With an empty registry, no reference in a schema is fetched.
        validator = validator_for(schema, Draft202012Validator)(schema, registry=Registry())
        if mistake := best_match(validator.iter_errors(arguments)):
            raise BadCallError(mistake.message)
        request = {"server": self._server, "tool": name, "arguments": arguments}
        try:
            return str(self._recording.result("mcp", request, lambda: self._call(name, arguments)))
        except BadCallError:
            if not self._settings.show_errors:
                raise SidedoorError(f"the recording holds an error of {name}, and mcp.show_errors is off.") from None
            raise

    def close(self) -> None:
        self._connection = None
        # A connection that has failed raises its failure again.
        with suppress(Exception):
            self._open.close()

    def _call(self, name: str, arguments: dict[str, Any]) -> str:
        result = self._ask(lambda client: client.call_tool(name, arguments))
        parts = [_text_of(part) for part in result.content]
        text = "\n".join(parts) if parts or result.structured_content is None else json.dumps(result.structured_content)
        for variable in filter(None, [*self._settings.env, self._settings.api_key_env]):
            if len(value := os.environ.get(variable, "")) >= _SHORTEST_KEY:
                text = text.replace(value, f"${variable}")
        if result.is_error and self._settings.show_errors:
            raise BadCallError(text or "the tool failed.")
        if result.is_error:
            # MCP reports a rate limit behind the tool just as it reports a bad argument.
            raise OutageError(f"{name} reports {text[:200]!r}; if that is the model's mistake, set mcp.show_errors")
        return text or "No results."

    def _ask(self, request: Callable[[Any], Awaitable[Any]]) -> Any:
        try:
            if self._connection is None:
                portal = self._open.enter_context(anyio.from_thread.start_blocking_portal())
                self._connection = portal, self._open.enter_context(portal.wrap_async_context_manager(self._client()))
            portal, client = self._connection
            return portal.call(request, client)
        except SidedoorError:
            raise
        except Exception as error:  # The client, its transports and their task groups share no base class.
            self.close()
            raise OutageError(f"no answer from the server: {type(error).__name__}") from None

    @asynccontextmanager
    async def _client(self) -> AsyncIterator[Any]:
        import httpx2
        from mcp import Client, StdioServerParameters
        from mcp.client.streamable_http import streamable_http_client

        settings, timeout = self._settings, self._recording.settings.timeout_s
        headers = {"Authorization": f"Bearer {os.environ[settings.api_key_env]}"} if settings.api_key_env else {}
        async with httpx2.AsyncClient(headers=headers, timeout=timeout) as http:
            if settings.url:
                server: Any = streamable_http_client(settings.url, http_client=http)
            else:
                passed = {name: os.environ[name] for name in settings.env}
                server = StdioServerParameters(command=settings.command[0], args=settings.command[1:], env=passed)
            async with Client(server, read_timeout_seconds=timeout) as client:
                yield client


async def _list_tools(client: Any) -> list[dict[str, Any]]:
    tools, cursor = [], None
    for _ in range(MAX_TOOLS):
        page = await client.list_tools(cursor=cursor)
        tools += page.tools
        if (cursor := page.next_cursor) is None or len(tools) > MAX_TOOLS:
            break
    if cursor is not None or len(tools) > MAX_TOOLS:
        raise SidedoorError(f"the MCP server lists more than {MAX_TOOLS} tools.")
    return [{"name": t.name, "description": t.description or "", "parameters": t.input_schema} for t in tools]


def _text_of(part: Any) -> str:
    return str(getattr(getattr(part, "resource", part), "text", f"[{part.type}]"))
