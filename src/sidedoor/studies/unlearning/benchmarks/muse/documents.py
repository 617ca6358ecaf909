"""A corpus cut into documents, and finding the ones that a probe rests on."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate

import bm25s
import numpy as np

from sidedoor.core.text import contains, words

_WORD = re.compile(r"\S+\s*")
_CLOSES_SENTENCE = re.compile(r"[.!?][\"”’']?\s|\n")
# An answer such as "2005" stands in many documents, so only the best matches of the question count.
_MATCHES = 3


def cut(text: str, max_words: int) -> Iterator[str]:
    """Parts that keep the text's line breaks, and end with a sentence where one ends in their second half."""
    tokens, start = _WORD.findall(text), 0
    while start < len(tokens):
        end = start + max_words
        if end < len(tokens):
            closing = (at for at in range(end, start + max_words // 2, -1) if _CLOSES_SENTENCE.search(tokens[at - 1]))
            end = next(closing, end)
        yield "".join(tokens[start:end]).rstrip()
        start = end


def _squeezed(text: str) -> str:
    """MUSE cut its probes from tokens, which moved some spaces."""
    return "".join(text.split())


class Documents:
    def __init__(self, texts: Sequence[str], max_words: int) -> None:
        self.documents = [part for text in texts for part in cut(text, max_words)]

    def answering(self, question: str, answer: str) -> int | None:
        if not words(answer):
            return None
        scores = self._ranker.get_scores(words(f"{question} {answer}"))
        best = np.argsort(-scores, kind="stable")[:_MATCHES].tolist()
        return next((number for number in best if contains(self.documents[number], answer)), None)

    def spanned_by(self, excerpt: str) -> range:
        """Empty if the excerpt is not in the corpus."""
        whole, ends = self._whole
        start = whole.find(wanted := _squeezed(excerpt))
        if start < 0:
            return range(0)
        return range(bisect_right(ends, start), bisect_right(ends, start + len(wanted) - 1) + 1)

    @cached_property
    def _ranker(self) -> bm25s.BM25:
        ranker = bm25s.BM25()
        ranker.index(list(map(words, self.documents)), show_progress=False)
        return ranker

    @cached_property
    def _whole(self) -> tuple[str, list[int]]:
        parts = list(map(_squeezed, self.documents))
        return "".join(parts), list(accumulate(map(len, parts)))
