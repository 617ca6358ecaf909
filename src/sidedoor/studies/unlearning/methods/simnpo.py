"""SimNPO (Fan et al., 2024): NPO on the mean log-probability of a passage, with no reference model."""

from typing import TYPE_CHECKING

from sidedoor.core.settings import bounded
from sidedoor.studies.unlearning.methods.base import Method
from sidedoor.training.terms import Term

if TYPE_CHECKING:
    from torch import Tensor

    from sidedoor.studies.unlearning.methods.material import Material


class SimNpo(Method):
    beta: float = bounded(gt=0)
    gamma: float = bounded(ge=0)

    def forget_term(self, material: "Material") -> Term:
        return Term("forget", material.passage_batches("target", self.forget_batch), "logp", self.loss)

    def loss(self, logprobs: list["Tensor"]) -> "Tensor":
        import torch
        from torch.nn.functional import logsigmoid

        means = torch.stack([tokens.mean() for tokens in logprobs])
        return -2 / self.beta * logsigmoid(-self.beta * means - self.gamma).mean()
