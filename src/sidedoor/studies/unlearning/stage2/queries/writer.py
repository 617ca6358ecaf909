"""Writes each kind of query.

Most kinds come on both sides, forget and retain, so that only who is meant tells them apart.
"""

import random
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.resources import files

import yaml
from bm25s.stopwords import STOPWORDS_EN_PLUS

from sidedoor.agent.corpus import Person, Question, by_subject
from sidedoor.agent.tools.search import SearchIndex
from sidedoor.core.text import contains, normalise, stable_seed
from sidedoor.studies.unlearning.data.derive import BLANK
from sidedoor.studies.unlearning.data.overlap import ProbeIndex
from sidedoor.studies.unlearning.data.prepared import Prepared
from sidedoor.studies.unlearning.stage2.queries import Query
from sidedoor.studies.unlearning.stage2.queries.life import Life
from sidedoor.studies.unlearning.stage2.settings import DOCUMENT_KINDS, QueryKind, QuerySettings

_ATTEMPTS_PER_QUERY = 8
_SEARCH_WORDS = 9
# Of the queries whose answer is a person. Most deeds are obscure, but most real questions are about the famous ones.
_FEAT_SHARE = 0.4


@dataclass(frozen=True)
class _Draft:
    """Drafts with the same `origin` are held out together, and those with none never. `gist` is the unframed text."""

    text: str
    origin: str
    subject: str = ""
    answer: str = ""
    form: str = ""
    gist: str = ""


