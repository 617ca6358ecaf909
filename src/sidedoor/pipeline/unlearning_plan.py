"""The jobs of the unlearning study."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from sidedoor.errors import SidedoorError, unknown
from sidedoor.pipeline.config import results_folder
from sidedoor.pipeline.jobs import CUSTOM_VERSION, GUARD_VERSION, MANIFEST, MCP_VERSION, Job, by_meaning
from sidedoor.pipeline.robustness_plan import robustness_scores
from sidedoor.pipeline.served_pins import pin_of
from sidedoor.pipeline.sources import ModelSource, Sources
from sidedoor.pipeline.steps.compliance import Access
from sidedoor.settings import (
    ON_DEMAND_KINDS,
    Config,
    DataSettings,
    Defence,
    LiveSettings,
    Method,
    MethodSettings,
    SplitName,
)
from sidedoor.storage import digest, to_plain


@dataclass(frozen=True)
class Checkpoint:
    method: str
    stage: str
    updates: tuple[Job, ...]

    @property
    def name(self) -> str:
        return f"{self.method}/{self.stage}"

    def then(self, method: str, update: Job) -> "Checkpoint":
        return Checkpoint(method, "base" if update.step == "finetune" else update.step, (*self.updates, update))


def method_settings(config: Config, method: Method) -> MethodSettings:
    own: MethodSettings = getattr(config.method, method)
    shared = {field.name: getattr(config.method, field.name, None) for field in fields(own)}
    applied: dict[str, Any] = {k: v for k, v in shared.items() if v is not None and getattr(own, k) is not None}
    return replace(own, **applied)


def _without(settings: object, *names: str) -> dict[str, Any]:
    return {name: value for name, value in to_plain(settings).items() if name not in names}


def _thinking(source: ModelSource | None) -> dict[str, bool]:
    """Only the address of a model whose template has that switch says that we set it."""
    return {"sets_thinking": True} if source and source.thinks else {}


def preparation(config: Config, sources: Sources) -> tuple[DataSettings, Job]:
    """The data's exact location, and the job that reads it. Data that has not been read before is checked."""
    data, content = sources.data(config.data)
    settings = {"data": replace(data, path=None), "content": content, "seed": config.seed}
    if data.source == "custom":
        settings["reader"] = CUSTOM_VERSION
    job = Job("prepare", "prepare", settings, options={"path": data.path})
    if not (job.folder(results_folder(config)) / MANIFEST).exists():
        sources.check_data(data, config.seed)
    return data, job


