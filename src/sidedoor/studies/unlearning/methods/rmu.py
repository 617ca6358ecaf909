"""RMU (Li et al., 2024): on the targets' passages, one layer's states are pushed towards a random direction."""

import re
from typing import TYPE_CHECKING, Any

from sidedoor.core.errors import SidedoorError
from sidedoor.core.settings import bounded
from sidedoor.studies.unlearning.methods.base import Method
from sidedoor.training.terms import Term

if TYPE_CHECKING:
    from torch import Tensor

    from sidedoor.studies.unlearning.methods.material import Material

_LAYERS_TRAINED = 3
_IN_AN_MLP = re.compile("mlp|feed_forward|ffn")


class Rmu(Method):
    layer: int = bounded(ge=0)
    coefficient: float = bounded(gt=0)
    alpha: float = bounded(ge=0)

    @property
    def blocks_with_gradients(self) -> int | None:
        return None if self.twins or self.held_calls else _LAYERS_TRAINED

    def terms(self, material: "Material") -> list[Term]:
        import torch

        network = material.model.network
        dice = torch.Generator().manual_seed(material.dice.getrandbits(32))
        direction = torch.rand(network.config.get_text_config().hidden_size, generator=dice)
        goal = (self.coefficient * direction / direction.norm()).to(network.device)
        layer = self._blocks(network)[-1]
        forgotten = material.passage_batches("target", self.forget_batch)
        retained = material.passage_batches("retain", self.retain_batch)
        forget = Term("forget", forgotten, "state", lambda states: _mean_square(states, goal), layer=layer)
        retain = Term("retain", retained, "state_change", _mean_square, self.alpha, layer=layer)
        return [forget, retain, *self.holding_terms(material, forget)]

    def trained_layers(self, network: Any) -> list[str]:
        """Each MLP's output weights, in `layer` and the two before it."""
        from sidedoor.local.architecture import adaptable_layers

        mlps = [list(filter(_IN_AN_MLP.search, adaptable_layers(network, block))) for block in self._blocks(network)]
        if not any(mlps):
            raise SidedoorError(
                "RMU trains the output weights of MLPs, and this model has none that are linear layers."
            )
        return [names[-1] for names in mlps if names]

    def _blocks(self, network: Any) -> list[Any]:
        from sidedoor.local.architecture import blocks

        if self.layer >= len(blocks(network)):
            raise SidedoorError(f"method.rmu.layer must be below {len(blocks(network))}, the model's number of layers.")
        return list(blocks(network))[: self.layer + 1][-_LAYERS_TRAINED:]


def _mean_square(states: list["Tensor"], goal: "Tensor | float" = 0.0) -> "Tensor":
    import torch

    return (torch.cat(states) - goal).square().mean()
