"""Replies from a vLLM server beside the local network, which still trains and gives next-token distributions."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import openai
from torch import Tensor

from sidedoor.core.errors import SidedoorError
from sidedoor.local import adapters
from sidedoor.local.checkpoints import Weights
from sidedoor.local.engine.requests import Completion, Engine, Request, weight_versions
from sidedoor.local.model import LocalModel
from sidedoor.local.vllm import server as vllm
from sidedoor.models.endpoints.client import cause_of, connect
from sidedoor.models.protocol import Take, in_threads

T = TypeVar("T")

_BASE = "base"
# The values that `--max-lora-rank` takes.
_RANKS = (8, 16, 32, 64, 128, 256, 320, 512)
_TIMEOUT_S, _ATTEMPTS = 600, 3
# The lowest bias that the route takes.
_NEVER = -100


class VllmEngine(Engine):
    """vLLM holds the base weights. All adapters since, and the one in training, go to it as one."""

    def __init__(
        self, model: LocalModel, url: str, saved: Sequence[adapters.Factors], scratch: Path, log: Path
    ) -> None:
        super().__init__(model.network, model.runtime)
        self._client: Any = connect(url, vllm.KEY_VARIABLE, _TIMEOUT_S, _ATTEMPTS)
        self._saved, self._scratch, self._log = saved, scratch, log
        self._end_ids = sorted(model.template.end_ids)
        self._local, self._name, self._sent_count = model.engine, _BASE, 0
        self._sent_versions: list[int] = []

    def next_token_logprobs(self, prompts: Sequence[Sequence[int]]) -> Tensor:
        return self._local.next_token_logprobs(prompts)

    def drop_cache(self) -> None:
        self._local.drop_cache()
        self._sent_versions = []

    def stream(self, take: Take[T, Request]) -> Iterator[tuple[T, Completion]]:
        try:
            self._send_changed_weights()
            yield from in_threads(take, self._complete, self._runtime.batch_size)
        except openai.APIError as error:
            raise SidedoorError(f"vLLM failed ({cause_of(error, self._client.api_key)}). See {self._log}.") from None

    def _send_changed_weights(self) -> None:
        versions = weight_versions(self.network)
        if versions == self._sent_versions or not (chain := [*self._saved, *adapters.in_training(self.network)]):
            return
        if self._name != _BASE:
            self._client.post("/unload_lora_adapter", cast_to=str, body={"lora_name": self._name})
        # vLLM's prefix cache knows an adapter by its name, so new weights need a new one.
        self._sent_count += 1
        self._name, self._sent_versions = f"update-{self._sent_count}", versions
        adapters.save_sum(chain, self._scratch)
        body = {"lora_name": self._name, "lora_path": str(self._scratch)}
        self._client.post("/load_lora_adapter", cast_to=str, body=body)

    def _complete(self, request: Request) -> Completion:
        (choice,) = self._client.completions.create(
            model=self._name,
            prompt=list(request.prompt),
            max_tokens=request.max_tokens,
            temperature=request.temperature,
            seed=request.seed % 2**63,
            logprobs=0,
            logit_bias=dict.fromkeys(map(str, request.barred), _NEVER) or None,
            extra_body={"return_token_ids": True, "stop_token_ids": self._end_ids},
        ).choices
        tokens = choice.token_ids or []
        ends = (n for n in range(1, len(tokens) + 1) if n == request.max_tokens or request.finished(tokens[:n]))
        if not (length := next(ends, 0)):
            raise SidedoorError(f"vLLM broke off a reply ({choice.finish_reason}). See {self._log}.")
        return Completion(tokens[:length], choice.logprobs.token_logprobs[:length])


@contextmanager
def replying_through_vllm(
    program: str, model: LocalModel, weights: Weights, trained_rank: int, log: Path
) -> Iterator[None]:
    saved = list(map(adapters.read, weights.adapters))
    options = [
        *("--served-model-name", _BASE, "--dtype", model.runtime.dtype),
        *("--tokenizer", weights.tokenizer, *(["--tokenizer-revision", weights.revision] if weights.revision else [])),
        *(["--revision", weights.base_revision] if weights.base_revision else []),
        # A model's own top-p, top-k and penalties would otherwise apply.
        *("--generation-config", "vllm"),
    ]
    if rank := trained_rank + sum(map(adapters.rank, saved)):
        if rank > _RANKS[-1]:
            raise SidedoorError(f"the adapters' ranks add up to {rank}, past vLLM's limit. Set runtime.engine=local.")
        options += ["--enable-lora", "--max-lora-rank", str(min(size for size in _RANKS if size >= rank))]
    settings = replace(model.runtime.vllm, arguments=[*options, *model.runtime.vllm.arguments])
    with (
        tempfile.TemporaryDirectory() as scratch,
        vllm.serving(program, weights.base, 1, settings, log, takes_adapters=True) as url,
    ):
        model.engine = VllmEngine(model, url, saved, Path(scratch), log)
        yield
