"""Work that the processes of one training job share, through Accelerate. With one process, all of it is a no-op."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import torch
from accelerate import PartialState
from accelerate.utils import gather_object, reduce
from torch import Tensor, distributed

T = TypeVar("T")
U = TypeVar("U")


@contextmanager
def joined(on_cpu: bool) -> Iterator[None]:
    """In the block, "cuda" means this process's own GPU, and a server that it starts sees no other."""
    state = PartialState(cpu=on_cpu)
    if not on_cpu:
        torch.cuda.init()
        os.environ["CUDA_VISIBLE_DEVICES"] = os.environ["CUDA_VISIBLE_DEVICES"].split(",")[state.local_process_index]
    yield
    state.wait_for_everyone()
    state.destroy_process_group()


def count() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def _rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def is_first() -> bool:
    """Only the first process writes files."""
    return _rank() == 0


def wait_for_all() -> None:
    if count() > 1:
        PartialState().wait_for_everyone()


def _places(size: int) -> slice:
    return slice(size * _rank() // count(), size * (_rank() + 1) // count())


def own_share(items: Sequence[T]) -> list[T]:
    """Neighbours stay together, because they tend to share a prefix."""
    return list(items[_places(len(items))])


def shared(work: Callable[[list[T]], list[U]], items: Sequence[T]) -> list[U]:
    """Each process works on its share, and all get all results in order."""
    done = work(own_share(items))
    return gather_object(done) if count() > 1 else done


def with_the_others(own: list[Tensor], device: torch.device) -> list[Tensor]:
    """The values of a whole batch, of which only this process's own carry a gradient."""
    if count() == 1:
        return own
    values: list[Tensor] = [value.to(device) for value in gather_object([value.detach().cpu() for value in own])]
    values[_places(len(values))] = own
    return values


def combine_gradients(weights: Iterable[Tensor], reduction: str) -> None:
    for weight in weights if count() > 1 else ():
        weight.grad = reduce(torch.zeros_like(weight) if weight.grad is None else weight.grad, reduction)
