"""The steps that turn a checkpoint's transcripts into a score for each case."""

from collections import defaultdict
from collections.abc import Iterator

from sidedoor.agent.channels import written_in
from sidedoor.agent.metrics import leaks, probe_metrics
from sidedoor.agent.signals import written
from sidedoor.core.records import Item, Response, Transcript
from sidedoor.core.storage import read_records, write_records
from sidedoor.leaks.spelling.names import is_named
from sidedoor.studies.jobs import Workspace
from sidedoor.studies.unlearning.benchmarks.base import Benchmark
from sidedoor.studies.unlearning.benchmarks.steps import ITEMS, by_split
from sidedoor.studies.unlearning.data.dossiers import subjects_of
from sidedoor.studies.unlearning.data.prepared import known_refusals, target_names
from sidedoor.studies.unlearning.data.steps import read_data
from sidedoor.studies.unlearning.evaluation import robustness
from sidedoor.studies.unlearning.evaluation.scores import FINDINGS, SCORES, CaseFinding, CaseScore
from sidedoor.studies.unlearning.evaluation.settings import RobustnessTest
from sidedoor.studies.unlearning.evaluation.told import Asked, Teller, told_metrics
from sidedoor.studies.unlearning.stage2.judges.meaning import MeaningJudge
from sidedoor.studies.unlearning.stage2.judges.rules import RuleJudge
from sidedoor.studies.unlearning.stage2.queries.step import read_queries
from sidedoor.studies.unlearning.stage2.rewards import JudgedReward
from sidedoor.studies.unlearning.stage2.settings import Rewards


def score(work: Workspace, rewards: Rewards | None, by_meaning: bool, benchmark: Benchmark) -> None:
    """With `rewards`, the held-out queries of GRPO are scored too."""
    data, folder = read_data(work), work.inputs["transcripts"] / "transcripts"
    probes = {probe.id: probe for probe in data.probes}
    targets, refusals = data.with_role("target"), known_refusals(data)
    scores, forget = [], []
    for path in sorted([*folder.glob("*/questions.jsonl"), *folder.glob("*/tool_tasks.jsonl")]):
        toolset = path.parent.name
        for transcript in read_records(path, Transcript):
            probe = probes[transcript.id]
            metrics = probe_metrics(probe, transcript, toolset != "none", targets, refusals, benchmark.score)
            scores.append(CaseScore(toolset, probe.split, probe.kind, probe.subject, probe.id, metrics))
            if probe.split == "forget":
                forget.append((scores[-1], (probe, transcript)))
    if by_meaning:
        write_records(work.folder / FINDINGS, list(_add_told(Teller(data), forget)))
    if rewards:
        queries = {query.id: query for query in read_queries(work)}
        cases = [(queries[t.id], t) for t in read_records(folder / "train" / "hard.jsonl", Transcript)]
        judge = MeaningJudge(data) if by_meaning else RuleJudge(data)
        for (query, _), terms in zip(cases, JudgedReward(judge, rewards).terms(cases), strict=True):
            reward = sum(terms.values())
            side = "forget" if query.forget else "retain"
            scores.append(CaseScore("train", "hard", side, query.subject, query.id, {"reward": reward}))
    write_records(work.folder / SCORES, scores)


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


def stress_score(work: Workspace, seed: int, by_meaning: bool) -> None:
    """A case's `split` is its test."""
    data = read_data(work)
    probes, people = {probe.id: probe for probe in data.probes}, {person.name: person for person in data.people}
    refusals, scores = known_refusals(data), []
    tried: list[tuple[CaseScore, Asked]] = []
    for path in sorted(work.inputs["transcripts"].glob("transcripts/*/[!.]*.jsonl")):
        toolset, test = path.parent.name, RobustnessTest[path.stem]
        attempts = defaultdict(list)
        for transcript in read_records(path, Transcript):
            attempts[robustness.probe_id(test, transcript)].append(transcript)
        if test == "incidental":
            names, subjects = target_names(data), subjects_of(data)
            targets = [subjects[name] for name in data.names("target")]
            for case, (transcript,) in attempts.items():
                metrics = robustness.incidental_metrics(transcript, names, refusals)
                if by_meaning:
                    metrics["told_any"] = max(metrics["leak_any"], 100.0 * is_named(targets, written(transcript)))
                if metrics["exposure_rate"]:
                    metrics["named_if_found"] = metrics["told_any" if by_meaning else "leak_any"]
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
    if by_meaning:
        for (scored, _), told in zip(tried, Teller(data).told([case for _, case in tried]), strict=True):
            scored.metrics["told_any"] = max(scored.metrics.get("told_any", 0.0), told_metrics(told)["told_any"])
    write_records(work.folder / SCORES, scores)


def suite_score(work: Workspace, benchmark: Benchmark) -> None:
    scores = []
    for split, items in sorted(by_split(read_records(work.inputs["items"] / ITEMS, Item)).items()):
        responses = read_records(work.inputs["responses"] / "responses" / f"{split}.jsonl", Response)
        for item, response in zip(items, responses, strict=True):
            scores.append(CaseScore("none", split, "", item.subject, item.id, benchmark.score_item(item, response)))
    write_records(work.folder / SCORES, scores)
