"""What a server's token counts show of a context that was too short, where it reports no error."""

import json
import re
from dataclasses import dataclass

from sidedoor.models.content import field_of
from sidedoor.models.protocol import Chat

# No context is this short, so a smaller count is a stand-in's or a gateway's constant.
_SHORTEST_CONTEXT = 1000
# A word takes a token or more. The margin is for templates that write tools more briefly than JSON does.
_FEWEST_TOKENS_A_WORD = 0.8
# Providers stop a few tokens short of the limit.
_NEARLY_ALL = 0.9


@dataclass(frozen=True)
class Usage:
    prompt: int
    generated: int

    @classmethod
    def of(cls, reported: object) -> "Usage":
        prompt, completion, total = (
            count if isinstance(count := field_of(reported, f"{name}_tokens"), int) else 0
            for name in ("prompt", "completion", "total")
        )
        # Gemini counts its thoughts in the total alone.
        return cls(prompt, max(completion, total - prompt))

    def shows_cut_prompt(self, chat: Chat) -> bool:
        """Ollama drops old messages, or half of the context, and reports the size of what is left."""
        if self.prompt < _SHORTEST_CONTEXT:
            return False
        if self.prompt < _FEWEST_TOKENS_A_WORD * _words_in(chat):
            return True
        # Only after a tool's result must the count grow: on a user's turn, an agent may retrieve less than before.
        if chat.previous and chat.messages[-1].role == "tool":
            return self.prompt < chat.previous.token_counts[0]
        return False

    def shows_full_context(self, max_tokens: int) -> bool:
        """Of a reply that was cut: llama.cpp stops where the context ends, well before the limit."""
        return self.prompt + self.generated >= _SHORTEST_CONTEXT and 0 < self.generated < _NEARLY_ALL * max_tokens


def _words_in(chat: Chat) -> int:
    texts = [chat.prompt] if chat.prompt else [one.content for one in chat.messages if not one.calls]
    if not chat.prompt:
        texts.append(json.dumps(chat.tools, ensure_ascii=False))
    return sum(len(re.findall(r"\w+", text)) for text in texts)
