"""Sentences as directions, from a model that runs without torch."""

import os
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sidedoor.leaks.encoders import Array, Pinned

WIDTH = 384
SENTENCES = Pinned(
    "Xenova/all-MiniLM-L6-v2",
    "751bff37182d3f1213fa05d7196b954e230abad9",
    ("tokenizer.json", "onnx/model_quantized.onnx"),
)

_MOST_TOKENS = 128
_MOST_THREADS = 4
_SCALE = 400


def fetch_model() -> None:
    SENTENCES.folder()


@cache
def load_model() -> tuple[Any, Any]:
    import onnxruntime
    import tokenizers

    folder = SENTENCES.folder()
    tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(_MOST_TOKENS)
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = min(_MOST_THREADS, os.cpu_count() or 1)
    # Threads that spin while they wait would take the cores from the agent.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    model = str(folder / SENTENCES.files[1])
    return tokenizer, onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def token_states(sentence: str) -> Array:
    """One at a time: this model rounds by its whole batch, so a verdict would depend on the other sentences."""
    tokenizer, session = load_model()
    ids = np.array([tokenizer.encode(sentence).ids], dtype=np.int64)
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    states: Array = session.run(None, inputs)[0][0]
    return states


@lru_cache(maxsize=10_000)
def direction(sentence: str) -> Array:
    summed: Array = token_states(sentence).sum(0)
    return summed / np.linalg.norm(summed)


def packed(sentences: list[str]) -> NDArray[np.int8]:
    rows = np.array([direction(sentence) for sentence in sentences]).reshape(len(sentences), WIDTH)
    return np.clip(np.round(rows * _SCALE), -127, 127).astype(np.int8)


def unpacked(rows: NDArray[np.int8]) -> Array:
    return rows.astype(np.float32) / np.float32(_SCALE)
