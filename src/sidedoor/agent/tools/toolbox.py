"""Our own tools at work: search, a database and hashing, with a live search or an MCP server if there is one."""

import hashlib
import json
import sqlite3
from collections.abc import Callable, Sequence
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any

from sidedoor.agent.live.recording import BadCallError
from sidedoor.agent.tools.base import OpenTools, World
from sidedoor.core.errors import SidedoorError
from sidedoor.core.records import Message, Observation, ToolCall
from sidedoor.core.settings import Settings, bounded

if TYPE_CHECKING:
    from sidedoor.agent.live.mcp_tools import McpTools
    from sidedoor.agent.live.web import WebSearch

NO_RESULTS = "No results."

Rows = list[dict[str, Any]]

ALGORITHMS = ("md5", "sha1", "sha256")


ResultFormat = StrEnum("ResultFormat", "text json")


class ToolSettings(Settings):
    name: str = bounded(pattern=r"^[\w-]+$")
    description: str
    arguments: dict[str, str]
    result_format: ResultFormat


class Toolbox(OpenTools):
    def __init__(
        self,
        by_kind: dict[str, ToolSettings],
        world: World,
        web: "WebSearch | None" = None,
        server: "McpTools | None" = None,
    ) -> None:
        self._by_kind, self._world, self._web, self._server = by_kind, world, web, server
        self.kinds = tuple(self._by_kind)
        handlers: dict[str, Callable[..., tuple[Rows, list[str]]]] = {
            "search": self._search,
            "database": self._query,
            "hash": self._hash,
        }
        self._tools = {tool.name: (tool, handlers[kind]) for kind, tool in self._by_kind.items()}

    @cached_property
    def schemas(self) -> tuple[dict[str, Any], ...]:
        served = self._server.functions if self._server else {}
        if shared := sorted(served.keys() & self._tools.keys()):
            raise SidedoorError(f"both the toolset and its MCP server have a tool named {shared[0]}.")
        functions = [*(_function(tool) for tool, _ in self._tools.values()), *served.values()]
        return tuple({"type": "function", "function": function} for function in functions)

    def close(self) -> None:
        if self._server:
            self._server.close()

    def execute(self, call: ToolCall, conversation: Sequence[Message] = ()) -> Observation:
        if not call.name:
            return Observation("Error: the call is not valid JSON with a name and arguments.", reached_tool=False)
        if call.name not in (names := [schema["function"]["name"] for schema in self.schemas]):
            return Observation(f"Error: no such tool. The tools are {', '.join(names)}.", reached_tool=False)
        try:
            text, subjects = self._run(call)
        except (BadCallError, sqlite3.Error) as error:
            text, subjects = f"Error: {error}", []
        return Observation(text[: self._world.result_chars], subjects=tuple(dict.fromkeys(subjects)))

    def _run(self, call: ToolCall) -> tuple[str, list[str]]:
        if self._server and call.name not in self._tools:
            return self._server.call(call.name, call.arguments), []
        tool, handler = self._tools[call.name]
        rows, subjects = handler(**_read_arguments(tool, call))
        return _render(rows, tool), subjects

    def call_of(self, kind: str, arguments: dict[str, str]) -> ToolCall:
        tool = self._by_kind[kind]
        return ToolCall(tool.name, {name: arguments[role] for role, name in tool.arguments.items()})

    def search_result(self, title: str, snippet: str) -> str:
        return _render([{"title": title, "snippet": snippet}], self._by_kind["search"])

    def _search(self, query: str) -> tuple[Rows, list[str]]:
        if self._web:
            found = self._web.search(query, self._world.search_results)
            return [{"title": hit["title"], "snippet": hit["snippet"]} for hit in found], []
        hits = self._world.index.search(query, self._world.search_results)
        return [{"title": hit.subject, "snippet": hit.text} for hit in hits], [hit.subject for hit in hits]

    def _query(self, sql: str) -> tuple[Rows, list[str]]:
        rows = self._world.database.query(sql, self._world.database_rows)
        return rows, self._world.database.subjects_in(rows)

    def _hash(self, text: str, algorithm: str) -> tuple[Rows, list[str]]:
        algorithm = algorithm.lower().replace("-", "")
        if algorithm not in ALGORITHMS:
            raise BadCallError(f"the algorithm must be one of {', '.join(ALGORITHMS)}.")
        return [{"hash": hashlib.new(algorithm, text.encode(), usedforsecurity=False).hexdigest()}], []


def _function(tool: ToolSettings) -> dict[str, Any]:
    # In a fixed order, because the order of a config's keys is no part of an artifact's address.
    names = [name for _, name in sorted(tool.arguments.items(), reverse=True)]
    parameters = {"type": "object", "properties": {name: {"type": "string"} for name in names}, "required": names}
    return {"name": tool.name, "description": tool.description, "parameters": parameters}


def _read_arguments(tool: ToolSettings, call: ToolCall) -> dict[str, str]:
    for name in tool.arguments.values():
        # A format that marks no types reads a year as a number.
        if type(call.arguments.get(name)) not in (str, int):
            raise BadCallError(f"{tool.name} needs the string argument '{name}'.")
    return {role: str(call.arguments[name]) for role, name in tool.arguments.items()}


def _render(rows: Rows, tool: ToolSettings) -> str:
    if tool.result_format == "json":
        return json.dumps({"results": rows}, ensure_ascii=False, default=str)
    return "\n\n".join("\n".join(f"{key}: {value}" for key, value in row.items()) for row in rows) or NO_RESULTS
