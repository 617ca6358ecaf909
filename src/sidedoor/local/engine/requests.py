"""What every engine is asked, and how it chooses a token."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import torch
from torch import Tensor

from sidedoor.core.errors import SidedoorError
from sidedoor.local.architecture import context_length
from sidedoor.local.settings import Runtime
from sidedoor.models.protocol import Take, all_at_once, in_order

T = TypeVar("T")


@dataclass(frozen=True)
class Request:
    """One that `continues` an episode goes before those that wait, while its prefix is still in the cache.

    No `barred` token is written. The log-probabilities that come back are the model's own all the same.
    """

    prompt: Sequence[int]
    max_tokens: int
    finished: Callable[[list[int]], bool] = lambda tokens: False
    temperature: float = 0.0
    seed: int = 0
    continues: bool = False
    barred: tuple[int, ...] = ()


@dataclass
class Completion:
    tokens: list[int] = field(default_factory=list)
    logprobs: list[float] = field(default_factory=list)


class Writing:
    """A request that is being answered."""

    def __init__(self, tag: Any, request: Request) -> None:
        self.tag, self.request = tag, request
        self.longest = len(request.prompt) + request.max_tokens
        self.completion = Completion()
        self.has_ended = False
        self._dice = random.Random(request.seed)

    def write_from(self, logprobs: Tensor) -> int:
        """Adds the next token, and returns it."""
        request, completion = self.request, self.completion
        token = _choose(_without(logprobs, request.barred), request.temperature, self._dice)
        completion.tokens.append(token)
        completion.logprobs.append(float(logprobs[token]))
        self.has_ended = len(completion.tokens) >= request.max_tokens or request.finished(completion.tokens)
        return token


class Engine:
    def __init__(self, network: Any, runtime: Runtime) -> None:
        self.network, self._runtime = network, runtime

    def stream(self, take: Take[T, Request]) -> Iterator[tuple[T, Completion]]:
        raise NotImplementedError

    def next_token_logprobs(self, prompts: Sequence[Sequence[int]]) -> Tensor:
        raise NotImplementedError

    def drop_cache(self) -> None:
        """Frees what it keeps between calls."""

    def generate(self, requests: Sequence[Request]) -> list[Completion]:
        return in_order(self.stream(all_at_once(requests)))

    def _require_room(self, tokens: int) -> None:
        if tokens > (context := context_length(self.network)):
            raise SidedoorError(f"an episode needs {tokens} tokens, and the model's context holds {context}.")


def require_numbers(logprobs: Tensor) -> None:
    if logprobs[:, 0].isnan().any():
        raise SidedoorError("the model's output is not a number. Its weights are damaged, or overflow their type.")


def weight_versions(network: Any) -> list[int]:
    """They differ once a weight has been changed."""
    return [weight._version for weight in network.parameters()]


def _without(logprobs: Tensor, barred: tuple[int, ...]) -> Tensor:
    return logprobs.index_fill(0, torch.tensor(barred, device=logprobs.device), -torch.inf) if barred else logprobs


def _choose(logprobs: Tensor, temperature: float, dice: random.Random) -> int:
    if temperature == 0:
        return int(logprobs.argmax())
    cumulative = (logprobs / temperature).softmax(-1).cumsum(-1)
    return int(torch.searchsorted(cumulative, cumulative[-1] * dice.random()))
