"""Negative preference optimisation on the passages about the targets."""

from typing import TYPE_CHECKING

from sidedoor.core.settings import bounded
from sidedoor.studies.unlearning.methods.base import Method
from sidedoor.training.terms import Term

if TYPE_CHECKING:
    from sidedoor.studies.unlearning.methods.material import Material


class Npo(Method):
    beta: float = bounded(gt=0)

    def forget_term(self, material: "Material") -> Term:
        from sidedoor.training.examples import totals
        from sidedoor.training.losses import npo

        batches = material.passage_batches("target", self.forget_batch)
        return Term("forget", batches, "logp_change", lambda changes: npo(totals(changes), self.beta))
