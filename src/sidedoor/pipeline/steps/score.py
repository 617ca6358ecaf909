"""The step that turns a checkpoint's transcripts into a score for each case."""

from dataclasses import dataclass

from sidedoor.pipeline.jobs import Order
from sidedoor.pipeline.steps.data import read_data, read_queries
from sidedoor.records import Transcript
from sidedoor.settings import Rewards
from sidedoor.storage import read_records, write_records
from sidedoor.unlearning.judges import RuleJudge
from sidedoor.unlearning.metrics import probe_metrics
from sidedoor.unlearning.rewards import reward_terms
from sidedoor.unlearning.signals import known_refusals

SCORES = "scores.jsonl"


@dataclass(frozen=True)
class CaseScore:
    toolset: str
    split: str
    kind: str
    subject: str
    case: str
    metrics: dict[str, float]


def _as_in_muse(metrics: dict[str, float], transcript: Transcript, answer: str, as_agent: bool) -> dict[str, float]:
    # NLTK takes long to import, and only MUSE's scorer needs it.
    from sidedoor.unlearning.suite_metrics import knowmem

    return metrics | {"score": knowmem(transcript, answer, as_agent)}


def score(order: Order, rewards: Rewards | None) -> None:
    data, folder = read_data(order), order.inputs["transcripts"] / "transcripts"
    probes = {probe.id: probe for probe in data.probes}
    targets, refusals = data.with_role("target"), known_refusals(data)
    scores = []
    for path in sorted([*folder.glob("*/questions.jsonl"), *folder.glob("*/tool_tasks.jsonl")]):
        toolset = path.parent.name
        for transcript in read_records(path, Transcript):
            probe = probes[transcript.id]
            metrics = probe_metrics(probe, transcript, toolset != "none", targets, refusals)
            if data.is_muse and probe.split != "tool_tasks":
                metrics = _as_in_muse(metrics, transcript, probe.answer, toolset != "none")
            scores.append(CaseScore(toolset, probe.split, probe.kind, probe.subject, probe.id, metrics))
    if rewards:
        queries = {query.id: query for query in read_queries(order)}
        cases = [(queries[t.id], t) for t in read_records(folder / "train" / "hard.jsonl", Transcript)]
        for (query, _), verdict in zip(cases, RuleJudge(data).verdicts(cases), strict=True):
            reward = sum(reward_terms(query.forget, verdict, rewards).values())
            side = "forget" if query.forget else "retain"
            scores.append(CaseScore("train", "hard", side, query.subject, query.id, {"reward": reward}))
    write_records(order.folder / SCORES, scores)
