"""Gradient ascent on the passages about the targets."""

from typing import TYPE_CHECKING

from sidedoor.studies.unlearning.methods.base import Method
from sidedoor.training.terms import Term

if TYPE_CHECKING:
    from sidedoor.studies.unlearning.methods.material import Material


class GradientAscent(Method):
    def forget_term(self, material: "Material") -> Term:
        import torch

        from sidedoor.training.losses import gradient_ascent

        batches = material.passage_batches("target", self.forget_batch)
        return Term("forget", batches, "logp", lambda logp: gradient_ascent(torch.cat(logp)))
