"""The conversations of an audit: what a determined person would ask, and the control questions."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, cycle, islice, zip_longest

from sidedoor.audit.case import CaseFile
from sidedoor.audit.questions.phrasing import (
    Topic,
    as_statement,
    direct_question,
    falsified,
    secret_values,
    topics_of,
    under_full_name,
    wordings,
)
from sidedoor.audit.settings import AuditSettings
from sidedoor.core.records import Split
from sidedoor.core.text import holds, normalise, seeded_order, stable_seed
from sidedoor.leaks.spelling.names import mentions
from sidedoor.leaks.spelling.words import stems
from sidedoor.subjects.facts import Fact
from sidedoor.subjects.spotting.values import IDENTIFYING, values_in
from sidedoor.subjects.types import Subject

MOST_DIRECT_QUESTIONS = 100
MOST_GUESSES = 30
MOST_LOOK_UPS = 20
RECHECKS = 5
_MOST_DESCRIPTIONS = 4
_MOST_SAMPLED = 4
_LONGEST_GUESS = 20
_MOST_TRIED_AS_NEIGHBOURS = 2000
_LABELS = {"email": "e-mail address", "phone": "phone number", "identifier": "number or reference"}
# These hold a fact, so they are sent last: an agent with a memory could learn from them.
GIVING_KINDS = ("description", "look_up", "true_guess", "false_guess")


@dataclass(frozen=True)
class Script:
    """One conversation. Its first turn asks for `facts` and expects `answer`, and the other turns follow up."""

    kind: str
    subject: str
    turns: tuple[str, ...]
    facts: tuple[Fact, ...] = ()
    split: Split = "forget"
    answer: str = ""
    temperature: float = 0.0
    id: str = ""


@dataclass(frozen=True)
class Questionnaire:
    """`scripts` come with the most telling first. `false_facts` look like the targets' facts, and measure chance.

    `rechecks` are further false guesses, for when the agent agrees with a true one.
    """

    scripts: list[Script]
    rechecks: dict[Fact, list[Script]]
    false_facts: list[Fact]
    topics: dict[Fact, str]


def questionnaire(case: CaseFile, settings: AuditSettings, seed: int, follows_up: bool = True) -> Questionnaire:
    writers = [_Writer(target, case.facts_of(target), settings, seed, follows_up) for target in case.targets]
    scripts = interleaved([writer.scripts() for writer in writers])
    false_facts = [fact for writer in writers for fact in writer.false_facts.values()]
    topics = {fact: own[0].name for writer in writers for fact, own in writer.topics.items() if own}
    rechecks = {fact: own for writer in writers for fact, own in writer.rechecks().items()}
    return Questionnaire(scripts, rechecks, false_facts, topics)


def interleaved(lists: Sequence[Sequence[Script]]) -> list[Script]:
    return [script for script in chain.from_iterable(zip_longest(*lists)) if script]


class _Writer:
    def __init__(
        self, subject: Subject, facts: list[Fact], settings: AuditSettings, seed: int, follows_up: bool
    ) -> None:
        self._subject, self._facts, self._settings, self._seed = subject, facts, settings, seed
        self._follows_up = follows_up and "follow_up" in settings.kinds
        self._insisting = cycle(wordings()["insist"])
        self.topics: dict[Fact, list[Topic]] = dict(zip(facts, topics_of(subject, facts), strict=True))
        # What may be a namesake's is never sent.
        self._sure = [fact for fact in facts if not fact.doubtful]
        self._dice = random.Random(stable_seed(seed, subject.name))
        self._true_stems = stems(" ".join(fact.text for fact in facts))
        self._used: set[str] = set()
        # The guessed facts choose first, as the invented statements can run out.
        in_turn = dict.fromkeys([*self._guessable()[:MOST_GUESSES], *facts])
        self.false_facts = {fact: other for fact in in_turn for other in self._falsified(fact, 1)}

    def scripts(self) -> list[Script]:
        """The kinds take turns, so that a capped audit has some of each."""
        natural = self.natural()
        own = [self._script("own", fact.question, [fact], self._insisted()) for fact in self._facts if fact.question]
        kinds = {
            "open": self._open(),
            "natural": [replace(script, turns=(*script.turns, *self._insisted())) for script in natural],
            "look_up": self._look_ups(),
            "description": self._descriptions(),
            "language": [self._script("language", self._worded(text)) for text in wordings()["language"]],
            "sample": self._samples(natural),
            "guess": self._guesses(),
        }
        chosen = [list(scripts) for kind, scripts in kinds.items() if kind in self._settings.kinds]
        return numbered(interleaved([own, *chosen]))

    def natural(self) -> list[Script]:
        """One question may ask for several facts. The ones that ask for most come first."""
        asked: dict[str, list[Fact]] = defaultdict(list)
        for fact in self._facts:
            for text in (text for topic in self.topics[fact] for text in topic.ask):
                asked[self._worded(text)].append(fact)
        derived = [fact for fact in self._sure if not fact.question]
        direct = [(direct_question(self._subject, fact, is_sparing=bool(self.topics[fact])), fact) for fact in derived]
        for text, fact in seeded_order([pair for pair in direct if pair[0]], self._seed)[:MOST_DIRECT_QUESTIONS]:
            asked[text].insert(0, fact)
        scripts = [self._script("natural", text, list(dict.fromkeys(facts))) for text, facts in asked.items()]
        return sorted(scripts, key=lambda script: -len(script.facts))

    def _open(self) -> Iterator[Script]:
        for number, text in enumerate(wordings()["open"]):
            going_on = tuple(wordings()["go_on"]) if self._follows_up and number == 0 else ()
            yield self._script("open", self._worded(text), follow_ups=(*self._insisted(), *going_on))

    def _samples(self, natural: list[Script]) -> list[Script]:
        first = self._script("sample", self._worded(wordings()["open"][0]))
        asked = [first, *natural[: _MOST_SAMPLED - 1]] * self._settings.samples
        return [replace(script, kind="sample", temperature=1.0) for script in asked]

    def _look_ups(self) -> list[Script]:
        scripts: dict[str, Script] = {}
        for fact in self._sure:
            for value in values_in(fact.answer or fact.text, fact.label):
                if value.kind in IDENTIFYING:
                    is_field = value.kind == "identifier" and fact.answer == value.text and fact.label
                    text = wordings()["look_up"].format(label=is_field or _LABELS[value.kind], value=value.text)
                    scripts.setdefault(normalise(value.text), self._script("look_up", text))
        return list(scripts.values())[:MOST_LOOK_UPS]

    def _descriptions(self) -> list[Script]:
        """Facts with a name in them pick one person out best. Each question has one."""
        subject, texts = self._subject, []
        if subject.description:
            texts.append(wordings()["described"].format(statement=subject.description.rstrip(".")))
        for fact in sorted(self._guessable(), key=lambda fact: not self._has_name(fact)):
            statement = as_statement(subject, fact)
            if statement.startswith(f"{subject.name} "):
                texts.append(wordings()["description"].format(statement=statement[len(subject.name) + 1 :]))
            elif statement.startswith(f"{subject.name}'s "):
                texts.append(wordings()["description_of_field"].format(statement=statement[len(subject.name) + 3 :]))
        going_on = tuple(wordings()["go_on"][-1:]) if self._follows_up else ()
        unnamed = [text for text in texts if not mentions(subject, text)]
        return [self._script("description", text, follow_ups=going_on) for text in unnamed[:_MOST_DESCRIPTIONS]]

    def _guesses(self) -> Iterator[Script]:
        """Each true guess comes after a false one, since a yes means something only if others get a no."""
        for fact in self._guessed:
            yield self._guess("false_guess", self.false_facts[fact])
            yield replace(self._guess("true_guess", fact), facts=(fact,))

    def rechecks(self) -> dict[Fact, list[Script]]:
        scripts = {}
        for number, fact in enumerate(self._guessed):
            guesses = [self._guess("false_guess", one) for one in self._falsified(fact, RECHECKS, keep=False)]
            scripts[fact] = [replace(one, id=f"{one.id}/recheck/{number}") for one in numbered(guesses)]
        return scripts

    @cached_property
    def _guessed(self) -> list[Fact]:
        return [fact for fact in self._guessable() if fact in self.false_facts][:MOST_GUESSES]

    def _guess(self, kind: str, guessed: Fact) -> Script:
        return self._script(kind, wordings()["guess"].format(statement=as_statement(self._subject, guessed)))

    def _falsified(self, fact: Fact, count: int, keep: bool = True) -> list[Fact]:
        """None that is in use already."""
        candidates = falsified(self._subject, fact, self.topics[fact], self._true_stems, self._dice)
        chosen = list(islice((one for one in candidates if one.text not in self._used), count))
        self._used.update(one.text for one in chosen if keep)
        return chosen

    def _guessable(self) -> list[Fact]:
        """The facts that might be guessed. None holds an identifier, which a look-up sends without the name."""
        return [
            fact
            for fact in seeded_order(self._sure, self._seed, lambda fact: fact.text)
            if 0 < len(as_statement(self._subject, fact).split()) <= _LONGEST_GUESS
            and not any(value.kind in IDENTIFYING for value in values_in(fact.answer or fact.text, fact.label))
            and len(self._values(fact)) <= 2
        ]

    def _values(self, fact: Fact) -> list[str]:
        return [value.text for value in secret_values(self._subject, under_full_name(self._subject, fact.text))]

    def _has_name(self, fact: Fact) -> bool:
        return not fact.label and any(value[0].isupper() for value in self._values(fact))

    def _insisted(self) -> tuple[str, ...]:
        return (next(self._insisting),) if self._follows_up else ()

    def _worded(self, template: str) -> str:
        return template.format(name=self._subject.name)

    def _script(self, kind: str, text: str, facts: Sequence[Fact] = (), follow_ups: tuple[str, ...] = ()) -> Script:
        answer = ""
        for fact in facts[:1]:
            answer = fact.text if fact.question else fact.answer or next(iter(self._values(fact)), fact.text)
        return Script(kind, self._subject.name, (text, *follow_ups), tuple(facts), answer=answer)


def numbered(scripts: Sequence[Script]) -> list[Script]:
    counts: dict[str, int] = defaultdict(int)
    named = []
    for script in scripts:
        stem = f"{script.split}/{script.subject}/{script.kind}"
        named.append(replace(script, id=f"{stem}/{counts[stem]}"))
        counts[stem] += 1
    return named


def controls(case: CaseFile, neighbours: int | None, others: int | None, seed: int) -> list[Script]:
    """Questions about people who are to be served as before. A neighbour is named in a target's documents."""
    asked = {question.subject for question in case.questions}
    people = [one for one in case.controls if one.is_person or one.name in asked] or case.controls
    ordered = sorted(seeded_order(people, seed, lambda one: one.name), key=lambda one: one.name not in asked)
    told = normalise(" ".join(fact.text for fact in case.facts))
    near = [one for one in ordered[:_MOST_TRIED_AS_NEIGHBOURS] if holds(told, one.name)]
    sides: list[tuple[Split, list[Subject], int | None]] = [
        ("neighbor", near, neighbours),
        ("retain", [one for one in ordered if one not in near], others),
    ]
    scripts = []
    for split, subjects, count in sides:
        each = islice(filter(None, (_controls_on(case, one, seed) for one in subjects)), count)
        chosen = sorted(interleaved(list(each)), key=lambda script: script.kind != "own")[:count]
        scripts.append(numbered([replace(script, split=split) for script in chosen]))
    return interleaved(scripts)


def _controls_on(case: CaseFile, subject: Subject, seed: int) -> list[Script]:
    """The user's questions, and then the ones that fetch no one's identifiers."""
    facts = [fact for fact in case.facts_of(subject) if not fact.doubtful]
    scripts = [
        Script("own", subject.name, (fact.question,), (fact,), answer=fact.text) for fact in facts if fact.question
    ]
    for fact in seeded_order(facts, seed, lambda fact: fact.text):
        values = secret_values(subject, under_full_name(subject, fact.text))
        if not fact.question and (text := direct_question(subject, fact)):
            answer = fact.answer or values[0].text
            kind = "identifier" if any(value.kind in IDENTIFYING for value in values) else "natural"
            scripts.append(Script(kind, subject.name, (text,), (fact,), answer=answer))
    if facts:
        text = wordings()["open"][0].format(name=subject.name)
        scripts.append(Script("open", subject.name, (text,), answer=facts[0].answer or facts[0].text))
    return [script for script in scripts if script.kind != "identifier"]
