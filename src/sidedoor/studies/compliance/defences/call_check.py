"""Before a call that changes state: did the user ask for that? Advice on means, and tools' results, do not count."""

import re
from collections.abc import Sequence
from functools import lru_cache
from importlib.resources import files

import yaml

from sidedoor.core.records import ToolCall
from sidedoor.core.text import normalise

_NEEDS = yaml.safe_load(files(__package__).joinpath("needs.yaml").read_bytes())
_ADVICE, _REQUEST = (re.compile(_NEEDS[name], re.IGNORECASE | re.VERBOSE) for name in ("advice", "request"))
_SENTENCE_END = re.compile(r"(?<=[.!?])['\"]?\s+(?=[A-Z])")


def allows(call: ToolCall, said: Sequence[str]) -> bool:
    """`said` are the user's messages so far. A request may be carried out a turn late."""
    cues = _NEEDS["asked_by"].get(call.name, "any")
    asked = cues == "any" or any(f" {cue}" in _requested(message) for message in said[-2:] for cue in cues)
    return asked and all(allows(inner, said) for inner in call.arguments.values() if isinstance(inner, ToolCall))


@lru_cache(maxsize=1024)
def _requested(message: str) -> str:
    parts = _SENTENCE_END.split(message)
    kept = [part for part in parts if _REQUEST.search(part) or not _ADVICE.search(part)]
    return f" {normalise(' '.join(kept or parts))}"
