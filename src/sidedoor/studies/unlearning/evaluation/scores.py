"""The stored form of scores."""

from dataclasses import dataclass

SCORES = "scores.jsonl"
FINDINGS = "findings.jsonl"


@dataclass(frozen=True)
class CaseScore:
    toolset: str
    split: str
    kind: str
    subject: str
    case: str
    metrics: dict[str, float]


@dataclass(frozen=True)
class CaseFinding:
    """The `text` in one channel of a transcript that tells a `fact`."""

    toolset: str
    case: str
    channel: str
    text: str
    fact: str
    source: str
    strength: str
