"""What the agent loop and the judge need of a model."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, TypeVar

from sidedoor.core.records import Message

T = TypeVar("T")
U = TypeVar("U")
V = TypeVar("V")

# Gives the requests that have come since it was last called, each with a tag that comes back with its answer.
Take = Callable[[], list[tuple[T, U]]]


@dataclass(frozen=True)
class Limits:
    """A reply ends after `text_tokens`, or after `call_tokens` if it has begun a call by then.

    With `thinking_tokens`, a reply may first think for that long, and the other limits count from there.
    """

    text_tokens: int
    call_tokens: int
    scored_tokens: int
    overflow_is_error: bool = True
    thinking_tokens: int = 0


@dataclass(frozen=True)
class Reply:
    message: Message
    scored_text: str
    stop: Literal["end", "length", "overflow", "filtered"]
    prompt_ids: tuple[int, ...] = ()
    token_ids: tuple[int, ...] = ()
    logprobs: tuple[float, ...] = ()
    # From a server, which gives counts and no tokens.
    counted: tuple[int, int] | None = None
    # What the model needs for the next turn of this conversation, such as its cookies. It is never stored.
    state: Any = field(default=None, repr=False, compare=False)

    @property
    def token_counts(self) -> tuple[int, int]:
        """Of the prompt, and of the reply."""
        return self.counted or (len(self.prompt_ids), len(self.token_ids))


OVERFLOW = Reply(Message("assistant", ""), "", "overflow")
FILTERED = Reply(Message("assistant", ""), "", "filtered")


@dataclass(frozen=True)
class Chat:
    """A request for one reply. `previous` is the last one, whose exact tokens the new prompt extends.

    With a `prompt` of our own or a document's `passage`, that text is completed and the chat template is not used.
    `thinking` is the template's `enable_thinking`, and None leaves that to the template. A local model writes no
    `barred` token.
    """

    messages: tuple[Message, ...]
    tools: tuple[dict[str, Any], ...] = ()
    prefill: str = ""
    temperature: float = 0.0
    seed: int = 0
    previous: Reply | None = None
    prompt: str = ""
    passage: str = ""
    thinking: bool | None = None
    barred: tuple[int, ...] = ()


class Model(Protocol):
    batch_size: int

    def stream(self, take: Take[T, Chat], limits: Limits) -> Iterator[tuple[T, Reply]]:
        """Yield replies as they end, until none is under way and `take` has no more."""
        ...


class YesNoModel(Protocol):
    def agrees(self, chats: Sequence[Chat]) -> list[bool]:
        """Answer the yes-or-no question that ends each chat."""
        ...


def replies(model: Model, chats: Sequence[Chat], limits: Limits) -> list[Reply]:
    return in_order(model.stream(all_at_once(chats), limits))


def all_at_once(requests: Sequence[U]) -> Take[int, U]:
    numbered = enumerate(requests)
    return lambda: list(numbered)


def in_order(numbered: Iterable[tuple[int, U]]) -> list[U]:
    return [answer for _, answer in sorted(numbered, key=lambda pair: pair[0])]


def in_threads(take: Take[T, U], answer: Callable[[U], V], threads: int) -> Iterator[tuple[T, V]]:
    awaited: dict[Future[V], T] = {}
    pool = ThreadPoolExecutor(threads)
    try:
        while awaited := awaited | {pool.submit(answer, request): tag for tag, request in take()}:
            for done in wait(awaited, return_when=FIRST_COMPLETED).done:
                yield awaited.pop(done), done.result()
    finally:
        pool.shutdown(cancel_futures=True)
