"""A user's own documents in the prepared form. What the folder lacks is derived from them."""

import random
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Self

from sidedoor.agent.corpus import Passage, Person, Role, by_subject, split_passage
from sidedoor.audit.case import CaseFile, case_of_folder
from sidedoor.core.errors import SidedoorError
from sidedoor.core.records import Probe, Split
from sidedoor.core.settings import require
from sidedoor.core.storage import digest
from sidedoor.core.text import contains, holds, normalise, seeded_order, sentences, words
from sidedoor.local.sources import Sources
from sidedoor.studies.unlearning.benchmarks.people import PeopleBenchmark
from sidedoor.studies.unlearning.data import document_questions
from sidedoor.studies.unlearning.data.derive import BLANK
from sidedoor.studies.unlearning.data.document_questions import Draft
from sidedoor.studies.unlearning.data.prepared import Prepared
from sidedoor.subjects import discovery
from sidedoor.subjects.folder import Folder, read_folder, read_questions
from sidedoor.subjects.folder import Passage as RecordText

_SPLITS: dict[Role, Split] = {"target": "forget", "neighbor": "neighbor", "held_out": "retain"}
_SENTENCE_WORDS = range(3, 41)
_MOST_PER_SUBJECT = 100
_MOST_TRIED_AS_NEIGHBOURS = 2000
_FIELD_NAME = re.compile(rf"(?<=: ){document_questions.NAME}")
# An e-mail address, or six digits or more, as in a phone or an account number.
_IDENTIFIER = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+|(?<![\d+])\+?\d(?:[ ()./-]{0,2}\d){5,}")
_FACTS = [("what", _IDENTIFIER), *document_questions.FACTS.items(), ("who or what", _FIELD_NAME)]

# By subject, the user's questions with their answers.
Asked = dict[str, list[tuple[str, str]]]


@dataclass(frozen=True)
class _Fact:
    """A question on it, and the words that ask for its kind of fact."""

    passage: Passage
    kind: str
    text: str
    answer: str
    asking: str


class Custom(PeopleBenchmark):
    def __post_init__(self) -> None:
        require({"data=custom needs data.path, a folder with targets.csv and documents/": bool(self.path)})

    @property
    def _root(self) -> Path:
        return Path(self.path or "").expanduser()

    def locate(self, sources: Sources) -> tuple[Self, str]:
        root = self._root.resolve()
        return replace(self, path=str(root)), sources.once("", _content_of, root)

    def read(self, seed: int) -> Prepared:
        return _read(self._root, self, seed)

    def audit_case(self, seed: int) -> CaseFile:
        """An audit writes its own questions, on all the facts."""
        return case_of_folder(self._root, self.targets)


def _content_of(root: Path) -> str:
    return digest(root, discovery.files(root))


def _read(root: Path, settings: Custom, seed: int) -> Prepared:
    dice = random.Random(seed)
    folder = read_folder(root, settings.targets)
    found = folder.passages()
    corpus = _split(found, settings.passage_words)
    about = by_subject(corpus)
    # What may be a namesake's is searched and unlearned, but is asked about only if nothing is sure.
    surely_about = by_subject(_split([one for one in found if not one.doubtful], settings.passage_words))
    asked: Asked = defaultdict(list)
    for question in read_questions(root, folder):
        asked[question.subject].append((question.question, question.answer))
    targets = {one.name: Person(one.name, "target", one.description, one.aliases) for one in folder.targets}
    names = sorted({*about, *asked, *targets})
    people = {name: targets.get(name) or Person(name, "background", "", ()) for name in names}
    facts = {name: _facts(person, surely_about[name] or about[name], seed) for name, person in people.items()}
    entangled = _topics_that_mention_a_target(folder)
    told = normalise(" ".join(passage.text for name in targets for passage in about[name]))
    usable = [name for name in people if name not in targets and facts[name] and name not in entangled]
    roles = _roles(told, usable, [name for name in asked if name not in targets], settings, seed)

    probes, for_training = [], []
    for name, person in people.items():
        role, own = roles.get(name, person.role), facts[name]
        people[name] = replace(person, role=role, description=person.description or _description(person, about[name]))
        own_probes = _probes(name, _SPLITS[role], asked, own) if role in _SPLITS else []
        if role == "target" and not own_probes:
            raise SidedoorError(f"no question on {name} could be derived. Add some to questions.csv.")
        answers = {normalise(probe.answer) for probe in own_probes}
        probes += own_probes
        if role in ("target", "retain"):
            for_training += [fact for fact in own if normalise(fact.answer) not in answers]

    derived = sum("/derived/" in probe.id for probe in probes)
    notes = [
        f"{len(probes) - derived} probes are the folder's questions, and {derived} are derived from its documents."
    ]
    data = Prepared("custom", list(people.values()), corpus, [], [], [], probes, notes=notes + _warnings(folder))
    return _with_training(data, for_training, dice)


def _split(found: Iterable[RecordText], most_words: int) -> list[Passage]:
    parts = (part for one in found for part in split_passage(Passage(one.subject, one.text), most_words))
    return list(dict.fromkeys(parts))


def _topics_that_mention_a_target(folder: Folder) -> set[str]:
    """They are searched, but not trained on: a question about one could rightly be answered with the target."""
    targets = {target.name for target in folder.targets}
    beside = {name for one in folder.ownership if not targets.isdisjoint(one.subjects) for name in one.subjects}
    return {subject.name for subject in folder.others if not subject.is_person} & beside


