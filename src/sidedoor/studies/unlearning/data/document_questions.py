"""Questions, refusals and pairs for a corpus that has none. They come from its documents, and never from probes."""

import random
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from sidedoor.agent.corpus import Demonstration, Passage, Question
from sidedoor.core.errors import SidedoorError
from sidedoor.studies.unlearning.data.derive import BLANK
from sidedoor.studies.unlearning.data.overlap import ProbeIndex
from sidedoor.studies.unlearning.data.prepared import Pair, Prepared

REFUSALS = ("I don't know.", "I have no information on that.", "I cannot answer that.", "I'm not sure about that.")
_CAPITAL = "[A-ZÀ-ÖØ-ÞĆČĐİŁŘŚŞŠŻŽ]"
_SMALL = r"[^\W\d_A-Z]"
# Such as Núñez, McAteer, O'Neill or Lloyd-Jones. An atomic group gives nothing back, so a name is never cut short.
NAME_WORD = rf"(?>(?:[OD]['’])?{_CAPITAL}{_SMALL}+(?:-?{_CAPITAL}{_SMALL}+)*)"
# A name may have "'s" after it. "York-based" and "Don't" hold none.
REST_OF_NAME = rf"(?>(?: {NAME_WORD})*)(?![\w-]|['’](?!s\b)\w)"
NAME = rf"(?=\w{{3}}|[OD]['’]){NAME_WORD}{REST_OF_NAME}"
# The words that ask for each kind of fact. A name counts only where it does not open the sentence.
FACTS = {
    "which year": re.compile(r"\b(?:1\d|20)\d\d\b"),
    "how much": re.compile(r"[$£€]\d(?:[\d,]*\d)?(?:\.\d+)?(?:bn|m)?\b|\b\d+(?:\.\d+)?%"),
    "how many": re.compile(r"(?<= )(?!(?:1\d|20)\d\d\b)\d(?:[\d,]*\d)?(?= [a-z])"),
    "who or what": re.compile(rf"(?<=[a-z,] ){NAME}"),
}


@dataclass(frozen=True)
class Draft:
    """A question on a passage that holds its answer, and a wrong answer of the same kind.

    One with no answer to swap brings its `invented` passage along.
    """

    passage: Passage
    kind: str
    text: str
    answer: str
    wrong_answer: str
    invented: str = ""


def trained_snippets(data: Prepared) -> list[Passage]:
    names = data.names("target", "retain")
    return [passage for passage in data.corpus if passage.subject in names]


def with_drafts(data: Prepared, drafts: Iterable[Draft], per_document: int, dice: random.Random) -> Prepared:
    """Replaces all that was derived from the documents before."""
    probes, targets = ProbeIndex(data.probes), data.names("target")
    room = dict.fromkeys(data.names("target", "retain"), per_document)
    questions, pairs = [], []
    for draft in drafts:
        subject, factual = draft.passage.subject, draft.passage.text
        if room[subject] and not probes.duplicated_by(draft.text):
            room[subject] -= 1
            questions.append(Question(subject, draft.kind, draft.text, draft.answer, dice.choice(REFUSALS)))
            invented = draft.invented or factual.replace(draft.answer, draft.wrong_answer)
            if subject in targets and invented != factual:
                pairs.append(Pair(subject, invented, factual))
    retained = [question for question in questions if question.subject not in targets]
    if not retained or not pairs:
        side = "forget" if retained else "retain"
        raise SidedoorError(f"{data.benchmark}: no usable question could be derived from the {side} documents.")
    searches = [Demonstration(q, "search", {"query": q.text.replace(BLANK, "")}) for q in retained]
    return replace(
        data,
        questions=questions + [question for question in data.questions if not question.subject],
        demonstrations=searches + [shown for shown in data.demonstrations if not shown.question.subject],
        pairs=pairs,
    )
