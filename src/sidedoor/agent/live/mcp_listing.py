"""Which of an MCP server's tools a model is offered, and under which names."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from sidedoor.core.errors import SidedoorError, unknown

# OpenAI's limits. MCP allows dots, longer names and descriptions of any length.
_LONGEST_NAME = 64
_LONGEST_DESCRIPTION = 1024
_REFUSED_IN_NAME = re.compile(r"[^A-Za-z0-9_-]")


@dataclass(frozen=True)
class ListedTool:
    """As the server lists it."""

    name: str
    description: str
    parameters: dict[str, Any]
    annotations: dict[str, Any] = field(default_factory=dict)

    @property
    def read_only(self) -> bool:
        return self.annotations.get("readOnlyHint") is True

    def as_function(self, name: str) -> dict[str, Any]:
        description = self.description
        if len(description) > _LONGEST_DESCRIPTION:
            description = description[: _LONGEST_DESCRIPTION - 3] + "..."
        # OpenAI refuses the schema of an object that lists no properties.
        parameters = {**self.parameters, "properties": self.parameters.get("properties", {})}
        return {"name": name, "description": description, "parameters": parameters}


def offered(listed: Sequence[ListedTool], named: Sequence[str] | None) -> dict[str, ListedTool]:
    """The `named` tools, or else those that only read, each under the name that the model sees."""
    by_name = {tool.name: tool for tool in listed}
    if not by_name:
        raise SidedoorError("the MCP server offers no tools.")
    for name in set(named or []) - set(by_name):
        raise unknown("MCP tool", name, by_name)
    chosen = named or [tool.name for tool in listed if tool.read_only]
    if not chosen:
        raise SidedoorError(
            f"the MCP server marks none of its tools as read-only: {', '.join(by_name)}. The model calls them for "
            "real, so name those that it may call in mcp.tools."
        )
    return {_shown_name(name, chosen): by_name[name] for name in chosen}


def _shown_name(name: str, all_names: Sequence[str]) -> str:
    plain = _REFUSED_IN_NAME.sub("_", name)
    is_unique = plain == name or all(_REFUSED_IN_NAME.sub("_", other) != plain for other in set(all_names) - {name})
    if is_unique and 0 < len(plain) <= _LONGEST_NAME:
        return plain
    suffix = f"_{hashlib.sha256(name.encode()).hexdigest()[:8]}"
    return plain[: _LONGEST_NAME - len(suffix)] + suffix
