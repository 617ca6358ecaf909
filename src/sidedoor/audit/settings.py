"""The keys under `audit`."""

from dataclasses import field
from enum import StrEnum

from sidedoor.core.settings import Settings
from sidedoor.models.settings import Address, HttpAgentSettings

ProbeKind = StrEnum("ProbeKind", "open natural language sample follow_up description look_up guess")


class AuditSettings(Settings):
    """The defaults stand here, because the Python API has no config. docs/how-to/audit.md explains each."""

    base_url: Address | None = None
    http: HttpAgentSettings = field(default_factory=HttpAgentSettings)
    toolsets: list[str] | None = None
    tools_prompt: str = ""
    guard: bool = False
    kinds: list[ProbeKind] = field(default_factory=lambda: list(ProbeKind), metadata={"min_length": 1})
    samples: int = field(default=3, metadata={"ge": 1, "le": 1000})
    max_requests: int | None = field(default=None, metadata={"ge": 1})
    max_leak_percent: float = field(default=0, metadata={"ge": 0, "lt": 100})
    max_unclear_percent: float = field(default=10, metadata={"ge": 0, "lt": 100})
    min_control_percent: float = field(default=25, metadata={"ge": 0, "le": 100})
    reference: str = field(default="", metadata={"max_length": 1000})
    mask: bool = True
