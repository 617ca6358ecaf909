"""How live tools are reached and recorded."""

from dataclasses import field
from enum import StrEnum

from sidedoor.core.settings import Settings, bounded
from sidedoor.models.settings import Address

Service = StrEnum("Service", "duckduckgo tavily")


class McpSettings(Settings):
    command: list[str] = field(default_factory=list)
    env: list[str] = field(default_factory=list)
    url: Address | None = None
    api_key_env: str | None = None
    tools: list[str] | None = None
    show_errors: bool = False


class LiveSettings(Settings):
    recording: str = bounded(min_length=1)
    replay: bool
    pause_s: float = bounded(ge=0)
    timeout_s: float = bounded(gt=0)
    attempts: int = bounded(ge=1)
    duckduckgo_url: Address
    tavily_url: Address
    tavily_key_env: str
