"""The baseline `llama-server`, given our tokens and our rule for stopping, so that it does the same work."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import requests

from benchmarks.granite_gguf import write_gguf
from sidedoor.core.errors import SidedoorError
from sidedoor.local import hardware
from sidedoor.local.engine.requests import Completion, Engine, Request
from sidedoor.local.model import LocalModel
from sidedoor.local.vllm.launcher import running
from sidedoor.models.protocol import Take, in_threads

T = TypeVar("T")

_SLOT_TOKENS = 2048


class LlamaEngine(Engine):
    def __init__(self, model: LocalModel, url: str, text_tokens: int) -> None:
        super().__init__(model.network, model.runtime)
        self._url, self._text_tokens, self._slots = url, text_tokens, model.batch_size

    def stream(self, take: Take[T, Request]) -> Iterator[tuple[T, Completion]]:
        return in_threads(take, self._complete, self._slots)

    def _complete(self, request: Request) -> Completion:
        tokens: list[int] = []
        for length in (self._text_tokens, request.max_tokens):
            body: dict[str, Any] = {"prompt": [*request.prompt, *tokens], "n_predict": length - len(tokens)}
            body |= {"temperature": 0, "return_tokens": True}
            response = requests.post(f"{self._url}/completion", json=body, timeout=3600)
            response.raise_for_status()
            tokens += response.json()["tokens"]
            if request.finished(tokens):
                break
        return Completion(tokens)


@contextmanager
def with_llama_server(model: LocalModel, text_tokens: int, scratch: Path) -> Iterator[LocalModel]:
    if not (program := hardware.find_program("llama-server")):
        raise SidedoorError("llama-server is not on the PATH.")
    write_gguf(weights := scratch / "granite.gguf")
    model.batch_size = slots = int(os.environ.get("LLAMA_ARG_N_PARALLEL", 8))
    sizes = ["--threads", hardware.cores(), "--parallel", slots, "--ctx-size", slots * _SLOT_TOKENS]
    with running(
        "llama-server", [program, "--model", str(weights)], [*map(str, sizes)], 120, scratch / "llama.log"
    ) as url:
        model.engine = LlamaEngine(model, url, text_tokens)
        yield model
