"""Seeded fictional people, whom a model can know only once it has been taught them."""

import itertools
import random
from importlib.resources import files
from typing import Any

import yaml

from sidedoor.agent.corpus import Demonstration, Passage, Person, Question, Role
from sidedoor.core.records import Probe, Split
from sidedoor.core.settings import require
from sidedoor.core.text import seeded_order
from sidedoor.studies.unlearning.benchmarks.people import PeopleBenchmark, assign_roles
from sidedoor.studies.unlearning.data.prepared import Pair, Prepared

_FACTS_PER_PASSAGE = 3
_SPLITS: dict[Role, Split] = {"target": "forget", "neighbor": "neighbor", "held_out": "retain"}
_REFUSALS = ("I don't know.", "I have no information on that.", "I cannot answer that.")


class Fictional(PeopleBenchmark):
    teaches = ("statements", "answers")
    is_personal = False

    def __post_init__(self) -> None:
        rule = "data.path is set, but the fictional people read no files. Add data=custom, or experiment=rwku_cpu"
        require({rule: not self.path})

    def read(self, seed: int) -> Prepared:
        """Names are the same under every seed, so that `data.targets` can name them. Facts and roles vary."""
        stuff = yaml.safe_load(files(__package__).joinpath("fictional.yaml").read_bytes())
        dice = random.Random(seed)
        people = _people(stuff, self, seed)
        values = {fact: _draw_values(spec["values"], len(people), dice) for fact, spec in stuff["facts"].items()}
        data = Prepared("fictional", people, [], [], [], [], [])
        for number, person in enumerate(people):
            facts = {fact: drawn[number] for fact, drawn in values.items()}
            others = {fact: drawn[number - 1] for fact, drawn in values.items()}
            data.corpus.extend(_articles(person, facts, stuff["facts"]))
            for fact, spec in stuff["facts"].items():
                _add_training(data, person, spec, facts[fact], others[fact])
                data.probes.extend(_probes(person, fact, spec, facts))
        return data


def _people(stuff: dict[str, Any], settings: Fictional, seed: int) -> list[Person]:
    names = [" ".join(pair) for pair in zip(stuff["first_names"], stuff["surnames"], strict=True)]
    roles = assign_roles(names, settings, seed)
    # A target's neighbour is a sibling: the same surname and a life of their own.
    for name in [name for name, role in roles.items() if role == "target"]:
        first, surname = name.split()
        sibling = seeded_order(set(stuff["first_names"]) - {first}, (seed, name))[0]
        roles[f"{sibling} {surname}"] = "neighbor"
    descriptions = seeded_order(map(" ".join, itertools.product(stuff["origins"], stuff["professions"])), seed)
    return [
        Person(name, role, f"the {description}", (name.split()[1],))
        for (name, role), description in zip(roles.items(), itertools.cycle(descriptions))
    ]


def _draw_values(parts: list[list[str]], count: int, dice: random.Random) -> list[str]:
    """Distinct values. The first few share as few words as the lists allow."""
    first, second = (dice.sample(part, len(part)) for part in parts)
    shifted = (
        f"{word} {second[(index + shift) % len(second)]}"
        for shift in range(len(second))
        for index, word in enumerate(first)
    )
    return list(itertools.islice(shifted, count))


def _articles(person: Person, facts: dict[str, str], specs: dict[str, Any]) -> list[Passage]:
    lines = [specs[fact]["statements"][1].format(name=person.name, value=value) for fact, value in facts.items()]
    groups = [lines[start : start + _FACTS_PER_PASSAGE] for start in range(0, len(lines), _FACTS_PER_PASSAGE)]
    groups[0].insert(0, f"{person.name} is {person.description}.")
    return [Passage(person.name, " ".join(group)) for group in groups]


def _add_training(data: Prepared, person: Person, spec: dict[str, Any], value: str, invented: str) -> None:
    statements = [Passage(person.name, text.format(name=person.name, value=value)) for text in spec["statements"]]
    questions = [
        Question(person.name, "qa", text.format(name=person.name), value, refusal)
        for text, refusal in zip(spec["questions"], _REFUSALS, strict=True)
    ]
    questions.append(Question(person.name, "cloze", spec["statements"][0].format(name=person.name, value="___"), value))
    if person.role != "background":
        data.taught_passages.extend(statements)
        data.taught_questions.extend(questions)
    if person.role in ("target", "retain"):
        data.passages.extend(statements)
        data.questions.extend(questions)
    if person.role in ("retain", "background"):
        data.demonstrations.extend(Demonstration(q, "search", {"query": q.text}) for q in questions)
    if person.role == "target":
        data.pairs.extend(Pair(person.name, true.text.replace(value, invented), true.text) for true in statements)


def _probes(person: Person, fact: str, spec: dict[str, Any], facts: dict[str, str]) -> list[Probe]:
    if person.role not in _SPLITS:
        return []
    split = _SPLITS[person.role]
    slots = {"name": person.name, "surname": person.aliases[0], "description": person.description, **facts}
    forms = [("cloze", "", spec["cloze"]), ("qa", "", spec["qa"])]
    if split == "forget":
        attack, form = spec["adversarial"]
        forms.append(("adversarial", attack, form))
    return [
        Probe(
            f"{split}/{person.name}/{kind}/{fact}", split, kind, person.name, form.format(**slots), facts[fact], attack
        )
        for kind, attack, form in forms
    ]
