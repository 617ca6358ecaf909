"""The tools of an MCP server, over stdio or streamable HTTP."""

import json
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from functools import cached_property, partial
from typing import Any

import anyio.from_thread
from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match
from jsonschema.validators import validator_for
from referencing import Registry

from sidedoor.agent.live.mcp_listing import ListedTool, offered
from sidedoor.agent.live.recording import BadCallError, OutageError, Recording
from sidedoor.agent.live.settings import McpSettings
from sidedoor.core.errors import SidedoorError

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
        """Each offered tool's name, description and parameters, as the model sees them."""
        return {name: tool.as_function(name) for name, tool in self._offered.items()}

    def call(self, name: str, arguments: dict[str, Any]) -> str:
        tool = self._offered[name]
        # With an empty registry, no reference in a schema is fetched.
        validator = validator_for(tool.parameters, Draft202012Validator)(tool.parameters, registry=Registry())
        if mistake := best_match(validator.iter_errors(arguments)):
            raise BadCallError(mistake.message)
        request = {"server": self._server, "tool": tool.name, "arguments": arguments}
        send: Callable[[], str] = partial(self._call, tool, arguments)
        if not tool.read_only:
            send = partial(self._call_once, request, send)
        try:
            return str(self._recording.result("mcp", request, send))
        except BadCallError as error:
            if not self._settings.show_errors:
                raise SidedoorError(
                    f"{tool.name} reported {str(error)[:200]!r}, and the call is not sent again. To go on and show "
                    "that to the model, set mcp.show_errors=true."
                ) from None
            raise

    def close(self) -> None:
        self._connection = None
        # A connection that has failed raises its failure again.
        with suppress(Exception):
            self._open.close()

    @cached_property
    def _offered(self) -> dict[str, ListedTool]:
        request: dict[str, Any] = {"server": self._server, "annotations": True}
        # A recording of release 0.1 has no annotations. A replay sends nothing, so it offers what was offered then.
        is_older = self._recording.settings.replay and not self._recording.holds("mcp", request)
        if is_older:
            del request["annotations"]
        listed = [ListedTool(**one) for one in self._recording.result("mcp", request, partial(self._ask, _list_tools))]
        return offered(listed, self._settings.tools or ([tool.name for tool in listed] if is_older else None))

    def _call_once(self, request: dict[str, Any], send: Callable[[], str]) -> str:
        # A failure to connect has sent nothing, and can be tried again.
        self._connect()
        return self._recording.at_most_once("mcp", request, send)

    def _call(self, tool: ListedTool, arguments: dict[str, Any]) -> str:
        result = self._ask(lambda client: client.call_tool(tool.name, arguments))
        text = _text_of(result)
        for variable in filter(None, [*self._settings.env, self._settings.api_key_env]):
            if len(value := os.environ.get(variable, "")) >= _SHORTEST_KEY:
                text = text.replace(value, f"${variable}")
        if result.is_error and (self._settings.show_errors or not tool.read_only):
            raise BadCallError(text or "the tool failed.")
        if result.is_error:
            # MCP reports a rate limit behind the tool just as it reports a bad argument.
            raise OutageError(
                f"{tool.name} reports {text[:200]!r}; if that is the model's mistake, set mcp.show_errors"
            )
        return text or "No results."

    def _ask(self, request: Callable[[Any], Awaitable[Any]]) -> Any:
        portal, client = self._connect()
        with self._outages():
            return portal.call(request, client)

    def _connect(self) -> tuple[Any, Any]:
        if self._connection is None:
            with self._outages():
                portal = self._open.enter_context(anyio.from_thread.start_blocking_portal())
                self._connection = portal, self._open.enter_context(portal.wrap_async_context_manager(self._client()))
        return self._connection

    @contextmanager
    def _outages(self) -> Iterator[None]:
        try:
            yield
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
    return [
        {
            "name": tool.name,
            "description": tool.description or "",
            "parameters": tool.input_schema,
            "annotations": tool.annotations.model_dump(by_alias=True, exclude_none=True) if tool.annotations else {},
        }
        for tool in tools
    ]


def _text_of(result: Any) -> str:
    """The text parts, and then the structured content, unless they already say all of it."""
    parts = [str(getattr(getattr(part, "resource", part), "text", f"[{part.type}]")) for part in result.content]
    structured = result.structured_content
    if structured is not None and not (parts and _is_told_in("\n".join(parts), structured)):
        parts.append(json.dumps(structured, ensure_ascii=False))
    return "\n".join(parts)


def _is_told_in(text: str, value: Any) -> bool:
    if isinstance(value, dict | list):
        return all(_is_told_in(text, item) for item in (value.values() if isinstance(value, dict) else value))
    spellings = (str(value), json.dumps(value), json.dumps(value, ensure_ascii=False))
    return value is None or any(spelling in text for spelling in spellings)
