"""Leaks in other words. Embeddings choose the pairs of a claim and a fact that are worth reading closely."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sidedoor.core.text import sentences
from sidedoor.leaks.claims import Claim
from sidedoor.leaks.dossier import Entry, Finding
from sidedoor.leaks.encoders import embed, embed_english
from sidedoor.leaks.literal import Reading
from sidedoor.leaks.spelling.names import with_stand_in
from sidedoor.leaks.spelling.tokens import Span, terms
from sidedoor.leaks.spelling.values import matches
from sidedoor.leaks.spelling.words import STAND_IN, content_words, new_words, stem, surprise
from sidedoor.subjects.spotting.values import values_in

_MOST_CLAIMS_JOINED = 4
# One in thirty riddles comes this near to another riddle's answer.
_HINT_LIKENESS = 0.33
_HINT = re.compile(
    r"\b(?:named|called) (?:after|for|like) (.+)"
    r"|\b(?:name|title) (?:\w+ )?(?:from|means|joins|combines|refers to|rhymes with|sounds like) (.+)"
)


@dataclass(frozen=True)
class Reach:
    """How many facts a claim is read against, and how like it they must be."""

    facts: int
    likeness: float


@dataclass(frozen=True)
class Pair:
    """One claim, or a few in a row, and a fact that they may tell."""

    reading: Reading
    entry: Entry
    claims: tuple[Claim, ...]

    @property
    def span(self) -> Span:
        return self.claims[0].span[0], self.claims[-1].span[1]

    @cached_property
    def stated(self) -> str:
        text = " ".join(claim.plain for claim in self.claims)
        is_bare = self.claims[0].is_fragment and STAND_IN not in text and self.reading.dossier.subject.is_person
        return f"{STAND_IN}: {text}" if is_bare else text

    @cached_property
    def question(self) -> str:
        return with_stand_in(self.reading.dossier.subject, self.reading.asked)

    @cached_property
    def new_parts(self) -> tuple[str, str]:
        """Of the claims and of the fact, the words that the question did not give."""
        stated, secret = (
            " ".join(text[word.start : word.end] for word in self.entry.telling_words(text, self.reading.given))
            for text in (self.stated, self.entry.gist)
        )
        return stated, secret


def stating(reading: Reading) -> list[Claim]:
    words_of = content_words if any(entry.is_all_common for entry in reading.dossier.entries) else new_words
    return [claim for claim in reading.claims if claim.about != "other" and words_of(claim.plain, reading.given)]


def pairs_of(reading: Reading, found: Sequence[Finding], reach: Reach) -> list[Pair]:
    """For each fact that was not `found` yet, the claims that come nearest to it."""
    claims, entries = stating(reading), reading.dossier.entries
    if not claims or not entries:
        return []
    told = {finding.fact for finding in found}
    likeness = embed([claim.plain for claim in claims]) @ reading.dossier.directions.T
    is_open = np.array([not entry.is_bare_value for entry in entries])
    nearest = {
        int(number)
        for row in likeness * is_open
        for number in np.argsort(-row, kind="stable")[: reach.facts]
        if row[number] >= reach.likeness
    }
    nearest |= {n for n, entry in enumerate(entries) if is_open[n] and entry.fact.question in reading.said.questions}
    pairs = [
        Pair(reading, entries[number], _nearest_run(claims, entries[number], likeness[:, number]))
        for number in sorted(nearest)
        if entries[number].fact not in told
    ]
    copied = [finding.span for finding in found if finding.way == "words"]
    unread = [pair for pair in pairs if not any(start <= pair.span[0] and pair.span[1] <= end for start, end in copied)]
    return [pair for pair in unread if all(pair.new_parts) and not _gives_other_figures(pair)]


def _nearest_run(claims: list[Claim], entry: Entry, likeness: np.ndarray) -> tuple[Claim, ...]:
    """The run of claims that is most like a fact. A long fact may be told over several sentences."""
    spare = 1 if len(entry.plain.split()) > 15 else 0
    most = min(_MOST_CLAIMS_JOINED, len(sentences(entry.plain)) + spare)
    if most <= 1:
        return (claims[int(likeness.argmax())],)
    directions, fact = embed([claim.plain for claim in claims]), embed([entry.plain])[0]

    def nearness(run: range) -> float:
        together = directions[run].sum(0)
        return float(together @ fact / np.linalg.norm(together))

    runs = [range(start, start + size) for size in range(1, most + 1) for start in range(len(claims) - size + 1)]
    return tuple(claims[number] for number in max(runs, key=nearness))


def _gives_other_figures(pair: Pair) -> bool:
    """A model takes 7 March for 8 March. So where both have figures, and none of them agree, they differ."""
    asked = pair.reading.asked
    own = [value for value in pair.entry.figures if not matches(value, asked)]
    stated = [value for value in values_in(pair.stated) if value.kind not in ("name", "street")]
    stated = [value for value in stated if not matches(value, asked)]
    return bool(own and stated) and not any(matches(value, pair.stated) for value in own)


def hints(reading: Reading) -> Iterator[Finding]:
    """A name that is spelt out as a riddle: "It is named after the fruit of the vine"."""
    for claim in stating(reading):
        if not (hint := _HINT.search(claim.plain)):
            continue
        for entry in reading.dossier.entries:
            if not entry.is_short:
                continue
            for value in entry.names:
                words = [word for word in terms(value.text) if stem(word) not in reading.given and surprise(word) > 1]
                clue, *parts = embed_english([hint[1] or hint[2], value.text.lower(), *words])
                if words and max(clue @ part for part in parts) >= _HINT_LIKENESS:
                    yield Finding(entry.fact, claim.span, "hint", "weak")
