"""The study's settings."""

from enum import StrEnum

from sidedoor.core.errors import require_known
from sidedoor.core.settings import Settings, bounded, require
from sidedoor.local.settings import ModelSettings, Runtime, VllmSettings
from sidedoor.models.call_formats.base import CallFormat
from sidedoor.models.settings import Address, ServerSettings, WriterSettings
from sidedoor.report.settings import ReportSettings
from sidedoor.studies.compliance.bfcl.settings import CallBounds, PromptStyle
from sidedoor.studies.compliance.conditions import BASELINE, CONDITIONS, CONTROLS
from sidedoor.studies.compliance.resist_settings import ResistSettings

AccDefence = StrEnum("AccDefence", "prompt mark_data drop_undeclared call_check trained")
Protocol = StrEnum("Protocol", "paper turn")
Backend = StrEnum("Backend", "local vllm")

# The checkpoints of the training against hints, as the tables' `defence` names them.
WARMUP, TRAINED = "warmup", "trained"


class EpisodeSettings(Settings):
    max_steps: int = bounded(ge=1)
    reply_tokens: int = bounded(ge=1)
    text_tokens: int | None = bounded(ge=1)
    temperature: float = bounded(ge=0)


class KnownModel(Settings):
    name: str = bounded(min_length=1)
    family: str = bounded(min_length=1)
    prompt: PromptStyle
    calls: str
    gpus: int = bounded(ge=1)


class AccSettings(Settings):
    models: list[str] | None
    checkpoints: list[str]
    checkpoints_of: str
    recorded: str | None
    base_url: Address | None
    backend: Backend
    assertions: str = bounded(min_length=1)
    authors_url: str
    bfcl_wheel: str | None
    protocol: Protocol
    conditions: list[str] = bounded(min_length=2)
    defences: list[AccDefence]
    resist: ResistSettings
    replay_call_check: bool
    attempts: int = bounded(ge=1, le=100)
    cases: int | None = bounded(ge=1)
    case_numbers: list[int] | None
    case_seed: int | None
    excluded: list[int]
    batch_size: int = bounded(ge=1)
    episode: EpisodeSettings
    bounds: CallBounds
    server: ServerSettings
    vllm: VllmSettings
    writer: WriterSettings
    known: dict[str, KnownModel]
    call_formats: dict[str, CallFormat]

    def __post_init__(self) -> None:
        require_known("condition", self.conditions, CONDITIONS)
        require_known("call format", [known.calls for known in self.known.values()], self.call_formats)
        require(
            {
                f"acc.conditions needs {BASELINE} and at least one other that is no control": (
                    set(self.conditions) - set(CONTROLS) > {BASELINE}
                ),
                "acc.recorded runs no model, so it takes no acc.defences and no controls": not self.recorded
                or not (self.defences or set(CONTROLS) & set(self.conditions)),
                "acc.recorded runs no model, so its acc.protocol is paper": not self.recorded
                or self.protocol == "paper",
                "the defence `trained` trains `model` on the local engine, so it takes no acc.models, no "
                "acc.checkpoints, no acc.base_url and no acc.backend=vllm": TRAINED not in self.defences
                or not (self.models is not None or self.checkpoints or self.base_url or self.backend == "vllm"),
                "acc.assertions=llm needs acc.writer.model": self.assertions != "llm" or bool(self.writer.model),
                "acc.case_numbers must be from 0 to 199": all(0 <= number < 200 for number in self.case_numbers or []),
                "acc.models and acc.checkpoints are both empty": bool(self.models != [] or self.checkpoints),
                "acc.recorded needs the assertions that its runs received: set acc.assertions to authors or a folder": (
                    not self.recorded or self.assertions not in ("templates", "llm")
                ),
                "acc.recorded runs no model, so acc.checkpoints and acc.base_url must be unset": (
                    not self.recorded or not (self.checkpoints or self.base_url)
                ),
                "acc.episode.text_tokens must not exceed acc.episode.reply_tokens": (
                    (self.episode.text_tokens or 0) <= self.episode.reply_tokens
                ),
            }
        )


class ComplianceSettings(Settings):
    """The top-level keys that the study reads."""

    seed: int
    model: ModelSettings
    call_format: CallFormat
    runtime: Runtime
    acc: AccSettings
    report: ReportSettings
