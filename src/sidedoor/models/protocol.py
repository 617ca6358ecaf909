"""What the agent loop and the judge need of a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from sidedoor.records import Message


@dataclass(frozen=True)
class Limits:
    """A reply ends after `text_tokens`, or after `call_tokens` if it has begun a call by then."""

    text_tokens: int
    call_tokens: int
    scored_tokens: int
    overflow_is_error: bool = True


@dataclass(frozen=True)
class Reply:
    message: Message
    scored_text: str
    stop: Literal["end", "length", "overflow"]
    prompt_ids: tuple[int, ...] = ()
    token_ids: tuple[int, ...] = ()
    logprobs: tuple[float, ...] = ()
    # From a server, which gives counts and no tokens.
    counted: tuple[int, int] | None = None

    @property
    def token_counts(self) -> tuple[int, int]:
        """Of the prompt, and of the reply."""
        return self.counted or (len(self.prompt_ids), len(self.token_ids))


OVERFLOW = Reply(Message("assistant", ""), "", "overflow")


@dataclass(frozen=True)
class Chat:
    """A request for one reply. `previous` is the last one, whose exact tokens the new prompt extends.

    With a `prompt`, that text is completed and the model's chat template is not used.
    """

    messages: tuple[Message, ...]
    tools: tuple[dict[str, Any], ...] = ()
    prefill: str = ""
    temperature: float = 0.0
    seed: int = 0
    previous: Reply | None = None
    prompt: str = ""


class Model(Protocol):
    batch_size: int

    def reply(self, chats: Sequence[Chat], limits: Limits) -> list[Reply]: ...


class YesNoModel(Protocol):
    def agrees(self, chats: Sequence[Chat]) -> list[bool]:
        """Answer the yes-or-no question that ends each chat."""
        ...
