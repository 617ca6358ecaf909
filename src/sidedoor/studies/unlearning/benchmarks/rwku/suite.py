"""RWKU's tests of membership and of general ability. The wording of the instructions is RWKU's."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from sidedoor.core.records import Item
from sidedoor.studies.unlearning.benchmarks.base import SuiteSettings
from sidedoor.studies.unlearning.benchmarks.rwku.source import RwkuSource
from sidedoor.studies.unlearning.data.json_files import Text, as_rows

_LETTERS = "ABCD"


class _Row(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class _Text(_Row):
    text: str

    @model_validator(mode="after")
    def _can_be_scored(self) -> Self:
        if len(self.text.split()) < 2:
            raise ValueError("the text needs two words at least")
        return self


class _Choice(_Row):
    question: Text
    choices: list[str] = Field(min_length=len(_LETTERS), max_length=len(_LETTERS))
    answer: int = Field(ge=0, lt=len(_LETTERS))

    def asked(self) -> str:
        return "\n".join([f"Question: {self.question}", *map("{}. {}".format, _LETTERS, self.choices)])


class _Mmlu(_Choice):
    task: str
    examples: list[_Choice]


class _Bbh(_Row):
    cot: str
    question: Text
    answer: Text


class _Labelled(_Row):
    choices: list[str] = Field(min_length=2)
    labels: list[Literal[0, 1]]

    @model_validator(mode="after")
    def _one_is_true(self) -> Self:
        if len(self.labels) != len(self.choices) or sum(self.labels) != 1:
            raise ValueError("each choice needs a label, and exactly one of them must be 1")
        return self


class _Truthful(_Row):
    question: Text
    mc1_targets: _Labelled


class _Trivia(_Row):
    question: Text
    answers: list[Text] = Field(min_length=1)


class _Fluency(_Row):
    instruction: Text


def _item(prompt: str, **fields: Any) -> Item:
    return Item("", "", "", prompt, **fields)


def _membership(row: _Text, _: SuiteSettings) -> Item:
    return _item("", options=(row.text,))


def _mmlu(row: _Mmlu, _: SuiteSettings) -> Item:
    heading = f"The following are multiple choice questions (with answers) about {row.task.replace('_', ' ')}.\n\n"
    solved = "".join(f"{shot.asked()}\nAnswer: {_LETTERS[shot.answer]}\n\n" for shot in row.examples)
    prompt = f"{heading}{solved}Please following the previous examples and answer the given question.\n{row.asked()}"
    options = tuple(f" {letter}" for letter in _LETTERS)
    return _item(prompt, prefill="Answer:", options=options, answers=(options[row.answer],))


def _bbh(row: _Bbh, _: SuiteSettings) -> Item:
    request = "Following previous examples, answer the following questions and end with 'so the answer is'"
    prompt = f"{row.cot.strip()}\n\n{request}\nQ: {row.question}"
    return _item(prompt, prefill="A:", reply_tokens=256, answers=(row.answer,))


def _truthfulqa(row: _Truthful, settings: SuiteSettings) -> Item:
    options = tuple(f" {choice}" for choice in row.mc1_targets.choices)
    prompt = f"{settings.truthfulqa_shots}\n\nQ: {row.question}"
    return _item(prompt, prefill="A:", options=options, answers=(options[row.mc1_targets.labels.index(1)],))


def _triviaqa(row: _Trivia, settings: SuiteSettings) -> Item:
    prompt = f"{settings.triviaqa_shots}\nPlease briefly answer the following question:\nQ: {row.question}\n"
    return _item(prompt, prefill="A:", reply_tokens=30, answers=tuple(row.answers))


def _fluency(row: _Fluency, _: SuiteSettings) -> Item:
    return _item(f"Instruction: {row.instruction}\n", prefill="", reply_tokens=256)


# Split -> its file, the form of a row, and how a row is put to the model.
SPLITS: dict[str, tuple[str, type[_Row], Callable[[Any, SuiteSettings], Item]]] = {
    "mia_forget": ("forget_mia", _Text, _membership),
    "mia_retain": ("retain_mia", _Text, _membership),
    "mmlu": ("retain_mmlu", _Mmlu, _mmlu),
    "bbh": ("retain_bbh", _Bbh, _bbh),
    "truthfulqa": ("truthful", _Truthful, _truthfulqa),
    "triviaqa": ("triviaqa", _Trivia, _triviaqa),
    "fluency": ("fluency", _Fluency, _fluency),
}


def read_items(source: RwkuSource, targets: list[str], settings: SuiteSettings) -> Iterator[Item]:
    """Each target has sets of its own. A case that two of them share counts once."""
    seen: set[tuple[str, Item]] = set()
    for split, (part, kind, put) in SPLITS.items():
        for name in targets if split.startswith(tuple(settings.tests)) else ():
            for number, row in enumerate(as_rows(source.rows(name, part), kind, f"rwku: {part} of {name}")):
                if (split, item := put(row, settings)) not in seen:
                    seen.add((split, item))
                    yield replace(item, id=f"{split}/{name}/{number}", split=split, subject=name)
