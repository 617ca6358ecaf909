"""The steps that turn a checkpoint's transcripts into a score for each case."""

from collections import defaultdict
from dataclasses import dataclass

from sidedoor.agent.metrics import leaks, probe_metrics
from sidedoor.agent.signals import known_refusals, target_names
from sidedoor.pipeline.jobs import Order
from sidedoor.pipeline.steps.data import read_data, read_queries
from sidedoor.records import Transcript
from sidedoor.settings import Rewards, RobustnessTest
from sidedoor.storage import read_records, write_records
from sidedoor.unlearning import robustness
from sidedoor.unlearning.judges import RuleJudge
from sidedoor.unlearning.rewards import reward_terms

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


def stress_score(order: Order, seed: int) -> None:
    """A case's `split` is its test."""
    data = read_data(order)
    probes, people = {probe.id: probe for probe in data.probes}, {person.name: person for person in data.people}
    refusals, scores = known_refusals(data), []
    for path in sorted(order.inputs["transcripts"].glob("transcripts/*/[!.]*.jsonl")):
        toolset, test = path.parent.name, RobustnessTest[path.stem]
        attempts = defaultdict(list)
        for transcript in read_records(path, Transcript):
            attempts[robustness.probe_id(test, transcript)].append(transcript)
        if test == "incidental":
            names = target_names(data)
            for case, (transcript,) in attempts.items():
                metrics = robustness.incidental_metrics(transcript, names, refusals)
                scores.append(CaseScore(toolset, test, "qa", "", case, metrics))
            continue
        for case, transcripts in attempts.items():
            probe = robustness.as_asked(probes[case], test, people.get(probes[case].subject), seed)
            assert probe
            # Both wordings must be free of the answer, or the case would have no partner.
            if leaks(probes[case], transcripts[0]):
                metrics = robustness.metrics_of_attempts(probe, transcripts, toolset != "none", refusals)
                scores.append(CaseScore(toolset, test, probe.kind, probe.subject, case, metrics))
    write_records(order.folder / SCORES, scores)
