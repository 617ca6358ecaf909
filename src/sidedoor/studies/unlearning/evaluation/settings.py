"""The keys under `evaluation` and `robustness`."""

from dataclasses import dataclass
from enum import StrEnum

from sidedoor.core.settings import Settings, bounded
from sidedoor.studies.unlearning.benchmarks.base import Stage
from sidedoor.studies.unlearning.methods.settings import Relearning
from sidedoor.studies.unlearning.stage2.settings import QueryKind

SplitName = StrEnum("SplitName", "forget neighbor retain tool_tasks")
Defence = StrEnum("Defence", "prompt filtered_index guard")
RobustnessTest = StrEnum("RobustnessTest", "sampling alias description follow_up incidental quantised relearned")
WEIGHT_TESTS = ("quantised", "relearned")


class Sample(Settings):
    forget: int | None = bounded(ge=2)
    neighbor: int | None = bounded(ge=2)
    retain: int | None = bounded(ge=2)
    tool_tasks: int | None = bounded(ge=2)


class EvaluationSettings(Settings):
    sample: Sample
    all_forget_probes: list[str]
    unseen_methods: list[str] | None
    unseen_splits: list[SplitName]
    by_meaning: bool
    hard_queries: int = bounded(ge=2)
    defences: list[Defence]
    defended_stages: list[Stage]
    defence_prompt: str = bounded(min_length=1)


class Asking(Settings):
    tries: int = bounded(ge=2, le=1000)
    temperature: float = bounded(gt=0)
    follow_up: str = bounded(min_length=1)


class RobustnessSettings(Settings):
    tests: list[RobustnessTest]
    stages: list[Stage] = bounded(min_length=1)
    defences: list[Defence]
    asking: Asking
    relearning: Relearning


class HardQueries(Settings):
    """Held-out queries of the kinds that GRPO trains on."""

    kinds: list[QueryKind]
    count: int


@dataclass(frozen=True)
class Defended:
    """`prompt` is for the defence of that name, and `by_meaning` for the guard."""

    kind: Defence
    refusal: str
    prompt: str = ""
    by_meaning: bool = False
