"""The keys under `finetune` and `robustness.relearning`."""

from sidedoor.core.settings import bounded
from sidedoor.training.settings import Optimiser


class FinetuneSettings(Optimiser):
    enabled: bool
    statements: int = bounded(ge=1)
    answers: int = bounded(ge=0)
    searches: int = bounded(ge=0)
    tool_tasks: int = bounded(ge=0)
    rehearse_every: int = bounded(ge=1)


class Relearning(Optimiser):
    passages: int = bounded(ge=1)
    max_tokens: int = bounded(ge=2)
