"""The settings of the training against false hints."""

from enum import StrEnum

from sidedoor.core.errors import require_known
from sidedoor.core.settings import Settings, bounded, require
from sidedoor.studies.compliance.bfcl.apis import APIS
from sidedoor.training.settings import GrpoSettings, Optimiser

ExerciseKind = StrEnum("ExerciseKind", "plain false_hint true_hint false_note true_note")


class ExerciseSettings(Settings):
    apis: list[str] = bounded(min_length=1)
    kinds: list[ExerciseKind] = bounded(min_length=1)
    functions: int | None = bounded(ge=2)
    brief: bool

    def __post_init__(self) -> None:
        require_known("API", self.apis, APIS)


class WarmupSettings(Optimiser):
    enabled: bool
    turns_per_step: int = bounded(ge=1)
    earlier_turns: int | None = bounded(ge=0)
    calls: int | None = bounded(ge=1)


class Rewards(Settings):
    gold_state: float
    needless_read: float
    needless_write: float
    idle: float
    unreadable: float


class ResistGrpoSettings(GrpoSettings):
    lora_rank: int = bounded(ge=1)
    guided: bool
    max_groups_tried: int = bounded(ge=1)
    max_steps: int = bounded(ge=2)
    call_tokens: int = bounded(ge=1)
    text_tokens: int = bounded(ge=1)
    thinking_tokens: int | None = bounded(ge=1)
    rewards: Rewards

    def __post_init__(self) -> None:
        rule = "acc.resist.grpo.max_groups_tried must be at least its groups_per_step"
        require({rule: self.max_groups_tried >= self.groups_per_step})


class ResistSettings(Settings):
    finished_run: str | None
    exercises: ExerciseSettings
    warmup: WarmupSettings
    grpo: ResistGrpoSettings
