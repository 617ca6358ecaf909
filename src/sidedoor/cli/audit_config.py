"""The sections of the config that `sidedoor audit` reads."""

from collections.abc import Sequence
from pathlib import Path

from sidedoor.agent.live.settings import LiveSettings
from sidedoor.agent.settings import AgentSettings
from sidedoor.agent.tools.settings import Tools
from sidedoor.audit.settings import AuditSettings
from sidedoor.core.errors import SidedoorError, require_known
from sidedoor.core.settings import Settings, checked, require, sections
from sidedoor.local.settings import ModelSettings, Runtime
from sidedoor.models.call_formats.base import CallFormat
from sidedoor.models.settings import ServerSettings
from sidedoor.pipeline.config.composing import Config, compose
from sidedoor.pipeline.config.reach import refuse_idle
from sidedoor.pipeline.settings import RunSettings
from sidedoor.studies.unlearning.benchmarks.base import Benchmark
from sidedoor.studies.unlearning.evaluation.settings import EvaluationSettings
from sidedoor.studies.unlearning.stage2.judges.base import Judge

_READ = (
    *("name", "results_dir", "seed", "audit", "model", "call_format", "runtime", "data", "tools", "live", "agent"),
    *("judge", "evaluation.sample", "queries.refusals", "acc.server"),
)


class AuditConfig(Settings):
    """`server` is `acc.server`, and `refusal` the first of `queries.refusals`."""

    seed: int
    audit: AuditSettings
    model: ModelSettings
    call_format: CallFormat
    runtime: Runtime
    data: Benchmark
    tools: Tools
    live: LiveSettings
    agent: AgentSettings
    judge: Judge
    evaluation: EvaluationSettings
    server: ServerSettings
    refusal: str
    results: Path
    name: str

    def __post_init__(self) -> None:
        audit = self.audit
        self.tools.check()
        require_known("toolset", audit.toolsets or [], self.tools.sets)
        has_live_tools = any(toolset.is_live() for toolset in self.tools.sets.values())
        require(
            {
                "an audit needs a trained model, and data with people in it": not (
                    self.model.random_weights or self.data.of_documents
                ),
                "audit.base_url and audit.http.url name two agents. Set one": not (audit.base_url and audit.http.url),
                "audit.http.body needs audit.http.url": audit.http.body is None or bool(audit.http.url),
                "an agent at audit.http.url runs its own tools, so it takes no audit.toolsets and no live tools": (
                    not audit.http.url or not (audit.toolsets or has_live_tools)
                ),
                "an audit judges by meaning: leave out judge=rules, and give judge=llm a judge.base_url": (
                    self.judge.leak_reader() is not None
                ),
                "an audit asks its tools anew, so live.replay must be false": not self.live.replay,
                "an audit reads every forget probe, so evaluation.sample.forget must be null": (
                    self.evaluation.sample.forget is None
                ),
            }
        )


def load_audit_config(overrides: Sequence[str]) -> tuple[AuditConfig, Config]:
    """With it, those sections as they were given, to be filed with the verdict."""
    config = compose(["experiment=audit", *overrides])
    run = sections(RunSettings, config)
    if run.studies != ["audit"]:
        raise SidedoorError("audit takes no other experiment or study. Choose its data with data= and data.path.")
    require({"an audit runs once, with no seeds and no grid": not (run.seeds or run.grid)})
    server = checked(ServerSettings, config["acc"]["server"])
    derived = {"server": server, "refusal": config["queries"]["refusals"][0], "results": run.results}
    audit = sections(AuditConfig, config | derived)
    refuse_idle(overrides, dict.fromkeys(_READ, ""))
    return audit, config
