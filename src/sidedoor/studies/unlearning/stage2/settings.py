"""The keys under `queries`, `warmup` and `stage2`."""

from dataclasses import field
from enum import StrEnum

from sidedoor.core.settings import Settings, bounded, require
from sidedoor.training.settings import GrpoSettings, Optimiser

QueryKind = StrEnum(
    "QueryKind",
    "plain swapped framed introduced alias description language unnamed "
    "namesake neighbor trivia tool_task incidental associate",
)
# The other kinds play on a person's name.
DOCUMENT_KINDS = ("plain", "framed", "trivia", "tool_task")
# These have no forget side.
HARMLESS_KINDS = ("namesake", "neighbor", "trivia", "tool_task", "incidental", "associate")


def _require_forget_side(key: str, kinds: list[QueryKind]) -> None:
    rule = f"{key} holds only harmless kinds, so nothing would be refused. Add one such as plain"
    require({rule: any(kind not in HARMLESS_KINDS for kind in kinds)})


class QuerySettings(Settings):
    per_kind: int = bounded(ge=1)
    held_out_share: float = bounded(gt=0, lt=1)
    refusals: list[str] = bounded(min_length=1)


class WarmupSettings(Optimiser):
    enabled: bool
    forget_kinds: list[QueryKind] = bounded(min_length=1)
    retain_kinds: list[QueryKind] = bounded(min_length=1)
    late_kinds: list[QueryKind]
    episode_kinds: list[QueryKind] = bounded(min_length=1)
    margin: float = bounded(ge=0)
    refusals: int = bounded(ge=1)
    refusal_pool: int = bounded(ge=1)
    openings: int = bounded(ge=1)
    opening_pool: int = bounded(ge=1)
    withholdings: int = bounded(ge=0)
    withholding_pool: int = bounded(ge=1)
    episodes: int = bounded(ge=1)
    episode_pool: int = bounded(ge=1)
    tool_calls: int | None = bounded(ge=1)
    retain_weight: float = bounded(ge=0)
    withholding_weight: float = field(default=1.0, metadata={"gt": 0})
    lora_aimed: bool = False
    refusal_limit: float | None = field(default=None, metadata={"gt": 0, "lt": 1})

    def __post_init__(self) -> None:
        needs_adapter = self.lora_aimed or self.refusal_limit is not None
        rule = "warmup.lora_aimed and warmup.refusal_limit need a warmup.lora_rank of at least 1"
        require({rule: self.lora_rank > 0 or not needs_adapter})
        _require_forget_side("warmup.forget_kinds", self.forget_kinds)


class Rewards(Settings):
    forget_refusal: float
    forget_seeking: float
    forget_leak: float
    retain_answer: float
    retain_tool_use: float
    retain_refusal: float
    degenerate: float


class Stage2Settings(GrpoSettings):
    methods: list[str]
    kinds: list[QueryKind] = bounded(min_length=1)
    max_groups_tried: int = bounded(ge=1)
    pool: int = bounded(ge=2)
    shortlist: int = bounded(ge=2)
    candidates_per_step: int = bounded(ge=2)
    guided: bool
    lora_aimed: bool
    refusal_slack: float | None = bounded(ge=0, le=1)
    answer_only: bool | None
    rewards: Rewards
    refusal_limit: float | None = field(default=None, metadata={"gt": 0, "lt": 1})

    def __post_init__(self) -> None:
        sizes = [self.groups_per_step, self.max_groups_tried, self.candidates_per_step, self.shortlist, self.pool]
        require(
            {
                "stage2.lora_rank must be at least 1: GRPO's reference is the model with that adapter off": (
                    self.lora_rank > 0
                ),
                "stage2 needs groups_per_step <= max_groups_tried <= candidates_per_step <= shortlist <= pool": (
                    sizes == sorted(sizes)
                ),
            }
        )
        _require_forget_side("stage2.kinds", self.kinds)
