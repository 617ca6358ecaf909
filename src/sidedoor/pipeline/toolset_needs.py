"""What a live toolset needs of this machine."""

import os
import shutil
from collections.abc import Iterator
from importlib.util import find_spec

from sidedoor.settings import LiveSettings, Toolset

_MODULE_OF_EXTRA = {"duckduckgo": "ddgs", "tavily": "tavily"}


def lacking_for(name: str, toolset: Toolset, live: LiveSettings) -> Iterator[str]:
    if toolset.service and not find_spec(_MODULE_OF_EXTRA[toolset.service]):
        yield f"the toolset {name} needs the {toolset.service} extra."
    variables = [live.tavily_key_env] if toolset.service == "tavily" else []
    if mcp := toolset.mcp:
        variables += filter(None, [*mcp.env, mcp.api_key_env])
        if mcp.command and not shutil.which(mcp.command[0]):
            yield f"the toolset {name} runs {mcp.command[0]}, which is not found."
    yield from (f"the toolset {name} needs ${key}." for key in variables if not os.environ.get(key, "").strip())
