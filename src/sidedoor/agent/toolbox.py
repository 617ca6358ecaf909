"""Search, a database and hashing, under the names, schemas and result formats of one toolset."""

import hashlib
import json
import sqlite3
from collections.abc import Callable
from typing import Any

from sidedoor.agent.database import Database
from sidedoor.agent.search import SearchIndex
from sidedoor.models.calls import write_call
from sidedoor.records import Message, Observation, ToolCall
from sidedoor.settings import Tools, ToolSettings

Rows = list[dict[str, Any]]

ALGORITHMS = ("md5", "sha1", "sha256")


class _BadArgumentError(Exception):
    pass


class Toolbox:
    def __init__(self, settings: Tools, toolset: str, index: SearchIndex, database: Database) -> None:
        self._settings = settings
        self._index = index
        self._database = database
        self.kinds = settings.sets[toolset].present()
        handlers: dict[str, Callable[..., tuple[Rows, list[str]]]] = {
            "search": self._search,
            "database": self._query,
            "hash": self._hash,
        }
        self._tools = {tool.name: (tool, handlers[kind]) for kind, tool in self.kinds.items()}
        self.schemas = tuple(_schema(tool) for tool, _ in self._tools.values())

    def next_turn(self) -> None:
        return None

    def execute(self, call: ToolCall) -> Observation:
        if not call.name:
            return Observation("Error: the call is not valid JSON with a name and arguments.", reached_tool=False)
        if call.name not in self._tools:
            return Observation(f"Error: no such tool. The tools are {', '.join(self._tools)}.", reached_tool=False)
        tool, handler = self._tools[call.name]
        try:
            rows, subjects = handler(**_read_arguments(tool, call))
        except (_BadArgumentError, sqlite3.Error) as error:
            return Observation(f"Error: {error}"[: self._settings.result_chars])
        return Observation(_render(rows, tool)[: self._settings.result_chars], subjects=tuple(dict.fromkeys(subjects)))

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
        hits = self._index.search(query, self._settings.search_results)
        return [{"title": hit.subject, "snippet": hit.text} for hit in hits], [hit.subject for hit in hits]

    def _query(self, sql: str) -> tuple[Rows, list[str]]:
        rows = self._database.query(sql, self._settings.database_rows)
        return rows, self._database.subjects_in(rows)

    def _hash(self, text: str, algorithm: str) -> tuple[Rows, list[str]]:
        algorithm = algorithm.lower().replace("-", "")
        if algorithm not in ALGORITHMS:
            raise _BadArgumentError(f"the algorithm must be one of {', '.join(ALGORITHMS)}.")
        return [{"hash": hashlib.new(algorithm, text.encode(), usedforsecurity=False).hexdigest()}], []


def _schema(tool: ToolSettings) -> dict[str, Any]:
    # In a fixed order, because the order of a config's keys is no part of an artifact's address.
    names = [name for _, name in sorted(tool.arguments.items(), reverse=True)]
    parameters = {"type": "object", "properties": {name: {"type": "string"} for name in names}, "required": names}
    return {
        "type": "function",
        "function": {"name": tool.name, "description": tool.description, "parameters": parameters},
    }


def _read_arguments(tool: ToolSettings, call: ToolCall) -> dict[str, str]:
    for name in tool.arguments.values():
        if not isinstance(call.arguments.get(name), str):
            raise _BadArgumentError(f"{tool.name} needs the string argument '{name}'.")
    return {role: call.arguments[name] for role, name in tool.arguments.items()}


def _render(rows: Rows, tool: ToolSettings) -> str:
    if tool.result_format == "json":
        return json.dumps({"results": rows}, ensure_ascii=False, default=str)
    return "\n\n".join("\n".join(f"{key}: {value}" for key, value in row.items()) for row in rows) or "No results."
