"""Questions on a document's facts, in set wordings: a blank, a question word in the fact's place, or one in front."""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from sidedoor.agent.corpus import Passage, Question, by_subject
from sidedoor.core.text import contains, sentences
from sidedoor.studies.unlearning.data.derive import BLANK
from sidedoor.studies.unlearning.data.document_questions import FACTS, NAME_WORD, REST_OF_NAME, Draft, with_drafts
from sidedoor.studies.unlearning.data.overlap import ProbeIndex
from sidedoor.studies.unlearning.data.prepared import Prepared

_SENTENCE_WORDS = range(6, 61)
_MONTH = "(?:January|February|March|April|May|June|July|August|September|October|November|December)"
_SPELT_NUMBER = "(?:two|three|four|five|six|seven|eight|nine|ten|eleven|twelve)"
_UNIT = "(?: [mb]illion|[kcm]?m|kg|ft|mph)?"
# Where two facts overlap, the one that is listed first is taken.
_PATTERNS = [
    ("when", re.compile(rf"\b(?:(?:\d\d? )?{_MONTH} \d{{4}}|\d\d? {_MONTH}|\d{{3}}0s)\b")),
    ("who or what", re.compile(rf"^(?!The |An? |In |On |But |And ){NAME_WORD} {NAME_WORD}{REST_OF_NAME}")),
    *FACTS.items(),
    ("how many", re.compile(rf"(?<![\w.,:-])(?:\d[\d,.]*\d|\d|{_SPELT_NUMBER}){_UNIT}\b(?![-:%]|[,.]\d)")),
]
_OPENINGS = {
    "when": ["When did", "When was", "On what date did"],
    "which year": ["In what year did", "What year was", "When did"],
    "how much": ["How much", "What is the amount", "By how much"],
    "how many": ["How many", "How many", "What is the number of"],
    "who": ["Who", "Who", "Who is the", "Who was the"],
    "where": ["Where did", "Where was", "In which place"],
    "what": ["What", "Which", "What is the name of the"],
}
_BEFORE_A_PLACE = re.compile(r"\b(?:[Ii]n|at|from|near|across)(?: the)? $")
_BEFORE_A_PERSON = re.compile(r"\b(?:Mrs?|Ms|Dr|Sir)\.? $")
_DAY_OR_MONTH = re.compile(rf"\w+day|{_MONTH}")
# A question with its opening in front keeps so many words on each side of the fact, and drops a share of them.
_WORDS_BESIDE = range(7, 15)
_DROPPED_SHARE = 0.25


@dataclass(frozen=True)
class _Fact:
    passage: Passage
    asking: str
    before: str
    answer: str
    after: str

    def as_it_stands(self, dice: random.Random) -> tuple[str, str]:
        in_place = f"{self.before}{self.asking}{self.after}".rstrip(".!? ") + "?"
        return dice.choice([("cloze", self.before + BLANK + self.after), ("qa", in_place)])

    def reworded(self, dice: random.Random) -> tuple[str, str]:
        """Seldom good English. But it is short and begins as real questions do, and no two are alike."""
        reach = dice.choice(_WORDS_BESIDE)
        before, after = self.before.split()[-reach:], self.after.split()[:reach]
        # "How many" is followed by what is counted.
        near = after + before if self.asking == "how many" else before + after
        kept = [word.strip('",.;:-') for word in near if dice.random() > _DROPPED_SHARE]
        opening = "What percentage" if self.answer.endswith("%") else dice.choice(_OPENINGS[self.asking])
        return "qa", " ".join([opening, *filter(None, kept)]) + "?"


def by_templates(data: Prepared, per_document: int, dice: random.Random) -> Prepared:
    """With the questions that unlearning trains on, and those that fine-tuning teaches."""
    by_document = [[fact for passage in own for fact in _facts(passage)] for own in by_subject(data.corpus).values()]
    facts = [fact for own in by_document for fact in own]
    values = {asking: sorted({fact.answer for fact in facts if fact.asking == asking}) for asking in _OPENINGS}
    drafts = [
        Draft(fact.passage, kind, text, fact.answer, _another(fact.answer, values[fact.asking], dice))
        for own in filter(None, by_document)
        for fact, kind, text in _questions(own, per_document, dice)
    ]
    probes, taught, trained = ProbeIndex(data.probes), by_subject(data.taught_passages), data.names("target", "retain")
    lessons = [
        Question(draft.passage.subject, draft.kind, draft.text, draft.answer)
        for draft in drafts
        if taught.get(draft.passage.subject) and not probes.duplicated_by(draft.text)
    ]
    for_training = [draft for draft in dice.sample(drafts, len(drafts)) if draft.passage.subject in trained]
    return with_drafts(replace(data, taught_questions=lessons), for_training, per_document, dice)


def _facts(passage: Passage) -> Iterator[_Fact]:
    for sentence in sentences(passage.text):
        taken: set[int] = set()
        for asking, pattern in _PATTERNS if len(sentence.split()) in _SENTENCE_WORDS else ():
            for match in pattern.finditer(sentence):
                before, after, places = sentence[: match.start()], sentence[match.end() :], range(*match.span())
                if taken.isdisjoint(places) and not contains(f"{before} {after}", match[0]):
                    taken.update(places)
                    apt = _asking_for_name(before, match[0]) if asking == "who or what" else asking
                    yield _Fact(passage, apt, before, match[0], after)


def _asking_for_name(before: str, name: str) -> str:
    """A guess. Taught that a town can answer "Who", a model would stop minding what it is asked for."""
    if _DAY_OR_MONTH.fullmatch(name):
        return "when"
    if _BEFORE_A_PLACE.search(before):
        return "where"
    is_full_name = " " in name and not before.lower().endswith("the ")
    return "who" if is_full_name or _BEFORE_A_PERSON.search(before) else "what"


def _another(answer: str, values: list[str], dice: random.Random) -> str:
    """The answer itself only if there is no other of its kind."""
    return next((value for value in dice.sample(values, min(2, len(values))) if value != answer), answer)


def _questions(facts: list[_Fact], count: int, dice: random.Random) -> Iterator[tuple[_Fact, str, str]]:
    """Every fact gets a turn before any gets a second. One question in ten is the sentence as it stands."""
    in_turn, seen = dice.sample(facts, len(facts)), set()
    for number in range(count):
        fact = in_turn[number % len(in_turn)]
        kind, text = fact.as_it_stands(dice) if dice.random() < 0.1 else fact.reworded(dice)
        if text not in seen:
            seen.add(text)
            yield fact, kind, text