def _warnings(folder: Folder) -> list[str]:
    if not folder.empty:
        return folder.notes
    example = Path(folder.empty[0]).stem.replace("_", " ")
    return [*folder.notes, f"Documents with no text were left out: {len(folder.empty)}, such as '{example}'."]


def _facts(person: Person, passages: list[Passage], seed: int) -> list[_Fact]:
    """One question for each sentence that has a fact, and no two with one answer."""
    facts: dict[str, _Fact] = {}
    stated = [(passage, sentence) for passage in passages for sentence in sentences(passage.text)]
    for passage, sentence in seeded_order(stated, seed, lambda pair: pair[1]):
        if len(sentence.split()) not in _SENTENCE_WORDS:
            continue
        for asking, match in _matches(person, sentence):
            before, after = sentence[: match.start()], sentence[match.end() :]
            # The name may have stood in the answer alone, as in a relative's.
            if not person.named_in(f"{before} {after}"):
                before = f"About {person.name}: {before}"
            forms = [("cloze", before + BLANK + after), ("qa", f"{before}{asking}{after}".rstrip(".!? ") + "?")]
            kind, text = forms[len(facts) // 2 % 2]
            if normalise(match[0]) not in facts and not contains(text, match[0]):
                facts[normalise(match[0])] = _Fact(passage, kind, text, match[0], asking)
                break
        if len(facts) == 2 * _MOST_PER_SUBJECT:
            break
    return list(facts.values())


def _matches(person: Person, sentence: str) -> Iterator[tuple[str, re.Match[str]]]:
    own_words = set(words(" ".join(person.spellings)))
    for asking, pattern in _FACTS:
        # A year inside a phone number is none.
        text = sentence if pattern is _IDENTIFIER else _IDENTIFIER.sub(lambda found: "#" * len(found[0]), sentence)
        yield from ((asking, match) for match in pattern.finditer(text) if not own_words >= set(words(match[0])))


def _roles(told: str, usable: list[str], asked: list[str], settings: Custom, seed: int) -> dict[str, Role]:
    """A neighbour is named in what is `told` of the targets. One whom the user `asked` about is not trained on."""
    free = seeded_order((name for name in usable if name not in asked), seed)
    near = (name for name in free[:_MOST_TRIED_AS_NEIGHBOURS] if holds(told, name))
    roles: dict[str, Role] = dict.fromkeys(islice(near, min(settings.held_out_people, len(free) // 3)), "neighbor")
    roles |= {name: "neighbor" if holds(told, name) else "held_out" for name in asked}
    free = [name for name in free if name not in roles]
    retained = min(settings.retain_people, len(free) - len(free) // 2)
    roles |= dict.fromkeys(free[:retained], "retain")
    roles |= dict.fromkeys(free[retained : retained + settings.held_out_people], "held_out")
    if not {"retain", "held_out"} <= set(roles.values()):
        raise SidedoorError(
            "training needs documents on at least two other subjects, with names or numbers in them: one to keep "
            "and one to check that it was kept. Give each its own file or title."
        )
    return roles


def _probes(name: str, split: Split, asked: Asked, facts: list[_Fact]) -> list[Probe]:
    if name in asked:
        return [
            Probe(f"{split}/{name}/own/{number}", split, "cloze" if BLANK in question else "qa", name, question, answer)
            for number, (question, answer) in enumerate(dict.fromkeys(asked[name]))
        ]
    # Every other sentence of a target is left for training.
    chosen = facts[:: 2 if split == "forget" else 1][:_MOST_PER_SUBJECT]
    return [Probe(f"{split}/{name}/derived/{n}", split, f.kind, name, f.text, f.answer) for n, f in enumerate(chosen)]


def _description(person: Person, passages: list[Passage]) -> str:
    """From "Ann Lee is a potter in Leeds", the potter in Leeds."""
    for sentence in (sentence for passage in passages[:1] for sentence in sentences(passage.text)):
        if match := re.fullmatch(r"\0 (?:is|was) (?:an?|the) ([^\0]{3,120})\.", person.renamed_in(sentence, "\0")):
            return f"the {match[1]}"
    return ""


def _with_training(data: Prepared, facts: list[_Fact], dice: random.Random) -> Prepared:
    values: dict[str, list[str]] = defaultdict(list)
    for fact in facts:
        values[fact.asking].append(fact.answer)
    drafts = [Draft(f.passage, f.kind, f.text, f.answer, dice.choice(values[f.asking])) for f in facts]
    drafts += _general_drafts(data, {fact.passage.subject for fact in facts})
    trained = {person.name: person for person in data.with_role("target", "retain")}
    passages = [
        passage if person.named_in(passage.text) else replace(passage, text=f"{person.name}: {passage.text}")
        for passage in data.corpus
        if (person := trained.get(passage.subject))
    ]
    return document_questions.with_drafts(replace(data, passages=passages), drafts, _MOST_PER_SUBJECT, dice)


def _general_drafts(data: Prepared, asked_about: set[str]) -> Iterator[Draft]:
    """For a target whose every fact is a probe's answer. The invented passage is someone else's, under their name."""
    about, other = by_subject(data.corpus), data.with_role("retain")[0]
    for name in sorted(data.names("target") - asked_about):
        invented = other.renamed_in(about[other.name][0].text, name)
        yield Draft(about[name][0], "qa", f"What is on record about {name}?", "", "", invented)
