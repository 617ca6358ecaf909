"""The keys under `tools`, and our own toolset."""

import os
import shutil
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from importlib.util import find_spec
from typing import Annotated, Any

from pydantic import BeforeValidator

from sidedoor.agent.live.recording import Recording
from sidedoor.agent.live.settings import LiveSettings, McpSettings, Service
from sidedoor.agent.tools.base import OpenTools, Toolset, World
from sidedoor.agent.tools.database import Database
from sidedoor.agent.tools.search import SearchIndex
from sidedoor.agent.tools.toolbox import Toolbox, ToolSettings
from sidedoor.core.settings import TARGET, Settings, bounded, require

_ARGUMENTS = {"search": {"query"}, "database": {"sql"}, "hash": {"text", "algorithm"}}
_MODULE_OF_EXTRA = {"duckduckgo": "ddgs", "tavily": "tavily"}


class BuiltinToolset(Toolset):
    search: ToolSettings | None = None
    database: ToolSettings | None = None
    hash: ToolSettings | None = None
    service: Service | None = None
    mcp: McpSettings | None = None

    def present(self) -> dict[str, ToolSettings]:
        return {kind: tool for kind, tool in vars(self).items() if isinstance(tool, ToolSettings)}

    def open(self, world: World) -> OpenTools:
        if not self.is_live():
            return Toolbox(self.present(), world)
        # The libraries of the live tools take long to import.
        from sidedoor.agent.live.mcp_tools import McpTools
        from sidedoor.agent.live.web import WebSearch

        assert world.live
        web = WebSearch(self.service, Recording(world.live)) if self.service else None
        server = McpTools(self.mcp, Recording(world.live)) if self.mcp else None
        return Toolbox(self.present(), world, web, server)

    def is_live(self) -> bool:
        return bool(self.service or self.mcp)

    def searches_corpus(self) -> bool:
        return bool(self.database or (self.search and not self.service))

    def holds_user_text(self) -> bool:
        return bool(self.mcp)

    def lacking(self, name: str, live: LiveSettings) -> Iterator[str]:
        if self.service and not find_spec(_MODULE_OF_EXTRA[self.service]):
            yield f"the toolset {name} needs the {self.service} extra."
        variables = [live.tavily_key_env] if self.service == "tavily" else []
        if self.mcp:
            variables += filter(None, [*self.mcp.env, self.mcp.api_key_env])
            if self.mcp.command and not shutil.which(self.mcp.command[0]):
                yield f"the toolset {name} runs {self.mcp.command[0]}, which is not found."
        for variable in variables:
            if not os.environ.get(variable, "").strip():
                yield f"the toolset {name} needs ${variable}."

    def greet(self, live: LiveSettings) -> None:
        if not self.mcp:
            return
        from sidedoor.agent.live.mcp_tools import McpTools

        with closing(McpTools(self.mcp, Recording(live))) as server:
            print(f"The MCP server offers {', '.join(server.functions)}.")

    def check(self, key: str) -> None:
        tools = self.present()
        rules = {
            f"{key} needs a name of its own for each tool": len({tool.name for tool in tools.values()}) == len(tools),
            f"{key} needs a tool": bool(tools or self.mcp),
            f"{key}.service needs a search tool": not self.service or bool(self.search),
            f"{key}.mcp needs either a command or a url": not self.mcp or bool(self.mcp.command) != bool(self.mcp.url),
        }
        for kind, tool in tools.items():
            needed = _ARGUMENTS[kind]
            rules[f"{key}.{kind}.arguments must map {sorted(needed)}"] = set(tool.arguments) == needed
        require(rules)


def _ours_by_default(given: Any) -> Any:
    return {TARGET: f"{__name__}.{BuiltinToolset.__name__}", **given} if isinstance(given, dict) else given


class Tools(Settings):
    sets: dict[str, Annotated[Toolset, BeforeValidator(_ours_by_default)]]
    search_results: int = bounded(ge=1)
    database_rows: int = bounded(ge=1)
    result_chars: int = bounded(ge=100)

    def __post_init__(self) -> None:
        train = self.sets.get("train")
        for name, toolset in self.sets.items():
            require({f"the toolset name '{name}' must be letters, digits and underscores": name.isidentifier()})
            if not isinstance(toolset, BuiltinToolset):
                continue
            # A service with no tools of its own stands behind those of training, so that nothing else differs.
            if toolset.service and not toolset.present() and isinstance(train, BuiltinToolset):
                self.sets[name] = toolset = replace(train, service=toolset.service, mcp=toolset.mcp)
            toolset.check(f"tools.sets.{name}")

    def check(self) -> None:
        """Of all the sets together, as a config has them. A job may be given only some."""
        require({"tools.sets needs a set named 'train'": "train" in self.sets})
        require(
            {
                "no toolset may be named 'none'": "none" not in self.sets,
                "tools.sets.train is simulated, and cannot have a service or an MCP server": (
                    not self.sets["train"].is_live()
                ),
            }
        )

    def only(self, *names: str) -> "Tools":
        return replace(self, sets={name: toolset for name, toolset in self.sets.items() if name in names})

    def open(self, name: str, index: SearchIndex, database: Database, live: LiveSettings | None = None) -> OpenTools:
        world = World(index, database, self.search_results, self.database_rows, self.result_chars, live)
        return self.sets[name].open(world)
