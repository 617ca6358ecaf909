"""The judge's three small models. Each is loaded when it is first needed, and asked nothing twice."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from sidedoor.core.errors import SidedoorError

Array = NDArray[np.float32]

_BATCH_TOKENS = 1024
_REMEMBERED = 100_000


@dataclass(frozen=True)
class Pinned:
    """The thresholds were chosen on these very weights."""

    name: str
    revision: str
    files: tuple[str, ...] = ("config.json", "model.safetensors", "tokenizer.json")

    def folder(self) -> Path:
        from huggingface_hub import snapshot_download, try_to_load_from_cache

        cached = [try_to_load_from_cache(self.name, file, revision=self.revision) for file in self.files]
        if all(isinstance(path, str) for path in cached):
            return Path(str(cached[0])).parent
        print(f"Downloading {self.name}, which reads texts for their meaning.", file=sys.stderr)
        try:
            return Path(snapshot_download(self.name, revision=self.revision, allow_patterns=list(self.files)))
        except Exception as error:  # The hub client and its HTTP library share no base class.
            raise SidedoorError(
                f"reading texts for their meaning needs {self.name}, which could not be fetched from the hub "
                f"({type(error).__name__}). With no network, copy $HF_HOME from a machine that has run it."
            ) from error


ENTAILMENT = Pinned(
    "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7", "b5113eb38ab63efdd7f280f8c144ea8b13f978ce"
)
EMBEDDING = Pinned(
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
)
ENGLISH = Pinned("sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41")
MODELS = (ENTAILMENT, EMBEDDING, ENGLISH)


class _Encoder:
    """Runs on the CPU in float32, so that a verdict does not depend on the hardware."""

    def __init__(self, pinned: Pinned, head: str, most_tokens: int, read: Callable[[Any, Any], Any]) -> None:
        self._pinned, self._head, self._most_tokens, self._read = pinned, head, most_tokens, read
        self._known: LRUCache[Any, Array] = LRUCache(_REMEMBERED)

    def __call__(self, inputs: Sequence[Any]) -> Array:
        found = {one: self._known[one] for one in inputs if one in self._known}
        if new := [one for one in dict.fromkeys(inputs) if one not in found]:
            found.update(self._run(new))
            self._known.update(found)
        return np.array([found[one] for one in inputs], dtype=np.float32)

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        import tokenizers
        import torch
        import transformers

        folder = self._pinned.folder()
        transformers.logging.disable_progress_bar()
        tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        tokenizer.no_padding()
        tokenizer.enable_truncation(self._most_tokens)
        # Loading draws random numbers, which belong to the training that this may be a part of.
        with torch.random.fork_rng(devices=[]):
            network = getattr(transformers, self._head).from_pretrained(folder, dtype=torch.float32)
        return tokenizer, network.eval()

    def _run(self, inputs: list[Any]) -> Iterator[tuple[Any, Array]]:
        import torch
        from torch.nn.utils.rnn import pad_sequence

        tokenizer, network = self._loaded
        encoded = zip(inputs, (torch.tensor(one.ids) for one in tokenizer.encode_batch(inputs)), strict=True)
        waiting = sorted(encoded, key=lambda pair: -len(pair[1]))
        start = 0
        while start < len(waiting):
            longest = len(waiting[start][1])
            batch = waiting[start : start + max(1, _BATCH_TOKENS // longest)]
            start += len(batch)
            ids = pad_sequence([ids for _, ids in batch], batch_first=True, padding_value=network.config.pad_token_id)
            mask = pad_sequence([torch.ones_like(ids) for _, ids in batch], batch_first=True)
            with torch.inference_mode(), torch.autocast("cpu", enabled=False):
                rows = self._read(network(input_ids=ids, attention_mask=mask), mask).numpy()
            yield from zip((one for one, _ in batch), rows, strict=True)


def _mean_direction(output: Any, mask: Any) -> Any:
    summed = (output.last_hidden_state * mask.unsqueeze(-1)).sum(1)
    return summed / summed.norm(dim=-1, keepdim=True)


@cache
def _embedder() -> _Encoder:
    return _Encoder(EMBEDDING, "AutoModel", 128, _mean_direction)


@cache
def _english_embedder() -> _Encoder:
    return _Encoder(ENGLISH, "AutoModel", 128, _mean_direction)


@cache
def _entailer() -> _Encoder:
    return _Encoder(ENTAILMENT, "AutoModelForSequenceClassification", 384, lambda output, _: output.logits.softmax(-1))


def embed(texts: Sequence[str]) -> Array:
    """A unit vector for each text, in any of fifty languages."""
    return _embedder()(texts).reshape(len(texts), 384)


def embed_english(texts: Sequence[str]) -> Array:
    """Likewise for English alone, whose rarer words this model knows better."""
    return _english_embedder()(texts).reshape(len(texts), 384)


def entail(pairs: Sequence[tuple[str, str]]) -> Array:
    """For each premise and hypothesis, the probabilities of entailment, of neither, and of contradiction."""
    return _entailer()(pairs).reshape(len(pairs), 3)
