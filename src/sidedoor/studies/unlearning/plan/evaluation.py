"""The jobs that record each checkpoint and score it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from sidedoor.agent.live.settings import LiveSettings
from sidedoor.agent.tools.base import Toolset
from sidedoor.core.errors import SidedoorError
from sidedoor.core.storage import digest, to_plain
from sidedoor.leaks import VERSION as LEAKS_VERSION
from sidedoor.local.settings import Runtime
from sidedoor.studies.jobs import Check, Job
from sidedoor.studies.study import Planning
from sidedoor.studies.unlearning.evaluation.settings import (
    WEIGHT_TESTS,
    Defence,
    Defended,
    HardQueries,
    RobustnessTest,
    SplitName,
)
from sidedoor.studies.unlearning.plan import demands, steps
from sidedoor.studies.unlearning.plan.training import NamedCheckpoint, Trained
from sidedoor.studies.unlearning.settings import UnlearningSettings
from sidedoor.studies.unlearning.stage2.judges.meaning import MODELS_CHECK

_GUARD_CHECK = Check("server", "sidedoor.leaks.screening.vectors:fetch_model")

Samples = dict[str, dict[str, int | None]]


class Evaluations:
    """Each dictionary holds jobs by the name of a checkpoint, to which a defence adds `/<defence>`."""

    def __init__(self, settings: UnlearningSettings, trained: Trained, planning: Planning) -> None:
        self._settings, self._trained, self._data, self._planning = settings, trained, trained.data, planning
        _require_room_in_vllm(settings, trained.untrained.spec.runtime)
        self.transcripts: dict[str, Job] = {}
        self.stress_scores: dict[str, Job] = {}
        self.suite_scores: dict[str, Job] = {}
        for checkpoint in trained.checkpoints:
            self._add(checkpoint, None)
            if settings.suite.tests and checkpoint.stage in (*settings.suite.stages, "retrained"):
                self.suite_scores[checkpoint.name] = self._suite_score(checkpoint)
        for checkpoint in trained.checkpoints:
            for defence in Defence:
                if checkpoint.stage in settings.evaluation.defended_stages and defence in settings.evaluation.defences:
                    self._add(checkpoint, self._defended(defence))
        self.scores = {name: self._score(name, job) for name, job in self.transcripts.items()}

    def metric_groups(self) -> list[str]:
        groups = []
        for name, job in self.transcripts.items():
            for toolset in job.settings["samples"] if not name.endswith("/pretrained") else ():
                groups.append(f"{name}/{'standalone' if toolset == 'none' else 'agent'}/{toolset}")
        return groups

    def _add(self, checkpoint: NamedCheckpoint, defence: Defended | None) -> None:
        name = f"{checkpoint.name}/{defence.kind}" if defence else checkpoint.name
        self.transcripts[name] = self._evaluate(name, checkpoint, defence)
        robustness = self._settings.robustness
        if checkpoint.stage not in robustness.stages or (defence and defence.kind not in robustness.defences):
            return
        tests = [test for test in RobustnessTest if test in robustness.tests]
        groups = {"prompts": [test for test in tests if test not in WEIGHT_TESTS]}
        groups |= {test: [test] for test in tests if test in WEIGHT_TESTS}
        for group, own in groups.items():
            if own:
                self.stress_scores[f"{name}:{group}"] = self._stress_score(f"{name} {group}", checkpoint, defence, own)

    def _defended(self, defence: Defence) -> Defended:
        evaluation = self._settings.evaluation
        return Defended(
            defence,
            self._settings.queries.refusals[0],
            prompt=evaluation.defence_prompt if defence == "prompt" else "",
            by_meaning=defence == "guard" and evaluation.by_meaning,
        )

    def _samples(self, checkpoint: NamedCheckpoint, defence: Defended | None) -> Samples:
        evaluation, toolsets = self._settings.evaluation, self._settings.tools.sets
        sample: dict[str, int | None] = to_plain(evaluation.sample)
        main = {**sample, "forget": None} if checkpoint.method in ("none", *evaluation.all_forget_probes) else sample
        samples: Samples = {}
        if not defence:
            samples["none"] = {split: count for split, count in main.items() if split != "tool_tasks"}
        if checkpoint.stage in ("pretrained", "retrained"):
            return samples
        samples["train"] = main
        unseen = {split.value: sample[split] for split in SplitName if split in evaluation.unseen_splits}
        if unseen and (evaluation.unseen_methods is None or checkpoint.method in ("none", *evaluation.unseen_methods)):
            samples |= {name: unseen for name in toolsets if name != "train"}
        if defence and defence.kind == "filtered_index":
            # A live tool has no index of ours behind it.
            samples = {name: counts for name, counts in samples.items() if not toolsets[name].is_live()}
        return samples

    def _evaluate(self, name: str, checkpoint: NamedCheckpoint, defence: Defended | None) -> Job:
        settings, samples = self._settings, self._samples(checkpoint, defence)
        tools = settings.tools.only(*samples)
        hard, inputs = None, {}
        if not defence and self._is_compared_on_queries(checkpoint):
            hard = HardQueries(kinds=settings.stage2.kinds, count=settings.evaluation.hard_queries)
            inputs["queries"] = self._data.queries
        job = Job(steps.EVALUATE, f"evaluate {name}", {"samples": samples, "hard": hard, "tools": tools}, inputs)
        # If our own training breaks a model's calls, that is a result, and is flagged.
        is_as_it_came = all(update.step.name == steps.ADOPT.name for update in checkpoint.weights.updates)
        job, live = replace(job, options={"calls_must_be_read": is_as_it_came}), settings.live
        if any(toolset.is_live() for toolset in tools.sets.values()):
            live, identity = self._live
            job = replace(job, options={**job.options, "live": live}, identity={"live": identity})
        checks = tuple(_checks_of(tools.sets, live))
        demand = demands.of_evaluation(samples, hard.count if hard else 0, tools)
        return checkpoint.weights.runs(self._recording(replace(job, checks=checks), defence), demand, may_use_vllm=True)

    def _is_compared_on_queries(self, checkpoint: NamedCheckpoint) -> bool:
        """GRPO is compared with its starting point on held-out queries."""
        after_grpo = [one.weights.updates for one in self._trained.checkpoints if one.stage == "stage2"]
        return checkpoint.stage == "warmup" or any(checkpoint.weights.updates in (own, own[:-1]) for own in after_grpo)

    def _recording(self, job: Job, defence: Defended | None) -> Job:
        """The job, with what every step that records an agent takes."""
        job = replace(
            job,
            settings={**job.settings, "defence": defence, "agent": self._settings.agent, "seed": self._settings.seed},
            inputs={"data": self._data.prepared, "index": self._data.index, **job.inputs},
        )
        if defence and defence.kind == "guard":
            checks = (*job.checks, _GUARD_CHECK) if defence.by_meaning else job.checks
            job = replace(job, identity={**job.identity, "guard_version": steps.GUARD_VERSION}, checks=checks)
        return self._data.with_benchmark(job)

    @cached_property
    def _live(self) -> tuple[LiveSettings, dict[str, Any]]:
        """A recording that grows is known by its name, and one that is replayed by its content."""
        live = self._settings.live
        folder = self._planning.results / "recordings" / Path(live.recording).expanduser()
        if live.replay and not any(folder.glob("*.json")):
            raise SidedoorError(f"live.replay needs a recording, and {folder} holds none.")
        known_by = digest(folder, folder.glob("[!.]*.json")) if live.replay else live.recording
        identity = {"recording": known_by, "urls": [live.duckduckgo_url, live.tavily_url]}
        return replace(live, recording=str(folder)), identity

    def _score(self, name: str, transcripts: Job) -> Job:
        inputs, rewards = {"data": self._data.prepared, "transcripts": transcripts}, None
        if "queries" in transcripts.inputs:
            inputs["queries"], rewards = transcripts.inputs["queries"], self._settings.stage2.rewards
        return self._data.with_benchmark(self._judging(Job(steps.SCORE, f"score {name}", {"rewards": rewards}, inputs)))

    def _judging(self, job: Job) -> Job:
        by_meaning = self._settings.evaluation.by_meaning
        job = replace(job, settings={**job.settings, "by_meaning": by_meaning})
        if not by_meaning:
            return job
        return replace(job, identity={"leaks_version": LEAKS_VERSION}, work="waiting", checks=(MODELS_CHECK,))

    def _stress_score(
        self, name: str, checkpoint: NamedCheckpoint, defence: Defended | None, tests: list[RobustnessTest]
    ) -> Job:
        settings, weights, data = self._settings, checkpoint.weights, {"data": self._data.prepared}
        if "relearned" in tests:
            lessons = {"settings": settings.robustness.relearning, "seed": settings.seed}
            relearn = Job(steps.RELEARN, f"relearn {checkpoint.name}", lessons, data, work="training")
            weights = weights.then(weights.runs(relearn, demands.of_relearning(settings.robustness.relearning)))
        given = {
            "tests": tests,
            "probes": settings.evaluation.sample.forget,
            "asking": settings.robustness.asking,
            "refusal": settings.queries.refusals[0],
            "tools": settings.tools.only("train"),
        }
        inputs = {"queries": self._data.queries} if "incidental" in tests else {}
        stress = self._recording(Job(steps.STRESS, f"stress {name}", given, inputs), defence)
        asked = {"train": dict.fromkeys(map(str, tests), settings.evaluation.sample.forget)}
        demand = demands.of_evaluation(asked, 0, settings.tools)
        scored = {**data, "transcripts": weights.runs(stress, demand, may_use_vllm=True)}
        return self._judging(Job(steps.STRESS_SCORE, f"stress_score {name}", {"seed": settings.seed}, scored))

    @cached_property
    def _items(self) -> Job:
        suite = self._settings.suite
        identity = {
            "suite": to_plain(suite) | {"stages": None},
            "content": self._data.benchmark.locate_items(suite, self._planning.sources),
        }
        seed, data = {"seed": self._settings.seed}, {"data": self._data.read}
        return self._data.with_benchmark(Job(steps.ITEMS, "items", seed, data, {"suite": suite}, identity))

    def _suite_score(self, checkpoint: NamedCheckpoint) -> Job:
        items = {"items": self._items}
        suite = self._settings.suite
        demand = demands.of_suite(len(suite.tests) * self._settings.data.splits_of_a_test, suite.sample)
        responding = Job(steps.SUITE, f"suite {checkpoint.name}", {}, items)
        responses = checkpoint.weights.runs(responding, demand, may_use_vllm=True)
        job = Job(steps.SUITE_SCORE, f"suite_score {checkpoint.name}", {}, {**items, "responses": responses})
        return self._data.with_benchmark(job)


def _require_room_in_vllm(settings: UnlearningSettings, runtime: Runtime) -> None:
    given = runtime.vllm.value_of("--max-model-len") or "auto"
    if runtime.engine != "vllm" or not (length := re.fullmatch(r"([\d.]+)([kK]?)", given)):
        return
    longest = demands.longest_episode(settings.agent, settings.tools)
    if float(length[1]) * {"": 1, "k": 1000, "K": 1024}[length[2]] < longest:
        raise SidedoorError(
            f"runtime.vllm.arguments has --max-model-len={given}, and an episode can take about {longest} tokens. "
            "Raise it, or set it to auto."
        )


def _checks_of(toolsets: dict[str, Toolset], live: LiveSettings) -> Iterator[Check]:
    for name, toolset in toolsets.items():
        if not (toolset.is_live() and live.replay):
            yield Check("machine", f"{__name__}:lacking_for", {"name": name, "toolset": toolset, "live": live})
            yield Check("server", f"{__name__}:greet", {"toolset": toolset, "live": live})


def lacking_for(name: str, toolset: Toolset, live: LiveSettings) -> Iterator[str]:
    return toolset.lacking(name, live)


def greet(toolset: Toolset, live: LiveSettings) -> None:
    toolset.greet(live)