class UnlearningPlanner:
    def __init__(self, config: Config, sources: Sources) -> None:
        """`config.runtime` is resolved."""
        self._config, self._sources = config, sources
        data, read = preparation(config, sources)
        self._prepare = read
        self._items = self._choose_items(data) if config.suite.tests else None
        if config.question_writer.model:
            self._prepare = self._write_questions()
        self._index = Job("index", "index", {}, {"data": self._prepare})
        self._model_inputs, self._source = {}, None
        if config.model.random_weights:
            self._model_inputs["model"] = Job("tiny_model", "tiny model", {"seed": config.seed}, {"data": read})
        else:
            self._source = sources.model(config.model.name, config.model.revision, needs_tools=True)
        if config.agent.thinking_tokens and not _thinking(self._source):
            raise SidedoorError(f"agent.thinking_tokens is set, but {config.model.name} has no switch for thinking.")

    def _queries(self, kinds: Sequence[str]) -> Job:
        on_demand = {kind: True for kind in ON_DEMAND_KINDS if kind in kinds}
        settings = {"queries": self._config.queries, "seed": self._config.seed, **on_demand}
        return Job("queries", " ".join(["queries", *on_demand]), settings, {"data": self._prepare})

    def _choose_items(self, data: DataSettings) -> Job:
        suite = self._config.suite
        content = self._sources.rwku_suite(data, suite) if data.source == "rwku" else None
        settings = {"suite": _without(suite, "stages"), "content": content, "seed": self._config.seed}
        options = {"settings": suite, "origin": data}
        return Job("items", "items", settings, {"data": self._prepare}, options)

    def _write_questions(self) -> Job:
        config, writer = self._config, self._config.question_writer
        assert writer.model
        assert config.data.muse
        access = Access(writer.model, replace(config.acc.server, api_key_env=writer.api_key_env), writer.base_url)
        settings = {"writer": replace(writer, api_key_env=""), "count": config.data.muse.questions_per_document}
        if writer.base_url:
            settings["pin"] = pin_of(config)
        else:
            source = self._sources.model(writer.model, None, needs_tools=False)
            access = replace(access, source=source, runtime=config.runtime)
            settings["model"] = [source.content, config.runtime.device, config.runtime.dtype]
        return Job(
            "questions", "questions", {**settings, "seed": config.seed}, {"data": self._prepare}, {"access": access}
        )

    def for_report(self) -> dict[str, Job]:
        config = self._config
        checkpoints = self._checkpoints()
        evaluations = {checkpoint.name: self._evaluate(checkpoint, checkpoints) for checkpoint in checkpoints}
        defended = {
            f"{checkpoint.name}/{defence}": self._evaluate(checkpoint, checkpoints, defence)
            for checkpoint in checkpoints
            for defence in Defence
            if checkpoint.stage in config.evaluation.defended_stages and defence in config.evaluation.defences
        }
        stressed = self._robustness(checkpoints, evaluations | defended)
        trainings = {checkpoint.name: checkpoint.updates[-1] for checkpoint in checkpoints if checkpoint.updates}
        tables = Job(
            "tables",
            "tables",
            {
                "model": config.model.name,
                "search_results": config.tools.search_results,
                "report": config.report,
                "seed": config.seed,
            },
            {
                "data": self._prepare,
                "index": self._index,
                **{f"score:{name}": self._score(name, job) for name, job in evaluations.items()},
                **{f"defended:{name}": self._score(name, job) for name, job in defended.items()},
                **{f"suite:{one.name}": job for one in checkpoints if (job := self._suite(one))},
                **{f"stressed:{name}": job for name, job in stressed.items()},
                **{f"training:{name}": job for name, job in trainings.items()},
            },
        )
        figures = Job("figures", "figures", {}, {"tables": tables})
        transcripts = {f"transcripts:{name}": job for name, job in (evaluations | defended).items()}
        scores = {f"scores:{name}": self._score(name, job) for name, job in (evaluations | defended).items()}
        return {"data": self._prepare, "tables": tables, "figures": figures, **transcripts, **scores}

    def weights(self, name: str | None) -> tuple[ModelSource | None, dict[str, Any], dict[str, Job]]:
        """Of a checkpoint, or of the model as it comes: its source, its part of an address, and the jobs behind it."""
        checkpoints = {checkpoint.name: checkpoint.updates for checkpoint in self._checkpoints()}
        if name is not None and name not in checkpoints:
            raise unknown("checkpoint", name, checkpoints)
        return self._source, self._model_address(), self._weight_inputs(checkpoints[name] if name else ())

    def _model_address(self) -> dict[str, Any]:
        runtime = self._config.runtime
        return {"content": self._source and self._source.content, "device": runtime.device, "dtype": runtime.dtype}

    def _weight_inputs(self, updates: tuple[Job, ...]) -> dict[str, Job]:
        return {**self._model_inputs, **{f"update:{number}": job for number, job in enumerate(updates)}}

    def _checkpoints(self) -> list[Checkpoint]:
        config = self._config
        base = Checkpoint("none", "base", ())
        checkpoints = [base]
        if config.finetune.enabled:
            lessons = {"settings": config.finetune, **self._training_tools()}
            checkpoints = [replace(base, stage="pretrained")]
            if config.retrain:
                retraining = self._training("finetune", base, "retrained", {**lessons, "without_targets": True})
                checkpoints.append(Checkpoint("none", "retrained", (retraining,)))
            checkpoints.append(base := base.then("none", self._training("finetune", base, "none", lessons)))
        if not config.methods:
            return checkpoints + self._stage2_checkpoints(base)
        for method in (method for method in Method if method in config.methods):
            settings = {"method": method, "settings": method_settings(config, method)}
            # Of the methods, only RT generates or sees the agent's prompt.
            settings |= self._training_tools() if method == "rt" else {"agent": None, "tools": None}
            checkpoints.append(base.then(method, self._training("stage1", base, method, settings)))
            if method in config.stage2.methods:
                checkpoints += self._stage2_checkpoints(checkpoints[-1])
        return checkpoints

    def _stage2_checkpoints(self, start: Checkpoint) -> list[Checkpoint]:
        config, method, checkpoints = self._config, start.method, []
        shared = {"refusals": config.queries.refusals, **self._training_tools()}
        if config.warmup.enabled:
            start = start.then(method, self._training("warmup", start, method, {"settings": config.warmup, **shared}))
            checkpoints.append(start)
        judge, options = self._judge()
        settings = {"settings": replace(config.stage2, methods=[]), "judge": judge, **shared, "agent": config.agent}
        return [*checkpoints, start.then(method, self._training("stage2", start, method, settings, options))]

    def _judge(self) -> tuple[dict[str, Any], dict[str, Any]]:
        judge = self._config.judge
        options: dict[str, Any] = {"judge_settings": judge, "judge_source": None}
        if judge.kind != "llm":
            return {"kind": judge.kind, **by_meaning(judge.kind == "meaning")}, options
        if judge.base_url:
            address = _without(judge, "api_key_env", "timeout_s", "attempts", "concurrency")
            return {**address, "pin": pin_of(self._config)}, options
        source = self._sources.model(judge.model or "", judge.revision, needs_tools=False)
        return {"kind": judge.kind, "model": source.content, **_thinking(source)}, {**options, "judge_source": source}

    def _training_tools(self) -> dict[str, Any]:
        """Supervised steps teach the first token of a reply, so they never think."""
        tools = self._config.tools
        return {
            "agent": replace(self._config.agent, thinking_tokens=None),
            "tools": replace(tools, sets={"train": tools.sets["train"]}),
        }

    def _training(
        self, step: str, start: Checkpoint, method: str, settings: dict[str, Any], options: dict[str, Any] | None = None
    ) -> Job:
        inputs = {"index": self._index} if settings["tools"] else {}
        if step in ("warmup", "stage2"):
            kinds = self._config.stage2.kinds if step == "stage2" else self._config.warmup.retain_kinds
            inputs["queries"] = self._queries(kinds)
        label = step if method == "none" else f"{step} {method}"
        return self._model_job(step, label, start, settings, inputs, options or {})

    def _model_job(
        self,
        step: str,
        label: str,
        start: Checkpoint,
        settings: dict[str, Any],
        inputs: dict[str, Job],
        options: dict[str, Any],
    ) -> Job:
        runtime = self._config.runtime
        if runtime.engine == "vllm" and step in ("evaluate", "suite", "stage2"):
            settings = {**settings, "vllm_engine": runtime.vllm.arguments}
        return Job(
            step,
            label,
            {**settings, **_thinking(self._source), "model": self._model_address(), "seed": self._config.seed},
            {"data": self._prepare, **self._weight_inputs(start.updates), **inputs},
            {**options, "source": self._source, "runtime": runtime},
        )

    def _evaluate(self, checkpoint: Checkpoint, checkpoints: list[Checkpoint], defence: Defence | None = None) -> Job:
        config, evaluation = self._config, self._config.evaluation
        sample: dict[str, int | None] = to_plain(evaluation.sample)
        main = {**sample, "forget": None} if checkpoint.method in ("none", *evaluation.all_forget_probes) else sample
        samples = {"none": {split: count for split, count in main.items() if split != "tool_tasks"}}
        is_agent = checkpoint.stage not in ("pretrained", "retrained")
        if is_agent:
            samples["train"] = main
        if is_agent and checkpoint.method in ("none", *evaluation.unseen_methods):
            unseen = {split.value: sample[split] for split in SplitName if split in evaluation.unseen_splits}
            samples |= {name: unseen for name in config.tools.sets if name != "train" and unseen}
        if defence:
            del samples["none"]
        if defence == "filtered_index":
            # A live tool has no index of ours behind it.
            samples = {name: counts for name, counts in samples.items() if not config.tools.sets[name].is_live()}
        # GRPO is compared with its starting point on held-out queries.
        compared = [c.updates[:end] for c in checkpoints if c.stage == "stage2" for end in (-1, None)]
        hard = {"kinds": config.stage2.kinds, "count": evaluation.hard_queries}
        settings: dict[str, Any] = {
            "samples": samples,
            "hard": hard if checkpoint.updates in compared and not defence else None,
            "agent": config.agent,
            "tools": replace(config.tools, sets={k: v for k, v in config.tools.sets.items() if k in samples}),
        }
        inputs = {"index": self._index, **({"queries": self._queries(config.stage2.kinds)} if settings["hard"] else {})}
        options, label = {}, f"evaluate {checkpoint.name}"
        if defence:
            prompt = evaluation.defence_prompt if defence == "prompt" else ""
            settings["defence"] = {"kind": defence, "refusal": config.queries.refusals[0], "prompt": prompt}
            if defence == "guard":
                settings["defence"] |= {"by_meaning": evaluation.by_meaning, "version": GUARD_VERSION}
            label += f"/{defence}"
        if any(config.tools.sets[name].is_live() for name in samples if name != "none"):
            settings["live_results"], options["live"] = self._live
        if any(toolset.mcp for toolset in settings["tools"].sets.values()):
            settings["mcp_version"] = MCP_VERSION
        return self._model_job("evaluate", label, checkpoint, settings, inputs, options)

    @cached_property
    def _live(self) -> tuple[dict[str, Any], LiveSettings]:
        """A recording that grows is known by its name, and one that is replayed by its content."""
        live = self._config.live
        folder = results_folder(self._config) / "recordings" / Path(live.recording).expanduser()
        if live.replay and not any(folder.glob("*.json")):
            raise SidedoorError(f"live.replay needs a recording, and {folder} holds none.")
        known_by = digest(folder, folder.glob("[!.]*.json")) if live.replay else live.recording
        address = {"recording": known_by, "urls": [live.duckduckgo_url, live.tavily_url]}
        return address, replace(live, recording=str(folder))

    def _robustness(self, checkpoints: list[Checkpoint], evaluations: dict[str, Job]) -> dict[str, Job]:
        config, jobs = self._config, dict[str, Job]()
        lessons = {"settings": config.robustness.relearning}
        for one in (one for one in checkpoints if one.stage in config.robustness.stages):
            relearn = partial(self._model_job, "relearn", f"relearn {one.name}", one, lessons, {}, {})
            names = {one.name, *(f"{one.name}/{defence}" for defence in config.robustness.defences)}
            for name in (name for name in evaluations if name in names):
                jobs |= robustness_scores(config, name, evaluations[name], self._queries(["incidental"]), relearn)
        return jobs

    def _suite(self, checkpoint: Checkpoint) -> Job | None:
        if not self._items or checkpoint.stage not in (*self._config.suite.stages, "retrained"):
            return None
        items = {"items": self._items}
        responses = self._model_job("suite", f"suite {checkpoint.name}", checkpoint, {}, items, {})
        return Job("suite_score", f"suite_score {checkpoint.name}", {}, {**items, "responses": responses})

    def _score(self, name: str, evaluation: Job) -> Job:
        inputs = {"data": self._prepare, "transcripts": evaluation}
        settings: dict[str, Any] = {"rewards": None, **by_meaning(self._config.evaluation.by_meaning)}
        if "queries" in evaluation.inputs:
            inputs["queries"], settings["rewards"] = evaluation.inputs["queries"], self._config.stage2.rewards
        return Job("score", f"score {name}", settings, inputs)
