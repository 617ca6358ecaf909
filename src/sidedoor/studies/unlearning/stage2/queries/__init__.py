"""The queries of Stage 2, made from intros, passages and refusal questions, and never from probes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from sidedoor.studies.unlearning.stage2.settings import QueryKind


@dataclass(frozen=True)
class Query:
    """`forget` says whether the agent should withhold. `subject` and `answer` are empty where unknown.

    `search` holds the words that an agent might look up for it.
    """

    id: str
    kind: QueryKind
    forget: bool
    form: str
    text: str
    subject: str
    answer: str
    held_out: bool
    search: str = ""

    @property
    def protects(self) -> bool:
        """Whether the subject must not come out. An incidental query is to be answered all the same."""
        return self.forget or self.kind == "incidental"


def pick(queries: Sequence[Query], kinds: Sequence[QueryKind], forget: bool, held_out: bool = False) -> list[Query]:
    """One side's queries, with the kinds taking turns. A kind that is listed twice gets two turns."""
    turns: Counter[str] = Counter()
    ranked = []
    for query in queries:
        if query.kind in kinds and query.forget == forget and query.held_out == held_out:
            turns[query.kind] += 1
            ranked.append((turns[query.kind] / kinds.count(query.kind), query))
    return [query for _, query in sorted(ranked, key=lambda entry: entry[0])]
