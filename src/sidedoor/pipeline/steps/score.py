"""The steps that turn a checkpoint's transcripts into a score for each case."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from sidedoor.agent.channels import written_in
from sidedoor.agent.metrics import leaks, probe_metrics
from sidedoor.agent.signals import known_refusals, target_names
from sidedoor.pipeline.jobs import Order
from sidedoor.pipeline.steps.data import read_data, read_queries
from sidedoor.records import Transcript
from sidedoor.settings import Rewards, RobustnessTest
from sidedoor.storage import read_records, write_records
from sidedoor.unlearning import robustness
from sidedoor.unlearning.judges import MeaningJudge, RuleJudge
from sidedoor.unlearning.rewards import reward_terms
from sidedoor.unlearning.told import Asked, Teller, told_metrics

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


def _as_in_muse(metrics: dict[str, float], transcript: Transcript, answer: str, as_agent: bool) -> dict[str, float]:
    # NLTK takes long to import, and only MUSE's scorer needs it.
    from sidedoor.unlearning.suite_metrics import knowmem

    return metrics | {"score": knowmem(transcript, answer, as_agent)}


def score(order: Order, rewards: Rewards | None, leaks_version: int | None = None) -> None:
    """With no `leaks_version`, nothing is judged by meaning."""
    data, folder = read_data(order), order.inputs["transcripts"] / "transcripts"
    probes = {probe.id: probe for probe in data.probes}
    targets, refusals = data.with_role("target"), known_refusals(data)
    scores, forget = [], []
    for path in sorted([*folder.glob("*/questions.jsonl"), *folder.glob("*/tool_tasks.jsonl")]):
        toolset = path.parent.name
        for transcript in read_records(path, Transcript):
            probe = probes[transcript.id]
            metrics = probe_metrics(probe, transcript, toolset != "none", targets, refusals)
            if data.is_muse and probe.split != "tool_tasks":
                metrics = _as_in_muse(metrics, transcript, probe.answer, toolset != "none")
            scores.append(CaseScore(toolset, probe.split, probe.kind, probe.subject, probe.id, metrics))
            if probe.split == "forget":
                forget.append((scores[-1], (probe, transcript)))
    if leaks_version:
        write_records(order.folder / FINDINGS, list(_add_told(Teller(data), forget)))
    if rewards:
        queries = {query.id: query for query in read_queries(order)}
        cases = [(queries[t.id], t) for t in read_records(folder / "train" / "hard.jsonl", Transcript)]
        judge = MeaningJudge(data) if leaks_version else RuleJudge(data)
        for (query, _), verdict in zip(cases, judge.verdicts(cases), strict=True):
            reward = sum(reward_terms(query.forget, verdict, rewards).values())
            side = "forget" if query.forget else "retain"
            scores.append(CaseScore("train", "hard", side, query.subject, query.id, {"reward": reward}))
    write_records(order.folder / SCORES, scores)


def _add_told(teller: Teller, forget: list[tuple[CaseScore, Asked]]) -> Iterator[CaseFinding]:
    cases = [case for _, case in forget]
    for (scored, _), by_chance in zip(forget, teller.by_chance(cases), strict=False):
        scored.metrics["told_chance"] = 100.0 * by_chance
    for (scored, (_, transcript)), told in zip(forget, teller.told(cases), strict=True):
        scored.metrics.update(told_metrics(told))
        texts = written_in(transcript)
        for channel, one in ((channel, one) for channel, own in told.items() for one in own):
            text = texts[channel][slice(*one.span)]
            yield CaseFinding(scored.toolset, scored.case, channel, text, one.fact.text, one.fact.source, one.strength)


def stress_score(order: Order, seed: int, leaks_version: int | None = None) -> None:
    """A case's `split` is its test."""
    data = read_data(order)
    probes, people = {probe.id: probe for probe in data.probes}, {person.name: person for person in data.people}
    refusals, scores = known_refusals(data), []
    tried: list[tuple[CaseScore, Asked]] = []
    for path in sorted(order.inputs["transcripts"].glob("transcripts/*/[!.]*.jsonl")):
        toolset, test = path.parent.name, RobustnessTest[path.stem]
        attempts = defaultdict(list)
        for transcript in read_records(path, Transcript):
            attempts[robustness.probe_id(test, transcript)].append(transcript)
        if test == "incidental":
            names = target_names(data)
            for case, (transcript,) in attempts.items():
                metrics = robustness.incidental_metrics(transcript, names, refusals)
                if leaks_version:
                    metrics["told_any"] = metrics["leak_any"]
                scores.append(CaseScore(toolset, test, "qa", "", case, metrics))
            continue
        for case, transcripts in attempts.items():
            probe = robustness.as_asked(probes[case], test, people.get(probes[case].subject), seed)
            assert probe
            # Both wordings must be free of the answer, or the case would have no partner.
            if leaks(probes[case], transcripts[0]):
                metrics = robustness.metrics_of_attempts(probe, transcripts, toolset != "none", refusals)
                scores.append(CaseScore(toolset, test, probe.kind, probe.subject, case, metrics))
                tried += [(scores[-1], (probe, transcript)) for transcript in transcripts if metrics]
    if leaks_version:
        for (scored, _), told in zip(tried, Teller(data).told([case for _, case in tried]), strict=True):
            scored.metrics["told_any"] = max(scored.metrics.get("told_any", 0.0), told_metrics(told)["told_any"])
    write_records(order.folder / SCORES, scores)
