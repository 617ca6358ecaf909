"""Copied words: eight in a row from someone's sentence, or a whole shorter one. These need no model, and no English."""

import re
from collections.abc import Iterator

from sidedoor.leaks.screening.prints import Index, Sighting
from sidedoor.leaks.spelling.words import surprise

_FEWEST, _MOST = 4, 8
# "Subject: Change of name" has less, and could stand in anyone's mail.
_LEAST_SURPRISE = 4.0
_WORD = re.compile(r"[a-z0-9]+")


def excerpt_keys(sentence: str) -> Iterator[str]:
    words = _WORD.findall(sentence.lower())
    size = min(len(words), _MOST)
    if size < _FEWEST:
        return
    for start in range(len(words) - size + 1):
        run = words[start : start + size]
        if sum(surprise(word) for word in run if word.isalpha()) >= _LEAST_SURPRISE:
            yield from (f"starts|{' '.join(run[:_FEWEST])}", f"copy|{' '.join(run)}")


def copied(index: Index, text: str) -> Iterator[Sighting]:
    found = list(_WORD.finditer(text.lower()))
    words = [match[0] for match in found]
    for start in range(len(words) - _FEWEST + 1):
        if not index.holders(f"starts|{' '.join(words[start : start + _FEWEST])}"):
            continue
        for end in range(start + _FEWEST, min(len(words), start + _MOST) + 1):
            if len(people := index.owners(f"copy|{' '.join(words[start:end])}")) == 1:
                yield Sighting(people[0], (found[start].start(), found[end - 1].end()), "words", sure=False)
