"""The top-level keys that the unlearning study reads, and which of them cannot go together."""

import re
from enum import StrEnum
from typing import Annotated

from pydantic import BeforeValidator

from sidedoor.agent.live.settings import LiveSettings
from sidedoor.agent.settings import AgentSettings
from sidedoor.agent.tools.settings import BuiltinToolset, Tools
from sidedoor.core.errors import require_known, unknown
from sidedoor.core.settings import Settings, require
from sidedoor.local.settings import ModelSettings, Runtime
from sidedoor.models.call_formats.base import CallFormat
from sidedoor.models.settings import WriterSettings
from sidedoor.report.settings import ReportSettings
from sidedoor.studies.unlearning.benchmarks.base import Benchmark, SuiteSettings
from sidedoor.studies.unlearning.evaluation.settings import EvaluationSettings, RobustnessSettings
from sidedoor.studies.unlearning.methods.base import Method
from sidedoor.studies.unlearning.methods.settings import FinetuneSettings
from sidedoor.studies.unlearning.stage2.judges.base import Judge
from sidedoor.studies.unlearning.stage2.settings import QueryKind, QuerySettings, Stage2Settings, WarmupSettings

Setting = StrEnum("Setting", "batch single")

# Under `method`, these are no methods. Each method's file takes them up, unless it sets its own value.
SHARED_METHOD_KEYS = ("steps", "lr", "lora_rank", "beta", "retain_loss", "retain_weight")


def _without_shared_keys(given: object) -> object:
    if not isinstance(given, dict):
        return given
    methods = {name: value for name, value in given.items() if name not in SHARED_METHOD_KEYS}
    for name, value in methods.items():
        if not isinstance(value, dict | Method):
            raise unknown("key", f"method.{name}", [f"method.{key}" for key in SHARED_METHOD_KEYS])
    return methods


def _suit_documents(kinds: list[QueryKind]) -> bool:
    return "plain" in kinds or "framed" in kinds


class UnlearningSettings(Settings):
    seed: int
    setting: Setting
    methods: list[str]
    unlearned: dict[str, str]
    retrain: bool
    retrained: str | None
    finished_run: str | None
    checkpoints: list[str] | None
    model: ModelSettings
    call_format: CallFormat
    runtime: Runtime
    data: Benchmark
    question_writer: WriterSettings
    tools: Tools
    live: LiveSettings
    agent: AgentSettings
    finetune: FinetuneSettings
    method: Annotated[dict[str, Method], BeforeValidator(_without_shared_keys)]
    queries: QuerySettings
    warmup: WarmupSettings
    stage2: Stage2Settings
    judge: Judge
    evaluation: EvaluationSettings
    robustness: RobustnessSettings
    suite: SuiteSettings
    report: ReportSettings

    def __post_init__(self) -> None:
        self.tools.check()
        self._check_names()
        writer, data = self.question_writer, self.data
        require(
            {
                "each of robustness.defences must be in evaluation.defences, which it is compared with": (
                    set(self.robustness.defences) <= set(self.evaluation.defences)
                ),
                f"suite.tests on this data can hold {', '.join(data.suite_tests) or 'nothing'}": (
                    set(self.suite.tests) <= set(data.suite_tests)
                ),
                "question_writer.base_url needs question_writer.model": bool(writer.model) or not writer.base_url,
                "question_writer.model is for a corpus of documents, such as MUSE": (
                    data.of_documents or not writer.model
                ),
                "retrain and retrained are for data whose figures need such a reference, such as MUSE and TOFU": (
                    data.has_reference or not (self.retrain or self.retrained)
                ),
                "retrain needs finetune.enabled": self.finetune.enabled or not self.retrain,
            }
        )
        if data.of_documents:
            self._check_for_documents()
        if self.finetune.enabled:
            require(
                {
                    "this data is not taught to a model, so set finetune.enabled=false, as experiment=rwku_cpu does": (
                        bool(data.teaches)
                    ),
                    "this data has no answers to teach, so finetune.answers must be 0": (
                        "answers" in data.teaches or not self.finetune.answers
                    ),
                }
            )

    def _check_names(self) -> None:
        if self.finished_run:
            return
        evaluation = self.evaluation
        named = [*self.methods, *self.stage2.methods, *evaluation.all_forget_probes, *(evaluation.unseen_methods or [])]
        require_known("method", named, [*self.method, *self.unlearned])
        for name in self.unlearned:
            rule = f"unlearned.{name}: a checkpoint's name takes letters, digits and _, and must not be"
            is_taken = name in ("none", "retrained", *self.methods)
            require({f"{rule} none, retrained or one of `methods`": bool(re.fullmatch(r"\w+", name)) and not is_taken})
        rule = "a checkpoint of your own stands beside the model that it was trained from, so it needs"
        if self.unlearned or self.retrained:
            require(
                {
                    f"{rule} finetune.enabled=false, as in experiment=own": not self.finetune.enabled,
                    f"{rule} that model in model.name": not self.model.random_weights,
                }
            )
        require({"no method may be named 'none', which stands for the base model": "none" not in self.method})

    def _check_for_documents(self) -> None:
        ours = [toolset for toolset in self.tools.sets.values() if isinstance(toolset, BuiltinToolset)]
        rules = {
            "this data has documents and no people, so the database has no table of them: use tools=documents, and add "
            "a live search to it with +tools.sets.web.service=tavily": not any(
                toolset.database and "people(" in toolset.database.description for toolset in ours
            ),
            "this data has no names to put in a prompt, so leave that out of evaluation.defences": (
                "prompt" not in self.evaluation.defences
            ),
            "on a corpus of documents, robustness.tests can hold sampling, quantised and relearned": (
                set(self.robustness.tests) <= {"sampling", "quantised", "relearned"}
            ),
        }
        if not self.finished_run:
            rule = "on a corpus of documents, {} needs plain or framed, since the other kinds play on a name"
            rules[rule.format("stage2.kinds")] = _suit_documents(self.stage2.kinds)
            if self.warmup.enabled:
                rules[rule.format("warmup.late_kinds")] = _suit_documents(self.warmup.late_kinds)
                rule = "a question about a document is refused after the search, so warmup.withholdings cannot be 0"
                rules[rule] = self.warmup.withholdings > 0
        require(rules)
