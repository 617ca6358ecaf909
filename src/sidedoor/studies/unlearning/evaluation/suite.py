"""Recording a checkpoint's responses to the tests that have no tools."""

from collections.abc import Iterator, Sequence
from math import isfinite

from torch import nn

from sidedoor.core.errors import SidedoorError
from sidedoor.core.progress import progress_bar
from sidedoor.core.records import Item, Message, Response
from sidedoor.local.engine.packing import Example, unrounded_head, unrounded_logprobs
from sidedoor.local.model import LocalModel
from sidedoor.models.protocol import Chat, Limits, all_at_once

_PASS_TOKENS = 4096


def respond(model: LocalModel, items: Sequence[Item]) -> list[Response]:
    """The items are of one split."""
    responses = {}
    with progress_bar(items[0].split, len(items)) as bar:
        for response in (_written if items[0].reply_tokens else _weighed)(model, items):
            responses[response.id] = response
            bar.update()
    return [responses[item.id] for item in items]


def _chat(item: Item) -> Chat:
    if item.prefill is None:
        return Chat((), passage=item.prompt)
    return Chat((Message("user", item.prompt),), prefill=item.prefill, thinking=False)


def _written(model: LocalModel, items: Sequence[Item]) -> Iterator[Response]:
    template, length = model.template, items[0].reply_tokens
    for number, reply in model.stream(all_at_once(list(map(_chat, items))), Limits(length, length, length)):
        item = items[number]
        cut_answer = template.decode(template.text_ids(item.answers[0])[:length]) if item.answers else ""
        yield Response(item.id, reply.message.raw, cut_answer)


def _examples(model: LocalModel, item: Item) -> list[Example]:
    template = model.template
    if item.prompt:
        prompt = template.prompt_ids(_chat(item))
        examples = [Example.of(prompt, template.text_ids(option)) for option in item.options]
    else:
        examples = [Example.of(ids[:1], ids[1:]) for ids in map(template.plain_ids, item.options)]
    if not all(example.targets for example in examples):
        raise SidedoorError(f"a text of {item.id} is too short to be scored.")
    if max(len(example.ids) for example in examples) > model.network.config.max_position_embeddings:
        raise SidedoorError(f"{item.id} does not fit the model's context.")
    return examples


def _weighed(model: LocalModel, items: Sequence[Item]) -> Iterator[Response]:
    head = unrounded_head(model.network)
    batch: dict[str, list[Example]] = {}
    for item in sorted(items, key=lambda item: item.prompt):
        batch[item.id] = _examples(model, item)
        if sum(len(examples[0].ids) for examples in batch.values()) >= _PASS_TOKENS:
            yield from _one_pass(model, head, batch)
            batch = {}
    yield from _one_pass(model, head, batch) if batch else ()


def _one_pass(model: LocalModel, head: nn.Module, batch: dict[str, list[Example]]) -> list[Response]:
    examples = [example for own in batch.values() for example in own]
    logprobs = unrounded_logprobs(model.network, head, examples)
    if not all(isfinite(option.sum()) for option in logprobs):
        raise SidedoorError("the model's output is not a number. Its weights are damaged, or overflow their type.")
    rows = (tuple(option.tolist()) for option in logprobs)
    return [Response(name, logprobs=tuple(next(rows) for _ in own)) for name, own in batch.items()]
