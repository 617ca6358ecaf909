"""The jobs that make the checkpoints."""

from dataclasses import dataclass, replace
from typing import Any

from sidedoor.core.errors import SidedoorError, require_known
from sidedoor.core.settings import require
from sidedoor.local import hardware
from sidedoor.local.call_choice import call_format_of
from sidedoor.local.footprint import Demand
from sidedoor.local.own_checkpoints import own_checkpoint
from sidedoor.studies.checkpoints import Checkpoint, ModelSpec
from sidedoor.studies.jobs import Job, Step
from sidedoor.studies.study import Planning
from sidedoor.studies.unlearning.plan import demands, steps
from sidedoor.studies.unlearning.plan.data import DataJobs, plan_data
from sidedoor.studies.unlearning.settings import UnlearningSettings


@dataclass(frozen=True)
class NamedCheckpoint:
    """A row of the tables. The method of the base model is `none`."""

    method: str
    stage: str
    weights: Checkpoint

    @property
    def name(self) -> str:
        return f"{self.method}/{self.stage}"


@dataclass(frozen=True)
class Trained:
    data: DataJobs
    untrained: Checkpoint
    checkpoints: list[NamedCheckpoint]

    def only(self, names: list[str]) -> "Trained":
        """Those, and the base, which all rows are compared with."""
        require_known("checkpoint", names, [one.name for one in self.checkpoints])
        return replace(self, checkpoints=[one for one in self.checkpoints if one.name in ("none/base", *names)])

    def has(self, stage: str) -> bool:
        return any(one.stage == stage for one in self.checkpoints)


def plan_training(settings: UnlearningSettings, planning: Planning) -> Trained:
    data = plan_data(settings, planning)
    untrained = _untrained(settings, data, planning)
    return Trained(data, untrained, _Stages(settings, data, planning).all_from(untrained))


def _untrained(settings: UnlearningSettings, data: DataJobs, planning: Planning) -> Checkpoint:
    model, source, built = settings.model, None, None
    if model.random_weights:
        built = Job(steps.TINY_MODEL, "tiny model", {"seed": settings.seed}, {"data": data.read}, nickname="random")
    else:
        source = planning.sources.model(model.name, model.revision)
    if settings.agent.thinking_tokens and not (source and source.thinks):
        raise SidedoorError(f"agent.thinking_tokens is set, but {model.name} has no switch for thinking.")
    call_format = call_format_of(planning.sources, source, settings.call_format)
    return Checkpoint(ModelSpec(source, hardware.resolve(settings.runtime), call_format), built)


