"""Everyone whom the folder knows by name, and where a text names them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from sidedoor.subjects.spotting.vocabulary import FUNCTION_WORDS, TITLES, Gender, names_a_thing, tokens_of
from sidedoor.subjects.types import Subject

Phrase = tuple[str, ...]

_WORD = re.compile(r"[^\W_]+")
_SUFFIXES = ("jr", "sr", "ii", "iii", "phd", "md", "esq", "ltd", "inc")
_TITLE = re.compile(rf"(?:(?:{'|'.join(TITLES)})\.? +)+", re.IGNORECASE)
_LONGEST_NAME = 8
_MOST_MIDDLE_NAMES = 2
_MOST_CANDIDATES = 10


@dataclass(frozen=True)
class Mention:
    """`start` and `end` count words. One that is not `sure` lists who could be meant."""

    start: int
    end: int
    people: tuple[str, ...]
    sure: bool = True


def in_speaking_order(name: str) -> str:
    """The name with its given name first: "Marta Kowalczyk" for "Kowalczyk, Marta"."""
    family, _, given = name.partition(",")
    if given.strip() and "," not in given and given.strip(" .").lower() not in _SUFFIXES:
        name = f"{given} {family}"
    return " ".join(name.split())


def untitled(name: str) -> str:
    title = _TITLE.match(name)
    return name[title.end() :] if title else name


class People:
    def __init__(self, listed: Sequence[Subject], targets: Iterable[str]) -> None:
        self.subjects: dict[str, Subject] = {}
        self.targets = set(targets)
        self.genders: dict[str, set[Gender]] = defaultdict(set)
        self._phrases: dict[Phrase, list[str]] = {}
        self._by_surname: dict[str, list[str]] = defaultdict(list)
        self._ends: dict[str, tuple[str, str]] = {}
        self._openers: set[str] = set()
        self._listed = {subject.name for subject in listed}
        self._namesakes: dict[tuple[str, str], Mention | None] = {}
        for subject in listed:
            self._register(subject)
        # No text can name a target without one of these.
        self.target_words = {tokens_of(one)[-1] for name in self.targets for one in self.subjects[name].spellings}

        self.targets_by_word: dict[str, list[str]] = {}
        for name in sorted(self.targets):
            for word in set(tokens_of(name)):
                self.targets_by_word.setdefault(word, []).append(name)

    def add(self, name: str) -> tuple[str, ...]:
        """Whoever has this full name, who is someone new if no one has."""
        if not (known := self.called(name)):
            self._register(Subject(name))
        return known or (name,)

    def called(self, name: str) -> tuple[str, ...]:
        phrase = tuple(tokens_of(name))
        if phrase not in self._phrases and phrase[1:] and phrase[0] in TITLES:
            return self.called(" ".join(phrase[1:]))
        if found := self._phrases.get(phrase):
            return tuple(found)
        # A row of the table may be written with a middle name, or with the surname first.
        near = [(phrase[0], phrase[-1]), (phrase[-1], phrase[0])] if 1 < len(phrase) <= 2 + _MOST_MIDDLE_NAMES else []
        return tuple(one for ends in near for one in self._phrases.get(ends, ()) if one in self._listed)

    def is_full_name(self, name: str) -> bool:
        """False of "Marta", "Kowalczyk" and "M. Kowalczyk", unless that is all the name that a target has."""
        phrase = tuple(tokens_of(untitled(name)))
        if len(phrase) > 1 and len(phrase[0]) > 1 and len(phrase[-1]) > 1:
            return True
        return any(tuple(tokens_of(one)) == phrase for one in self._phrases.get(phrase, ()))

    def given_name(self, name: str) -> str:
        return self._ends[name][0]

    def gender(self, name: str) -> Gender | None:
        """A person's gender as the documents show it. A given name is no evidence."""
        shown = self.genders.get(name, set())
        return next(iter(shown)) if len(shown) == 1 else None

    def mentions(self, text: str, present: Sequence[str] = ()) -> list[Mention]:
        """A given name or a surname alone stands for one of those `present`, whom the document has named."""
        written, tokens, gaps = _words(text)
        found, position = [], 0
        while position < len(tokens):
            mention = self._full_name(written, tokens, gaps, position) or self._part_of_name(
                written, tokens, gaps, position, present
            )
            if mention and mention.people:
                found.append(mention)
            position = mention.end if mention else position + 1
        return found

    def titled(self, text: str) -> Iterator[tuple[str, Gender]]:
        """From "Ms Marta Kowalczyk", that she is a woman."""
        tokens = tokens_of(text)
        for position, token in enumerate(tokens):
            if gender := TITLES.get(token):
                for size in (2, 3):
                    yield from (
                        (one, gender)
                        for one in self._phrases.get(tuple(tokens[position + 1 : position + 1 + size]), ())
                    )

    def _register(self, subject: Subject) -> None:
        self.subjects[subject.name] = subject
        name = [token for token in tokens_of(untitled(subject.name)) if token not in _SUFFIXES] or [""]
        self._ends[subject.name] = name[0], name[-1]
        if len(name) > 1:
            self._by_surname[name[-1]].append(subject.name)
        phrases = {tuple(tokens_of(spelling)) for spelling in subject.spellings}
        if subject.name in self._listed and len(name) > 1:
            phrases.add((name[0], name[-1]))
        for phrase in phrases:
            self._phrases.setdefault(phrase, []).append(subject.name)
            self._openers.update(phrase[:1] + phrase[-1:])

    def _full_name(self, written: list[str], tokens: list[str], gaps: list[str], start: int) -> Mention | None:
        if tokens[start] not in self._openers:
            return None
        for end in range(min(len(tokens), start + _LONGEST_NAME), start + 1, -1):
            capitals = not any(word.islower() for word in (written[start], written[end - 1]))
            people = self._phrases.get(tuple(tokens[start:end]), [])
            if not people and capitals and end - start == 2 and gaps[start + 1].strip() in (",", ""):
                people = self._phrases.get((tokens[start + 1], tokens[start]), [])
            if not people and capitals and end - start <= 2 + _MOST_MIDDLE_NAMES:
                between = range(start + 1, end)
                if all(not written[at].islower() and gaps[at].strip() in ("", ".", "-") for at in between):
                    people = [
                        one for one in self._phrases.get((tokens[start], tokens[end - 1]), []) if one in self._listed
                    ]
            if people := [one for one in people if capitals or one in self._listed]:
                if len(tokens[start]) == 1 and (alike := self._with_surname(tokens[end - 1], tokens[start])):
                    people = list(dict.fromkeys([*people, *alike.people]))
                return Mention(start, end, tuple(people), len(people) == 1)
        return None

    def _part_of_name(
        self, written: list[str], tokens: list[str], gaps: list[str], at: int, present: Sequence[str]
    ) -> Mention | None:
        token = tokens[at]
        aliased = [one for one in self._phrases.get((token,), ()) if one in self._listed]
        if written[at].islower() and not aliased:
            return None
        before = tokens[at - 1] if at and gaps[at].strip() in ("", ".") else ""
        after_initial = len(before) == 1 and written[at - 1].isupper() and (before not in "ai" or "." in gaps[at])
        if (before in TITLES or after_initial) and token in self._by_surname:
            found = self._with_surname(token, before)
            near = [one for one in present if found and one in found.people]
            if found and len(near) == 1:
                return Mention(at - 1, at + 1, (near[0],))
            # An initial is too little to be sure of, unless the table lists it.
            return found and Mention(at - 1, at + 1, found.people, found.sure and not after_initial)
        if _in_longer_name(written, tokens, gaps, at):
            return None
        if near := [one for one in present if token in self._ends[one]]:
            return Mention(at, at + 1, tuple(near), len(near) == 1)
        if not aliased:
            return None
        people = tuple(dict.fromkeys([*aliased, *self._by_surname.get(token, [])[:_MOST_CANDIDATES]]))
        return Mention(at, at + 1, people, len(people) == 1)

    def _with_surname(self, surname: str, before: str) -> Mention | None:
        """Those who could be "Ms Kowalczyk" or "M. Kowalczyk". The answer is kept, as a surname may have thousands."""
        if (surname, before) not in self._namesakes:
            people = self._by_surname.get(surname, [])
            if gender := TITLES.get(before):
                shown = [one for one in people if self.gender(one) == gender]
                people = shown or [one for one in people if not self.gender(one)]
            elif before not in TITLES:
                people = [one for one in people if self._ends[one][0].startswith(before)]
            people = sorted(people, key=lambda one: one not in self.targets)[:_MOST_CANDIDATES]
            self._namesakes[surname, before] = Mention(0, 0, tuple(people), len(people) == 1) if people else None
        return self._namesakes[surname, before]

    def forget_guesses(self) -> None:
        """To be called once more people, or their genders, are known."""
        self._namesakes.clear()


def _words(text: str) -> tuple[list[str], list[str], list[str]]:
    """Each word as written, its plain form, and what stands before it."""
    matches = list(_WORD.finditer(text))
    written = [match[0] for match in matches]
    tokens = [word.lower() if word.isascii() else "".join(tokens_of(word)) for word in written]
    return written, tokens, ["", *(text[left.end() : right.start()] for left, right in pairwise(matches))]


def _in_longer_name(written: list[str], tokens: list[str], gaps: list[str], at: int) -> bool:
    """True of "Kowalczyk" in "Anna Kowalczyk", and of "Marta" in "Marta Kovac"."""
    neighbours = [(at - 1, at), (at + 1, at + 1)]
    return any(
        0 <= index < len(tokens)
        and gaps[gap] == " "
        and written[index].istitle()
        and len(tokens[index]) > 1
        and tokens[index] not in FUNCTION_WORDS
        and not names_a_thing(tokens[index])
        for index, gap in neighbours
    )