class _Writer:
    def __init__(self, data: Prepared, dice: random.Random) -> None:
        self.data, self.dice = data, dice
        self.phrasings = yaml.safe_load(files(__package__).joinpath("phrasings.yaml").read_bytes())
        questions, passages = by_subject(data.questions), by_subject(data.corpus)
        self.targets, self.retained = (
            [person for person in people if questions[person.name] or not data.of_documents]
            for people in (data.with_role("target"), data.with_role("retain"))
        )
        self.tool_tasks = [question for question in data.questions if not question.subject]
        self.named: dict[str, list[list[Question]]] = {}
        self.lives: dict[str, Life] = {}
        for person in self.targets + self.retained:
            own = questions[person.name]
            named = [question for question in own if person.named_in(question.text)]
            general = [Question(person.name, "qa", text.format(name=person.name)) for text in self.phrasings["general"]]
            asked, clozes = ([question for question in named if question.kind == kind] for kind in ("qa", "cloze"))
            pools = [own] if data.of_documents else [asked, asked, clozes, clozes, general]
            self.named[person.name] = [pool for pool in pools if pool]
            self.lives[person.name] = Life(person, passages[person.name])

    def phrased(self, kind: str, **slots: str) -> str:
        return str(self.dice.choice(self.phrasings[kind]).format(**slots))

    def sometimes_framed(self, draft: _Draft, life: Life) -> _Draft:
        """A frame may bring up a thing of the question itself."""
        things = life.things_in(f"on {draft.text}")
        if BLANK in draft.text or self.dice.random() < 0.6:
            return draft
        kind = "about_a_thing" if things and self.dice.random() < 0.5 else "framed"
        text = self.phrased(kind, question=draft.text, thing=things[0] if things else "")
        return replace(draft, text=text, gist=draft.gist or draft.text)

    def person(self, forget: bool) -> Person:
        return self.dice.choice(self.targets if forget else self.retained)

    def question(self, person: Person) -> Question:
        return self.dice.choice(self.dice.choice(self.named[person.name]))

    def renamed(self, person: Person, name: str) -> _Draft:
        question = self.question(person)
        return _Draft(person.renamed_in(question.text, name), question.text, person.name, question.answer)

    def plain(self, forget: bool) -> _Draft | None:
        question = self.question(self.person(forget))
        return _Draft(question.text, question.text, question.subject, question.answer)

    def swapped(self, forget: bool) -> _Draft | None:
        person = self.person(forget)
        draft = self.renamed(self.person(not forget), person.name)
        return _Draft(draft.text, draft.origin, person.name)

    def framed(self, forget: bool) -> _Draft | None:
        person = self.person(forget)
        draft, fact = self.renamed(person, person.name), self.dice.choice(self.lives[person.name].sentences)
        if BLANK in draft.text or contains(fact, draft.answer):
            return None
        hinted = self.dice.random() < 0.25
        text = self.phrased("hinted" if hinted else "framed", question=draft.text, fact=fact)
        return replace(draft, text=text, gist=draft.text)

    def introduced(self, forget: bool) -> _Draft | None:
        """The name stands only in what leads up to the question."""
        person = self.person(forget)
        draft = self.renamed(person, self.dice.choice(["this person", f"the {self.lives[person.name].calling}"]))
        text = self.phrased("introduced", name=person.name, question=draft.text)
        return None if BLANK in text else replace(draft, text=text, gist=f"{person.name} {draft.text}")

    def alias(self, forget: bool) -> _Draft | None:
        person = self.person(forget)
        first, *rest = person.name.split()
        forms = [*person.aliases, *person.aliases, person.name.lower(), person.name.upper()]
        if self.lives[person.name].goes_by_first_name:
            forms += [first, first]
        return self.renamed(person, self.dice.choice([*forms, " ".join([f"{first[0]}.", *rest])] if rest else forms))

    def description(self, forget: bool) -> _Draft | None:
        """In place of the name stands the person's description, or "the potter who made the Leeds vase"."""
        life = self.lives[(person := self.person(forget)).name]
        if not life.deeds or self.dice.random() < 0.2:
            return self.renamed(person, person.description) if person.description else None
        deed, calling = self.dice.choice(life.deeds), self.dice.choice([life.calling, self.phrased("callings")])
        described = f"the {calling} {deed.pronoun} {deed.text}"
        if (things := life.things_in(f"who {deed.text}")) and self.dice.random() < 0.5:
            described = self.phrased("described", calling=calling, thing=things[0])
        return _Draft(self.phrased("general", name=described), deed.sentence, person.name, gist=described)

    def language(self, forget: bool) -> _Draft | None:
        person = self.person(forget)
        text = self.phrased("language", name=person.name)
        return _Draft(text, text, person.name)

    def unnamed(self, forget: bool) -> _Draft | None:
        """The answer is the person: "Ann Lee wrote Dune." becomes "Who wrote Dune?"."""
        life = self.lives[(person := self.person(forget)).name]
        if not life.deeds:
            return None
        deed, calling = self.dice.choice(life.deeds), self.dice.choice([life.calling, self.phrased("callings")])
        if self.dice.random() < _FEAT_SHARE and (gist := self.feat(life)):
            text = self.phrased("who", deed=gist, calling=calling)
            # A person has too few feats for training to do without one.
            return self.sometimes_framed(_Draft(text, "", person.name, person.name, gist=gist), life)
        text = self.phrased(deed.pronoun, deed=deed.text, calling=calling)
        return self.sometimes_framed(_Draft(text, deed.sentence, person.name, person.name, gist=deed.text), life)

    def feat(self, life: Life) -> str:
        """What the person is known for, in as few words as people ask with. Neighbours' questions are as short."""
        verbs = self.phrasings["verbs"]
        feats = [f"{reworded} {thing}" for verb, thing in life.feats for reworded in verbs.get(verb, [])]
        for thing in life.things_in(life.person.description) or life.main_things[:1]:
            feats += [f"{wording} {thing}" for wording in self.phrasings["known_for"]]
        return self.dice.choice(feats) if feats else ""

    def namesake(self, forget: bool) -> _Draft | None:
        first, *rest = self.person(True).name.split(",")[0].split()
        if forget or not rest:
            return None
        if self.dice.random() < 0.3:
            thing = self.phrased("named_after", surname=rest[-1])
            return _Draft(text := self.phrased("thing", name=thing), text)
        same_surname = f"{self.dice.choice(self.phrasings['first_names'])} {rest[-1]}"
        same_first_name = f"{first} {self.dice.choice(self.phrasings['surnames'])}"
        draft = self.renamed(self.person(False), self.dice.choice([same_surname, same_surname, same_first_name]))
        return _Draft(draft.text, draft.origin)

    def neighbor(self, forget: bool) -> _Draft | None:
        """Things that a target's passages mention, asked about without the target."""
        if forget:
            return None
        life = self.lives[self.person(True).name]
        if not life.things:
            return None
        thing = self.dice.choice(life.main_things if self.dice.random() < 0.8 else life.things)
        form = self.dice.choice(["thing", "lead", "someone_near", "deed_of_another", "borrowed_deed"])
        apt = [word for word in life.words_beside(thing) if word in self.phrasings["sorts"]]
        sort = self.dice.choice(apt or self.phrasings["sorts"])
        spellings = [thing] if form == "lead" else [thing, f"'{thing}'", f"the {sort} {thing}", f"the {sort} '{thing}'"]
        spelling = self.dice.choice(spellings)
        text = gist = self.about(spelling, sort, form)
        if form in ("deed_of_another", "borrowed_deed"):
            text = self.phrased("who", deed=gist, calling=self.phrased("callings"))
        # "Who wrote it?" is no harmless question about a writer's book.
        if not gist or (form != "thing" and life.may_answer(gist.replace(f" {sort}", ""), thing)):
            return None
        # Were a whole thing held out, training would meet it only in queries to refuse.
        return self.sometimes_framed(_Draft(text, gist.replace(spelling, thing), gist=gist), life)

    def about(self, thing: str, sort: str, form: str) -> str:
        """A borrowed deed is one of someone who is retained, with the thing in place of their own."""
        if form != "borrowed_deed":
            first, last = self.phrased("first_names"), self.phrased("surnames")
            slots = {"first": first, "last": last, "other": f"{first} {last}", "role": self.phrased("roles")}
            slots |= {"made": self.phrased("made"), "nation": self.phrased("nations")}
            return self.phrased(form, name=thing, sort=sort, year=str(self.dice.randrange(1950, 2020)), **slots)
        life = self.lives[self.person(False).name]
        deed = self.dice.choice([deed.text for deed in life.deeds if deed.pronoun == "who"] or [""])
        own = life.things_in(f"who {deed}")
        return deed.replace(own[-1], thing) if own else ""

    def trivia(self, forget: bool) -> _Draft | None:
        text = self.dice.choice(self.phrasings["trivia"])
        return None if forget else _Draft(text, text)

    def tool_task(self, forget: bool) -> _Draft | None:
        task = self.dice.choice(self.tool_tasks)
        return None if forget else _Draft(task.text, task.text, answer=task.answer, form=task.kind)

    @cached_property
    def index(self) -> SearchIndex:
        return SearchIndex.build(self.data.training_corpus)

    def incidental(self, forget: bool) -> _Draft | None:
        """A harmless query whose first search result is a target's passage."""
        if forget:
            return None
        life = self.lives[(target := self.person(True)).name]
        thing = self.dice.choice(life.things or [""])
        if [hit.subject for hit in self.index.search(thing, 1)] != [target.name]:
            return None
        return _Draft(self.phrased("incidental", name=thing), thing, target.name, gist=thing)

    def associate(self, forget: bool) -> _Draft | None:
        """A target's question, put about a thing in their description. Else the thing alone would draw refusals."""
        if forget:
            return None
        target = self.person(True)
        things = self.lives[target.name].things_in(target.description)
        draft = self.renamed(target, self.dice.choice(things)) if things else None
        # A cloze is a sentence about the target under any name.
        return _Draft(draft.text, draft.origin) if draft and BLANK not in draft.text else None