class _Stages:
    def __init__(self, settings: UnlearningSettings, data: DataJobs, planning: Planning) -> None:
        self._settings, self._data, self._planning = settings, data, planning
        # Supervised steps teach the first token of a reply, so they never think.
        self._as_agent = {"agent": replace(settings.agent, thinking_tokens=None), "tools": settings.tools.only("train")}

    def all_from(self, untrained: Checkpoint) -> list[NamedCheckpoint]:
        settings, checkpoints = self._settings, self._up_to_base(untrained)
        base = checkpoints[-1]
        if not (settings.methods or settings.unlearned):
            return checkpoints + (self._stage2_from(base) if settings.stage2.methods else [])
        for name, location in settings.unlearned.items():
            checkpoints.append(NamedCheckpoint(name, "stage1", self._adopted(name, location, untrained)))
            if name in settings.stage2.methods:
                checkpoints += self._stage2_from(checkpoints[-1])
        for name in dict.fromkeys(settings.methods):
            method = settings.method[name]
            given = {"settings": method, **(self._as_agent if method.uses_agent else {})}
            weights = self._train(base.weights, self._job(steps.STAGE1, name, given), demands.of_method(method))
            checkpoints.append(NamedCheckpoint(name, "stage1", weights))
            if name in settings.stage2.methods:
                checkpoints += self._stage2_from(checkpoints[-1])
        return checkpoints

    def _up_to_base(self, untrained: Checkpoint) -> list[NamedCheckpoint]:
        if not self._settings.finetune.enabled:
            base = NamedCheckpoint("none", "base", untrained)
            if location := self._settings.retrained:
                return [NamedCheckpoint("none", "retrained", self._adopted("retrained", location, untrained)), base]
            return [base]

        def taught(label: str, without_targets: bool) -> Checkpoint:
            settings = self._settings
            given = {"settings": settings.finetune, "without_targets": without_targets, **self._as_agent}
            demand = demands.of_finetuning(settings.finetune, settings.data.statement_words, settings.tools)
            return self._train(untrained, self._job(steps.FINETUNE, label, given), demand)

        checkpoints = [NamedCheckpoint("none", "pretrained", untrained)]
        if self._settings.retrain:
            checkpoints.append(NamedCheckpoint("none", "retrained", taught("retrained", without_targets=True)))
        return [*checkpoints, NamedCheckpoint("none", "base", taught("none", without_targets=False))]

    def _adopted(self, name: str, location: str, untrained: Checkpoint) -> Checkpoint:
        base = untrained.spec.source
        assert base
        own = own_checkpoint(self._planning.sources, location, base)
        if own.must_be_merged and untrained.spec.runtime.dtype != "float32":
            raise SidedoorError(
                f"the adapter '{location}' is no plain LoRA, so it is merged into the weights, and a 16-bit type would "
                "round part of it away. Set runtime.dtype=float32."
            )
        options, identity = {"own": own, "base": base}, {"content": own.source.content, "base": base.content}
        return untrained.then(Job(steps.ADOPT, f"adopt {name}", options=options, identity=identity, work="inference"))

    def _stage2_from(self, start: NamedCheckpoint) -> list[NamedCheckpoint]:
        settings, method, weights = self._settings, start.method, start.weights
        shared = {"refusals": settings.queries.refusals, **self._as_agent}
        if weights.spec.call_format.answer_header and (settings.warmup.enabled or settings.stage2.guided):
            raise SidedoorError(
                f"{settings.model.name} begins an answer and a refusal with the same token, and the warm-up and guided "
                "rollouts teach the first one. Set warmup.enabled=false and stage2.guided=false."
            )
        checkpoints = []
        if settings.warmup.enabled:
            warmup = self._job(steps.WARMUP, method, {**shared, "settings": settings.warmup}, self._data.queries)
            weights = self._train(weights, warmup, demands.of_warmup(settings.warmup, settings.tools))
            checkpoints.append(NamedCheckpoint(method, "warmup", weights))
        runtime = weights.spec.runtime
        judge_gb = settings.judge.memory_gb(self._planning, runtime)
        demand = demands.of_grpo(settings.stage2, runtime.micro_batch, settings.tools, judge_gb)
        weights = self._train(weights, self._grpo(method, shared), demand)
        return [*checkpoints, NamedCheckpoint(method, "stage2", weights)]

    def _grpo(self, method: str, shared: dict[str, Any]) -> Job:
        settings, stage2 = self._settings, self._settings.stage2
        rule = "stage2.group_size times groups_per_step must be a multiple of resources.training_processes"
        require({rule: stage2.group_size * stage2.groups_per_step % self._planning.training_processes == 0})
        judge, identity = settings.judge.pinned(self._planning)
        given = {**shared, "agent": settings.agent, "settings": replace(stage2, methods=[])}
        job = self._job(steps.STAGE2, method, given, self._data.queries)
        return replace(job, options={"judge": judge}, identity={"judge": identity}, checks=judge.checks())

    def _job(self, step: Step, method: str, given: dict[str, Any], queries: Job | None = None) -> Job:
        inputs = {"data": self._data.prepared}
        if "tools" in given:
            inputs["index"] = self._data.index
        if queries:
            inputs["queries"] = queries
        label = step.name if method == "none" else f"{step.name} {method}"
        return Job(step, label, {**given, "seed": self._settings.seed}, inputs, work="training")

    def _train(self, start: Checkpoint, job: Job, demand: Demand) -> Checkpoint:
        return start.then(start.runs(job, demand, may_use_vllm=job.step == steps.STAGE2))
