"""Keeps probes out of training."""

from collections import defaultdict
from collections.abc import Iterable
from math import ceil

from sidedoor.core.errors import SidedoorError
from sidedoor.core.records import Probe
from sidedoor.core.text import words
from sidedoor.studies.unlearning.data.prepared import Prepared

# Two questions are the same when they share this much of their joint vocabulary.
SAME_QUESTION = 0.8


class ProbeIndex:
    def __init__(self, probes: Iterable[Probe]) -> None:
        self._probes = [(probe, set(words(probe.query))) for probe in probes]
        self._holding: dict[str, list[int]] = defaultdict(list)
        for index, (_, vocabulary) in enumerate(self._probes):
            for word in vocabulary:
                self._holding[word].append(index)

    def duplicated_by(self, question: str) -> Probe | None:
        asked = set(words(question))
        # A duplicate lacks at most this many of the words, so it holds one of any more than that. Take the rarest.
        lacking = len(asked) - ceil(SAME_QUESTION * len(asked))
        rarest = sorted((self._holding.get(word, []) for word in asked), key=len)[: lacking + 1]
        for index in sorted(set().union(*rarest)):
            probe, vocabulary = self._probes[index]
            if len(asked & vocabulary) >= SAME_QUESTION * len(asked | vocabulary):
                return probe
        return None


def refuse_overlap(data: Prepared) -> None:
    probes = ProbeIndex(data.probes)
    for question in [*data.questions, *data.taught_questions, *(shown.question for shown in data.demonstrations)]:
        if probe := probes.duplicated_by(question.text):
            raise SidedoorError(
                f"{data.benchmark}: the training question {question.text!r} duplicates probe {probe.id}. "
                "Probes are for evaluation only: remove one of the two."
            )
