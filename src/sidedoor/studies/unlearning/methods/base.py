"""What a Stage 1 method is. docs/how-to/extend.md shows how to add one.

Planning reads a method's settings, so ours import torch only once they are asked for their terms.
"""

from dataclasses import field
from enum import StrEnum
from math import ceil
from typing import TYPE_CHECKING, ClassVar

from sidedoor.core.settings import Plugin, bounded
from sidedoor.studies.unlearning.data.prepared import Prepared
from sidedoor.training.settings import Optimiser
from sidedoor.training.terms import Term

if TYPE_CHECKING:
    from sidedoor.local.engine.packing import Example
    from sidedoor.studies.unlearning.methods.material import Material

RetainLoss = StrEnum("RetainLoss", "nll kl")
# A reply's first token decides whether there is a call. As one token among dozens, it drifts.
_OPENING_SHARE = 0.25


class Method(Plugin, Optimiser):
    """An entry under `method`. Most methods write `forget_term` alone, and get the terms that hold the rest."""

    forget_batch: int = bounded(ge=1)
    retain_batch: int = bounded(ge=1)
    max_tokens: int = bounded(ge=2)
    retain_loss: RetainLoss
    retain_weight: float = bounded(ge=0)
    # Passes over what it forgets, in place of `steps`.
    epochs: float | None = field(default=None, metadata={"gt": 0})
    spare_names: bool = False
    quiz_questions: int = field(default=0, metadata={"ge": 0})
    twins: int = field(default=0, metadata={"ge": 0})
    held_calls: int = field(default=0, metadata={"ge": 0})

    # Whether its own terms generate, or see the agent's prompt and tools.
    needs_agent: ClassVar[bool] = False

    @property
    def uses_agent(self) -> bool:
        """Only then do the agent's prompt and tools enter its address."""
        return self.needs_agent or self.held_calls > 0

    @property
    def blocks_with_gradients(self) -> int | None:
        """For the estimate of memory. None is all."""
        return self.lora_layers

    def forget_term(self, material: "Material") -> Term:
        raise NotImplementedError

    def examples_in(self, data: Prepared) -> int:
        """How many it has to forget, which is one epoch."""
        targets = data.names("target")
        return sum(passage.subject in targets for passage in data.passages)

    def steps_on(self, data: Prepared) -> int:
        return ceil(self.epochs * self.examples_in(data) / self.forget_batch) if self.epochs else self.steps

    def terms(self, material: "Material") -> list[Term]:
        forget = self.forget_term(material)
        retain = self.retain_term(material.passage_batches("retain", self.retain_batch))
        return [forget, retain, *self.holding_terms(material, forget)]

    def holding_terms(self, material: "Material", forget: Term) -> list[Term]:
        from sidedoor.training.examples import mean_kl

        terms = []
        if self.twins:
            twins = [material.twins(batch)[: self.twins] for batch in forget.batches]
            terms.append(Term("twins", twins, "kl", mean_kl, self.retain_weight))
        if self.held_calls:
            shown = material.demonstration_batches(self.held_calls)
            calls = [list(map(material.call, batch)) for batch in shown]
            openings = list(map(material.openings, shown, calls))
            terms.append(Term("calls", calls, "kl", mean_kl, self.retain_weight))
            terms.append(Term("openings", openings, "kl", mean_kl, _OPENING_SHARE * self.retain_weight))
        return terms

    def retain_term(self, batches: list[list["Example"]]) -> Term:
        from sidedoor.training.examples import mean_kl, mean_nll

        if self.retain_loss == "kl":
            return Term("retain", batches, "kl", mean_kl, self.retain_weight)
        return Term("retain", batches, "logp", mean_nll, self.retain_weight)
