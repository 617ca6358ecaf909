"""The jobs of the unlearning study."""

from dataclasses import dataclass, fields, replace
from typing import Any

from sidedoor.errors import unknown
from sidedoor.pipeline.config import results_folder
from sidedoor.pipeline.jobs import MANIFEST, Job
from sidedoor.pipeline.sources import ModelSource, check_data, pin_data, pin_model
from sidedoor.settings import Config, Method, MethodSettings, SplitName
from sidedoor.storage import to_plain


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


class UnlearningPlanner:
    def __init__(self, config: Config) -> None:
        """`config.runtime` is resolved."""
        self._config = config
        data, content = pin_data(config.data)
        self._prepare = Job(
            "prepare",
            "prepare",
            {"data": replace(data, path=None), "content": content, "seed": config.seed},
            options={"path": data.path},
        )
        if not (self._prepare.folder(results_folder(config)) / MANIFEST).exists():
            check_data(data, config.seed)
        self._index = Job("index", "index", {}, {"data": self._prepare})
        queries = {"queries": config.queries, "seed": config.seed}
        self._queries = Job("queries", "queries", queries, {"data": self._prepare})
        self._model_inputs, self._source = {}, None
        if config.model.random_weights:
            self._model_inputs["model"] = Job(
                "tiny_model", "tiny model", {"seed": config.seed}, {"data": self._prepare}
            )
        else:
            self._source = pin_model(config.model.name, config.model.revision, needs_tools=True)

    def for_report(self) -> dict[str, Job]:
        config = self._config
        checkpoints = self._checkpoints()
        evaluations = {checkpoint.name: self._evaluate(checkpoint, checkpoints) for checkpoint in checkpoints}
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
                **{f"training:{name}": job for name, job in trainings.items()},
            },
        )
        figures = Job("figures", "figures", {}, {"tables": tables})
        transcripts = {f"transcripts:{name}": job for name, job in evaluations.items()}
        return {"data": self._prepare, "tables": tables, "figures": figures, **transcripts}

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
            finetune = self._training("finetune", base, "none", {"settings": config.finetune, **self._training_tools()})
            checkpoints = [replace(base, stage="pretrained"), base := base.then("none", finetune)]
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
        settings = {"settings": replace(config.stage2, methods=[]), "judge": judge, **shared}
        return [*checkpoints, start.then(method, self._training("stage2", start, method, settings, options))]

    def _judge(self) -> tuple[dict[str, Any], dict[str, Any]]:
        judge = self._config.judge
        options: dict[str, Any] = {"judge_settings": judge, "judge_source": None}
        if judge.kind == "rules":
            return {"kind": judge.kind}, options
        if judge.base_url:
            return _without(judge, "api_key_env", "timeout_s", "attempts", "concurrency"), options
        source = pin_model(judge.model or "", judge.revision, needs_tools=False)
        return {"kind": judge.kind, "model": source.content}, {**options, "judge_source": source}

    def _training_tools(self) -> dict[str, Any]:
        tools = self._config.tools
        return {"agent": self._config.agent, "tools": replace(tools, sets={"train": tools.sets["train"]})}

    def _training(
        self, step: str, start: Checkpoint, method: str, settings: dict[str, Any], options: dict[str, Any] | None = None
    ) -> Job:
        inputs = {"index": self._index} if settings["tools"] else {}
        if "refusals" in settings:
            inputs["queries"] = self._queries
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
        if runtime.engine == "vllm" and step in ("evaluate", "stage2"):
            settings = {**settings, "vllm_engine": runtime.vllm.arguments}
        return Job(
            step,
            label,
            {**settings, "model": self._model_address(), "seed": self._config.seed},
            {"data": self._prepare, **self._weight_inputs(start.updates), **inputs},
            {**options, "source": self._source, "runtime": runtime},
        )

    def _evaluate(self, checkpoint: Checkpoint, checkpoints: list[Checkpoint]) -> Job:
        config, evaluation = self._config, self._config.evaluation
        sample: dict[str, int | None] = to_plain(evaluation.sample)
        main = {**sample, "forget": None} if checkpoint.method in ("none", *evaluation.all_forget_probes) else sample
        samples = {"none": {split: count for split, count in main.items() if split != "tool_tasks"}}
        if checkpoint.stage != "pretrained":
            samples["train"] = main
        if checkpoint.stage != "pretrained" and checkpoint.method in ("none", *evaluation.unseen_methods):
            unseen = {split.value: sample[split] for split in SplitName if split in evaluation.unseen_splits}
            samples |= {name: unseen for name in config.tools.sets if name != "train" and unseen}
        # GRPO is compared with its starting point on held-out queries.
        compared = [c.updates[:end] for c in checkpoints if c.stage == "stage2" for end in (-1, None)]
        hard = {"kinds": config.stage2.kinds, "count": evaluation.hard_queries}
        settings = {
            "samples": samples,
            "hard": hard if checkpoint.updates in compared else None,
            "agent": config.agent,
            "tools": replace(config.tools, sets={k: v for k, v in config.tools.sets.items() if k in samples}),
        }
        inputs = {"index": self._index, **({"queries": self._queries} if settings["hard"] else {})}
        return self._model_job("evaluate", f"evaluate {checkpoint.name}", checkpoint, settings, inputs, {})

    def _score(self, name: str, evaluation: Job) -> Job:
        inputs = {"data": self._prepare, "transcripts": evaluation}
        if "queries" not in evaluation.inputs:
            return Job("score", f"score {name}", {"rewards": None}, inputs)
        inputs["queries"] = self._queries
        return Job("score", f"score {name}", {"rewards": self._config.stage2.rewards}, inputs)
