"""Makes some people vanish from an agent's calls, tool results and answers. See docs/how-to/guard.md."""

from sidedoor.guard.api import Guard
from sidedoor.guard.conversation import Conversation

__all__ = ["Conversation", "Guard"]
