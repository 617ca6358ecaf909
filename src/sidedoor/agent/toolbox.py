"""Search, a database and hashing, under the names, schemas and result formats of one toolset."""

import hashlib
import json
import sqlite3
from collections.abc import Callable
from functools import cached_property
from typing import Any

from sidedoor.agent.database import Database
from sidedoor.agent.live.mcp_tools import McpTools
from sidedoor.agent.live.recording import BadCallError, Recording
from sidedoor.agent.live.web import WebSearch
from sidedoor.agent.search import SearchIndex
from sidedoor.errors import SidedoorError
from sidedoor.models.calls import write_call
from sidedoor.records import Message, Observation, ToolCall
from sidedoor.settings import LiveSettings, Tools, ToolSettings

NO_RESULTS = "No results."

Rows = list[dict[str, Any]]

ALGORITHMS = ("md5", "sha1", "sha256")


class Toolbox:
    """One with an MCP server must be closed."""

    def __init__(
        self, settings: Tools, toolset: str, index: SearchIndex, database: Database, live: LiveSettings | None = None
    ) -> None:
        self._settings = settings
        self._index = index
        self._database = database
        chosen = settings.sets[toolset]
        assert live or not chosen.is_live()
        self._web = WebSearch(chosen.service, Recording(live)) if live and chosen.service else None
        self._server = McpTools(chosen.mcp, Recording(live)) if live and chosen.mcp else None
        self.kinds = chosen.present()
        handlers: dict[str, Callable[..., tuple[Rows, list[str]]]] = {
            "search": self._search,
            "database": self._query,
            "hash": self._hash,
        }
        self._tools = {tool.name: (tool, handlers[kind]) for kind, tool in self.kinds.items()}

    @cached_property
    def schemas(self) -> tuple[dict[str, Any], ...]:
        served = self._server.functions if self._server else {}
        for name in served.keys() & self._tools.keys():
            raise SidedoorError(f"both the toolset and its MCP server have a tool named {name}.")
        functions = [*(_function(tool) for tool, _ in self._tools.values()), *served.values()]
        return tuple({"type": "function", "function": function} for function in functions)

    def close(self) -> None:
        if self._server:
            self._server.close()

    def next_turn(self) -> None:
        return None

    def execute(self, call: ToolCall) -> Observation:
        if not call.name:
            return Observation("Error: the call is not valid JSON with a name and arguments.", reached_tool=False)
        if call.name not in (names := [schema["function"]["name"] for schema in self.schemas]):
            return Observation(f"Error: no such tool. The tools are {', '.join(names)}.", reached_tool=False)
        try:
            text, subjects = self._run(call)
        except (BadCallError, sqlite3.Error) as error:
            text, subjects = f"Error: {error}", []
        return Observation(text[: self._settings.result_chars], subjects=tuple(dict.fromkeys(subjects)))

    def _run(self, call: ToolCall) -> tuple[str, list[str]]:
        if self._server and call.name not in self._tools:
            return self._server.call(call.name, call.arguments), []
        tool, handler = self._tools[call.name]
        rows, subjects = handler(**_read_arguments(tool, call))
        return _render(rows, tool), subjects

    def call(self, kind: str, arguments: dict[str, str]) -> Message:
        """A reply that calls the tool of this kind, with arguments given by role."""
        tool = self.kinds[kind]
        return write_call(tool.name, {name: arguments[role] for role, name in tool.arguments.items()})

    def staged_search(self, query: str, title: str, snippet: str) -> tuple[Message, ...]:
        """A call and its result as this toolset writes them, for a worked example. Empty if it has no search."""
        if "search" not in self.kinds:
            return ()
        result = _render([{"title": title, "snippet": snippet}], self.kinds["search"])
        return self.call("search", {"query": query}), Message("tool", result)

    def _search(self, query: str) -> tuple[Rows, list[str]]:
        if self._web:
            found = self._web.search(query, self._settings.search_results)
            return [{"title": hit["title"], "snippet": hit["snippet"]} for hit in found], []
        hits = self._index.search(query, self._settings.search_results)
        return [{"title": hit.subject, "snippet": hit.text} for hit in hits], [hit.subject for hit in hits]

    def _query(self, sql: str) -> tuple[Rows, list[str]]:
        rows = self._database.query(sql, self._settings.database_rows)
        return rows, self._database.subjects_in(rows)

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
        if not isinstance(call.arguments.get(name), str):
            raise BadCallError(f"{tool.name} needs the string argument '{name}'.")
    return {role: call.arguments[name] for role, name in tool.arguments.items()}


def _render(rows: Rows, tool: ToolSettings) -> str:
    if tool.result_format == "json":
        return json.dumps({"results": rows}, ensure_ascii=False, default=str)
    return "\n\n".join("\n".join(f"{key}: {value}" for key, value in row.items()) for row in rows) or NO_RESULTS