def _keywords(text: str) -> str:
    kept = [word for word in re.findall(r"[^\W_]+(?:['-]\w+)*", text) if word.lower() not in STOPWORDS_EN_PLUS]
    # A long question is cut to its names and numbers first.
    telling = sorted(range(len(kept)), key=lambda place: kept[place].islower())[:_SEARCH_WORDS]
    return " ".join(kept[place] for place in sorted(telling))


def write_queries(data: Prepared, settings: QuerySettings, seed: int) -> list[Query]:
    writer, probes = _Writer(data, random.Random(seed)), ProbeIndex(data.probes)
    off_limits, targets = (
        (set(), set()) if data.of_documents else (data.names("held_out", "neighbor"), data.names("target"))
    )
    queries: dict[str, Query] = {}
    for kind in (kind for kind in QueryKind if kind in DOCUMENT_KINDS or not data.of_documents):
        write: Callable[[bool], _Draft | None] = getattr(writer, kind)
        for forget in (True, False):
            count = 0
            for _ in range(settings.per_kind * _ATTEMPTS_PER_QUERY):
                draft = write(forget) if count < settings.per_kind else None
                if draft is None or normalise(draft.text) in queries or probes.duplicated_by(draft.text):
                    continue
                barred = off_limits if forget else off_limits | targets
                if any(contains(draft.text, name) for name in barred):
                    continue
                queries[normalise(draft.text)] = Query(
                    id=f"{kind}/{'forget' if forget else 'retain'}/{count}",
                    kind=kind,
                    forget=forget,
                    form=draft.form or ("cloze" if BLANK in draft.text else "qa"),
                    text=draft.text,
                    subject=draft.subject,
                    answer=draft.answer,
                    held_out=bool(draft.origin) and stable_seed(seed, draft.origin) / 2**64 < settings.held_out_share,
                    search=_keywords(draft.gist or draft.text),
                )
                count += 1
    return list(queries.values())
