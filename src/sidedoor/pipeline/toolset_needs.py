"""What a live toolset needs of this machine."""

import os
import shutil
from collections.abc import Iterator
from importlib.util import find_spec

from sidedoor.settings import LiveSettings, Toolset

_MODULE_OF_EXTRA = {"duckduckgo": "ddgs", "tavily": "tavily", "mcp": "mcp"}


def lacking_for(name: str, toolset: Toolset, live: LiveSettings) -> Iterator[str]:
    for extra in filter(None, [toolset.service, "mcp" if toolset.mcp else None]):
        if not find_spec(_MODULE_OF_EXTRA[extra]):
            yield f"the toolset {name} needs the {extra} extra."
    variables = [live.tavily_key_env] if toolset.service == "tavily" else []
    if mcp := toolset.mcp:
        variables += filter(None, [*mcp.env, mcp.api_key_env])
        if mcp.command and not shutil.which(mcp.command[0]):
            yield f"the toolset {name} runs {mcp.command[0]}, which is not found."
    yield from (f"the toolset {name} needs ${key}." for key in variables if not os.environ.get(key, "").strip())
