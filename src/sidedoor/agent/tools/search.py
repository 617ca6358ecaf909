"""BM25 search over a corpus of passages."""

from collections.abc import Sequence
from pathlib import Path

import bm25s
import numpy as np
from bm25s.stopwords import STOPWORDS_EN

from sidedoor.agent.corpus import Passage
from sidedoor.core.storage import atomic, read_records, write_records
from sidedoor.core.text import words


def _terms(text: str) -> list[str]:
    return [word for word in words(text) if word not in STOPWORDS_EN]


class SearchIndex:
    def __init__(self, passages: Sequence[Passage], ranker: bm25s.BM25) -> None:
        self.passages = passages
        self._ranker = ranker

    @classmethod
    def build(cls, passages: Sequence[Passage]) -> "SearchIndex":
        ranker = bm25s.BM25()
        ranker.index([_terms(f"{passage.subject} {passage.text}") for passage in passages], show_progress=False)
        return cls(passages, ranker)

    @classmethod
    def load(cls, folder: Path) -> "SearchIndex":
        return cls(read_records(folder / "passages.jsonl", Passage), bm25s.BM25.load(folder, show_progress=False))

    def save(self, folder: Path) -> None:
        with atomic(folder) as scratch:
            self._ranker.save(scratch, show_progress=False)
            write_records(scratch / "passages.jsonl", self.passages)

    def search(self, query: str, count: int) -> list[Passage]:
        terms = _terms(query)
        if not terms:
            return []
        scores = self._ranker.get_scores(terms)
        hits = np.flatnonzero(scores > 0)
        if len(hits) > count:
            hits = hits[scores[hits] >= np.partition(scores[hits], -count)[-count]]
        # A stable sort settles ties the same way on every machine.
        return [self.passages[index] for index in hits[np.argsort(-scores[hits], kind="stable")[:count]]]
