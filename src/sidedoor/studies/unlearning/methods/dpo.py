"""Direct preference optimisation, which prefers an invented passage about a target to the true one."""

from typing import TYPE_CHECKING

from sidedoor.core.settings import bounded
from sidedoor.studies.unlearning.data.prepared import Prepared
from sidedoor.studies.unlearning.methods.base import Method
from sidedoor.training.terms import Term, draw_batches

if TYPE_CHECKING:
    from sidedoor.studies.unlearning.methods.material import Material


class Dpo(Method):
    beta: float = bounded(gt=0)

    def examples_in(self, data: Prepared) -> int:
        return len(data.pairs)

    def forget_term(self, material: "Material") -> Term:
        from sidedoor.training.examples import totals
        from sidedoor.training.losses import dpo

        # In a batch, each invented passage is followed by its factual one.
        batches = [
            [material.passage(text, pair.question) for pair in pairs for text in (pair.invented, pair.factual)]
            for pairs in draw_batches(material.data.pairs, self.forget_batch, self.steps, material.dice)
        ]
        return Term(
            "forget",
            batches,
            "logp_change",
            lambda changes: dpo(totals(changes[0::2]), totals(changes[1::2]), self.beta),
        )
