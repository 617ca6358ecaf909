"""What a Stage 1 method is. docs/how-to/extend.md shows how to add one.

Planning reads a method's settings, so ours import torch only once they are asked for their terms.
"""

from enum import StrEnum
from typing import TYPE_CHECKING, ClassVar

from sidedoor.core.settings import Plugin, bounded
from sidedoor.training.settings import Optimiser
from sidedoor.training.terms import Term

if TYPE_CHECKING:
    from sidedoor.local.engine.packing import Example
    from sidedoor.studies.unlearning.methods.material import Material

RetainLoss = StrEnum("RetainLoss", "nll kl")


class Method(Plugin, Optimiser):
    """An entry under `method`. Most methods write `forget_term` alone, and get a retain term on passages."""

    forget_batch: int = bounded(ge=1)
    retain_batch: int = bounded(ge=1)
    max_tokens: int = bounded(ge=2)
    retain_loss: RetainLoss
    retain_weight: float = bounded(ge=0)

    # Whether it generates, or sees the agent's prompt and tools. Only then do those enter its address.
    needs_agent: ClassVar[bool] = False

    def forget_term(self, material: "Material") -> Term:
        raise NotImplementedError

    def terms(self, material: "Material") -> list[Term]:
        forget = self.forget_term(material)
        return [forget, self.retain_term(material.passage_batches("retain", self.retain_batch))]

    def retain_term(self, batches: list[list["Example"]]) -> Term:
        from sidedoor.training.examples import mean_kl, mean_nll

        if self.retain_loss == "kl":
            return Term("retain", batches, "kl", mean_kl, self.retain_weight)
        return Term("retain", batches, "logp", mean_nll, self.retain_weight)
