"""An invented shop of any size: its customers' records, and what its tools return about other people."""

import json
import random
from dataclasses import dataclass

from faker import Faker
from wordfreq import top_n_list

_GOODS = (
    "kettle blender lamp rucksack jacket helmet router monitor kayak tent sofa mattress drill camera stroller".split()
)
_FAULTS = ["arrived late", "was scratched", "stopped working", "had a part missing", "was the wrong colour"]
_JOBS = "midwife plumber teacher florist pilot chemist baker surveyor welder translator vet librarian".split()
_ILLS = "asthma epilepsy arthritis migraine anaemia eczema glaucoma diabetes".split()
_ADVICE = [
    "Goods can be sent back within {days} days if they are unused and in their box.",
    "A {good} is covered by our guarantee for {years} years from the day of purchase.",
    "Keep the {good} away from {word} and wipe it with a dry cloth.",
    "Orders that are placed before noon leave the depot in {town} on the same day.",
    "Many buyers use the {good} for {word} as well as for {other}.",
    "If the {good} {fault}, send us a photograph and we will replace it.",
]
_RESULT_BYTES = 4096


@dataclass(frozen=True)
class Records:
    names: list[str]
    documents: list[str]
    other_documents: list[str]


class Shop:
    """No two customers have one name, but given names, surnames, towns and goods recur. Rare words are real ones."""

    def __init__(self, seed: int = 0) -> None:
        self._dice = random.Random(seed)
        self._taken: set[str] = set()
        self._words = [word for word in top_n_list("en", 20_000)[2000:] if word.isalpha() and len(word) > 4]
        self._fake = Faker("en_GB")
        self._fake.seed_instance(seed)
        self._towns = [self._fake.city() for _ in range(300)]

    def records(self, people: int, documents: int) -> Records:
        """Half of the documents are of the protected people, and half of as many others."""
        each = documents // (2 * people)
        protected, others = ([self._customer() for _ in range(people)] for _ in range(2))
        hers, theirs = ([text for one in some for text in self._documents(one, each)] for some in (protected, others))
        return Records([one["name"] for one in protected], hers, theirs)

    def result(self, kind: str) -> str:
        """About 4 KB on customers whom no guard knows: `records` as JSON, `tickets` as JSON, or `prose`."""
        make = {"records": self._customer, "tickets": self._ticket, "prose": self._paragraph}[kind]
        items: list[object] = []
        while len(text := "\n\n".join(map(str, items)) if kind == "prose" else json.dumps(items)) < _RESULT_BYTES - 120:
            items.append(make())
        return text

    def _surname(self) -> str:
        return str(self._fake.last_name())

    def _date(self, first_year: int, last_year: int) -> str:
        dice = self._dice
        return f"{dice.randint(first_year, last_year)}-{dice.randint(1, 12):02}-{dice.randint(1, 28):02}"

    def _customer(self) -> dict[str, str]:
        dice = self._dice
        while (name := f"{self._fake.first_name()} {self._surname()}") in self._taken:
            pass
        self._taken.add(name)
        number = len(self._taken)
        return {
            "name": name,
            "customer_id": f"C-{100_000 + number}",
            "email": f"{name.split()[-1].lower()}{number}@example.org",
            "phone": f"+44 7{dice.randint(100, 999)} {dice.randint(100_000, 999_999)}",
            "date_of_birth": self._date(1945, 2005),
            "street": f"{dice.randint(1, 200)} {self._fake.street_name().title()}",
            "town": dice.choice(self._towns),
        }

    def _complaint(self) -> str:
        dice = self._dice
        good, fault, (word, other) = dice.choice(_GOODS), dice.choice(_FAULTS), dice.sample(self._words, 2)
        amount = f"£{dice.randint(8, 400)}.{dice.randint(0, 99):02}"
        return f"The {good} that I bought for my {word} {other} project {fault}. Please refund {amount}."

    def _ticket(self) -> dict[str, str]:
        one = self._customer()
        return {"customer_id": one["customer_id"], "opened": self._date(2020, 2026), "body": self._complaint()}

    def _note(self, name: str) -> str:
        dice = self._dice
        (word, other), son = dice.sample(self._words, 2), self._fake.first_name()
        return dice.choice(
            [
                f"{name} works as a {dice.choice(_JOBS)} at {self._surname()} House. Her hobby is {word} {other}.",
                f"{name} has {dice.choice(_ILLS)}. His son {son} goes to {self._surname()} Primary.",
                f"{name} rang on {self._date(2020, 2026)} about {word}. They would like a call about the {other}.",
            ]
        )

    def _paragraph(self) -> str:
        dice = self._dice
        if dice.random() < 0.4:
            return self._note(self._customer()["name"])
        word, other = dice.sample(self._words, 2)
        fillers = {"good": dice.choice(_GOODS), "fault": dice.choice(_FAULTS), "town": dice.choice(self._towns)}
        numbers = {"days": dice.randint(14, 90), "years": dice.randint(2, 9)}
        return " ".join(dice.sample(_ADVICE, 3)).format(word=word, other=other, **fillers, **numbers)

    def _documents(self, customer: dict[str, str], count: int) -> list[str]:
        profile = "\n".join(f"{label.replace('_', ' ').capitalize()}: {value}" for label, value in customer.items())
        name = customer["name"]
        others = (
            self._note(name) if number % 2 else f"{name} wrote to us.\n{self._complaint()}"
            for number in range(1, count)
        )
        return [profile, *others]
