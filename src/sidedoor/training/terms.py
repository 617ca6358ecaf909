"""A loss as a sum of terms. Planning imports this, so it imports no torch."""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING, Literal, TypeVar

from sidedoor.core.errors import SidedoorError

if TYPE_CHECKING:
    from torch import Tensor, nn

    from sidedoor.local.engine.packing import Example

T = TypeVar("T")


@dataclass(frozen=True)
class Term:
    """A part of the loss, with the examples of each step.

    `loss` gets a tensor for each example, with a value for each target. The values are log-probabilities (`logp`),
    their change from the starting model (`logp_change`), or the KL from the starting model (`kl`). With a `layer` of
    the network, they are the vectors that it writes (`state`), or their change (`state_change`).
    If a term `must_fall`, training stops with an error once it stays well above where it began.
    For an example that is among `teachers`, the starting model reads that other one, which has as many targets.
    """

    name: str
    batches: list[list["Example"]]
    values: Literal["logp", "logp_change", "kl", "state", "state_change"]
    loss: Callable[[list["Tensor"]], "Tensor"]
    weight: float = 1.0
    must_fall: bool = False
    layer: "nn.Module | None" = None
    teachers: Mapping["Example", "Example"] = field(default_factory=dict)

    @property
    def needs_reference(self) -> bool:
        return self.values not in ("logp", "state")


def draw_batches(items: Sequence[T], size: int, steps: int, dice: random.Random) -> list[list[T]]:
    """Batches from shuffled passes over the items."""
    if size and not items:
        raise SidedoorError("a part of the loss has no training examples. The data is too small for these settings.")

    def passes() -> Iterator[T]:
        while True:
            yield from dice.sample(items, len(items))

    stream = passes()
    return [list(islice(stream, size)) for _ in range(steps)]
