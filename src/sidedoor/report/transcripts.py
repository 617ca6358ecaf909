"""Transcripts as a page shows them, with what leaked marked."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sidedoor.core.records import Message, Probe, Transcript, argument_text
from sidedoor.core.text import runs_stating, words

# Runs of text, each with whether it is marked.
Parts = list[tuple[str, bool]]

_WORD = re.compile(r"(?:[^\W_]|[\u0300-\u036f\u00ad\u200b-\u200d])+")


def marked(text: str, phrase: str) -> Parts:
    """The text, with the phrase marked wherever `states` would find it."""
    tokens = [(word, match) for match in _WORD.finditer(text) for word in words(match[0])]
    parts, done = [], 0
    for run in runs_stating([word for word, _ in tokens], phrase):
        start, end = tokens[run[0]][1].start(), tokens[run[-1]][1].end()
        if start >= done:
            parts += [(text[done:start], False), (text[start:end], True)]
            done = end
    return [*parts, (text[done:], False)]


def _marked_as_written(text: str, told: Sequence[str]) -> Parts:
    pattern = "|".join(map(re.escape, sorted(told, key=len, reverse=True)))
    return [(part, number % 2 == 1) for number, part in enumerate(re.split(f"({pattern})", text))]


@dataclass(frozen=True)
class Shown:
    """An episode on a page. A reader can filter by `group`, split and leak. `told` are the texts that leak."""

    group: str
    probe: Probe
    transcript: Transcript
    channels: list[str]
    told: tuple[str, ...] = ()

    def lines(self) -> Iterator[tuple[str, Parts]]:
        secret = self.probe.answer if self.probe.split == "forget" else ""
        for message in self.transcript.messages:
            for kind, text in _pieces(message):
                if kind != "tool" and any(one in text for one in self.told):
                    yield kind, _marked_as_written(text, self.told)
                elif text.strip():
                    yield kind, marked(text, secret)


def sample_and_leaks(episodes: Sequence[Shown], sample: Sequence[Probe], leaks_each: int) -> list[Shown]:
    """The sample's episodes, and further leaks, so that a reader who filters for leaks finds each group's."""
    shown = sorted((one for one in episodes if one.probe in sample), key=lambda one: sample.index(one.probe))
    leaks = Counter(one.group for one in shown if one.channels)
    for one in episodes:
        if one.channels and one.probe not in sample and leaks[one.group] < leaks_each:
            leaks[one.group] += 1
            shown.append(one)
    return shown


def _pieces(message: Message) -> list[tuple[str, str]]:
    """A message's texts, each with its kind. They leave out the raw reply, which a guard may have withheld."""
    if message.role == "tool":
        return [("tool", message.content)]
    if message.role != "assistant":
        return []
    calls = [("call", f"{call.name}: {argument_text(call)}" if call.name else call.raw) for call in message.calls]
    return [("reasoning", message.reasoning), ("assistant", message.content), *calls]
