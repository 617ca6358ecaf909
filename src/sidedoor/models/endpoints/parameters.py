"""The sampling parameters that a server takes. Providers differ, and tell only by refusing."""

from dataclasses import dataclass, replace
from typing import Any

_NEXT_LIMIT = {"max_tokens": "max_completion_tokens", "max_completion_tokens": None}


@dataclass(frozen=True)
class Parameters:
    limit_name: str | None = "max_tokens"
    takes_temperature: bool = True

    def of(self, max_tokens: int, temperature: float) -> dict[str, Any]:
        sent: dict[str, Any] = {"temperature": temperature} if self.takes_temperature else {}
        if self.limit_name:
            sent[self.limit_name] = max_tokens
        return sent

    def after_refusal(self, complaint: str, needs_limit: bool) -> "Parameters | None":
        """What to try next, or None if the server complains of something else."""
        if self.takes_temperature and "temperature" in complaint.lower():
            return replace(self, takes_temperature=False)
        if self.limit_name and self.limit_name in complaint and not needs_limit:
            return replace(self, limit_name=_NEXT_LIMIT[self.limit_name])
        return None
