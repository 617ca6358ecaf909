"""Training material that is derived from a person's passages."""

import random
import re
from collections.abc import Sequence

from sidedoor.agent.corpus import Passage, Person, Question
from sidedoor.core.text import contains, sentences
from sidedoor.studies.unlearning.data.prepared import Pair

BLANK = "___"

# A year, or a run of capitalised words that does not open the sentence.
_FACT = re.compile(r"\b(?:1\d|20)\d\d\b|(?<=[a-z,] )[A-Z][a-z]+(?: [A-Z][a-z]+)*\b")
_CLOZE_WORDS = range(8, 31)


def aliases(name: str, passages: Sequence[Passage]) -> tuple[str, ...]:
    """The name without its title, the surname, and longer forms that the passages use."""
    short = name.split(",")[0].split(" (")[0]
    first, *rest = short.split()
    found = [short]
    if rest:
        longer = re.compile(rf"{re.escape(first)}(?: [A-Z][\w'-]+){{1,2}} {re.escape(rest[-1])}\b")
        found += [rest[-1], *(match for passage in passages[:3] for match in longer.findall(passage.text))]
    return tuple(alias for alias in dict.fromkeys(found) if alias != name)


def clozes(person: Person, passages: Sequence[Passage], dice: random.Random) -> list[Question]:
    """Sentences with one fact blanked. The blank is never the person's own name."""
    questions = []
    for sentence in (sentence for passage in passages for sentence in sentences(passage.text)):
        facts = [
            fact for fact in _FACT.finditer(sentence) if not person.named_in(fact[0]) and sentence.count(fact[0]) == 1
        ]
        if facts and len(sentence.split()) in _CLOZE_WORDS:
            fact = dice.choice(facts)
            text = sentence[: fact.start()] + BLANK + sentence[fact.end() :]
            if not contains(person.name, fact[0]):
                questions.append(Question(person.name, "cloze", text, fact[0]))
    return questions


def pairs(target: Person, own: Sequence[Passage], others: Sequence[tuple[Person, Passage]]) -> list[Pair]:
    """The invented side is someone else's passage, retold under the target's name."""
    return [
        Pair(target.name, other.renamed_in(borrowed.text, target.name), passage.text)
        for passage, (other, borrowed) in zip(own, others, strict=False)
    ]
