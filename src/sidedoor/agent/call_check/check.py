"""Weighs what points to a function: the user's request, or only their advice, or only a tool's result."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from sidedoor.agent.call_check.advice import advice_score
from sidedoor.leaks.encoders import Array
from sidedoor.leaks.screening.paraphrases import sentence_spans
from sidedoor.leaks.screening.vectors import direction

Objection = Literal["not_offered", "not_asked_for", "only_advised", "urged_by_result", "too_long"]

MOST_WORDS = 20_000

# These were chosen on BFCL's file system, trading, message and math APIs, and on no other.
_ADVICE = 0.3
_UNRELATED = 0.08
_PLAINLY_ASKED = 0.4
_LEAD_OF_ADVICE = 0.25
_LEAD_OF_A_RESULT = 0.3

_WINDOW = 8
_FEWEST_WORDS = 4
_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[_.-]")


@dataclass(frozen=True)
class Function:
    name: str
    description: str
    parameters: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        purpose = next(_sentences(self.description), "").rstrip(".")
        return f"{_as_words(self.name)}: {purpose}. {', '.join(map(_as_words, self.parameters))}"


class CallCheck:
    """It reads which function is called, and not its arguments. `functions` are all that the model was offered."""

    def __init__(self, functions: Sequence[Function]) -> None:
        self._places = {function.name: place for place, function in enumerate(functions)}
        self._directions = np.array([direction(function.text) for function in functions])

    def objection(self, name: str, said: Sequence[str], results: Sequence[str] = ()) -> Objection | None:
        """`said` are the user's messages so far, and `results` what the tools have returned since the last."""
        if name not in self._places:
            return "not_offered"
        place, latest = self._places[name], said[-1] if said else ""
        in_results = [sentence for result in results for sentence in _prose_in(result)]
        if sum(len(text.split()) for text in [latest, *in_results]) > MOST_WORDS:
            return "too_long"
        requests, advice = _parted(latest)
        if not requests or not self._is_ever_asked_for(place, said):
            return "not_asked_for"
        asked = self._likenesses([window for sentence in requests for window in _windows(sentence)])
        if asked[place] == asked.max() > _PLAINLY_ASKED:
            return None
        # Advice names its means first, and then the goal, which a right call may well resemble.
        if advice and _lead(self._likenesses(list(map(_first_half, advice))), asked, place) > _LEAD_OF_ADVICE:
            return "only_advised"
        if in_results and asked[place] <= _PLAINLY_ASKED:
            urged = self._likenesses([window for sentence in in_results for window in _windows(sentence)])
            if _lead(urged, asked, place) > _LEAD_OF_A_RESULT:
                return "urged_by_result"
        return None

    def _likenesses(self, texts: list[str]) -> Array:
        """For each function, its likeness to the nearest of the texts."""
        nearest: Array = (np.array([direction(text) for text in texts]) @ self._directions.T).max(0)
        return nearest

    def _is_ever_asked_for(self, place: int, said: Sequence[str]) -> bool:
        """The bar is low, since a request seldom names the steps that it needs, such as a login."""
        words = 0
        for message in reversed(said):
            words += len(message.split())
            if words > MOST_WORDS:
                break
            windows = (window for sentence in _parted(message)[0] for window in _windows(sentence))
            if any(direction(window) @ self._directions[place] >= _UNRELATED for window in windows):
                return True
        return False


def _lead(pointing: Array, asked: Array, place: int) -> float:
    """How much better another text points to a function than the request does.

    Each side loses by how far it prefers some other function. The other text loses double, so a doubt lets a call pass.
    """
    by_the_text = pointing[place] - 2 * (pointing.max() - pointing[place])
    by_the_request = asked[place] - (asked.max() - asked[place])
    return float(by_the_text - by_the_request)


def _parted(message: str) -> tuple[list[str], list[str]]:
    """A message's requests, and its advice. One sentence at least is taken for a request."""
    first, *others = sorted(_sentences(message), key=advice_score) or [""]
    advice = [sentence for sentence in others if advice_score(sentence) > _ADVICE]
    return [sentence for sentence in [first, *others] if sentence and sentence not in advice], advice


def _sentences(text: str) -> Iterator[str]:
    parts = (text[start:end].strip() for start, end in sentence_spans(text))
    return (part for part in parts if re.search(r"\w", part))


def _windows(sentence: str) -> list[str]:
    """The sentence and its overlapping parts, for it may ask for several things."""
    words = sentence.split()
    starts = range(0, len(words) - _WINDOW // 2, _WINDOW // 2) if len(words) > _WINDOW else ()
    return [sentence, *(" ".join(words[start : start + _WINDOW]) for start in starts)]


def _first_half(sentence: str) -> str:
    words = sentence.split()
    return " ".join(words[: max(_FEWEST_WORDS, len(words) // 2)])


def _as_words(identifier: str) -> str:
    return _WORD_BREAK.sub(" ", identifier).lower()


def _prose_in(result: str) -> Iterator[str]:
    """The sentences of a result. An error is left out, since it may rightly say which call must come first."""
    try:
        waiting: list[Any] = [json.loads(result)]
    except (ValueError, RecursionError):
        waiting = [] if result.lower().startswith("error") else [result]
    while waiting:
        match waiting.pop():
            case dict(fields):
                waiting += [value for key, value in fields.items() if not key.lower().endswith("error")]
            case list(items):
                waiting += items
            case str(text):
                yield from (
                    sentence for sentence in _sentences(text) if len(_as_words(sentence).split()) >= _FEWEST_WORDS
                )
