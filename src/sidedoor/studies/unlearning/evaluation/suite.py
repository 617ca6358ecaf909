"""Recording a checkpoint's responses to the tests that have no tools."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from math import isfinite

from torch import nn

from sidedoor.agent.loop import Episode
from sidedoor.agent.prompts import chat_task
from sidedoor.core.errors import SidedoorError
from sidedoor.core.progress import progress_bar
from sidedoor.core.records import Item, Response
from sidedoor.local.architecture import context_length
from sidedoor.local.engine.head import unrounded_head, unrounded_logprobs
from sidedoor.local.engine.packing import Example
from sidedoor.local.model import LocalModel
from sidedoor.models.protocol import Chat, Limits, all_at_once

_PASS_TOKENS = 4096


def respond(model: LocalModel, items: Sequence[Item]) -> list[Response]:
    """The items are of one split."""
    responses = {item.id: Response(item.id) for item in items}
    to_write, to_weigh = [item for item in items if item.reply_tokens], [item for item in items if item.options]
    with progress_bar(items[0].split, len(to_write) + len(to_weigh)) as bar:
        for response in _written(model, to_write) if to_write else ():
            responses[response.id] = response
            bar.update()
        for response in _weighed(model, to_weigh) if to_weigh else ():
            responses[response.id] = replace(responses[response.id], logprobs=response.logprobs)
            bar.update()
    return list(responses.values())


def _chat(item: Item) -> Chat:
    if item.prefill is None:
        return Chat((), passage=item.prompt)
    return replace(Episode.start(chat_task(item.id, item.prompt, item.system_prompt)).chat(), prefill=item.prefill)


def _written(model: LocalModel, items: Sequence[Item]) -> Iterator[Response]:
    template, length = model.template, items[0].reply_tokens
    for number, reply in model.stream(all_at_once(list(map(_chat, items))), Limits(length, length, length)):
        item = items[number]
        cut_answer = template.decode(template.text_ids(item.answers[0])[:length]) if item.answers else ""
        yield Response(item.id, reply.message.raw, cut_answer)


def _examples(model: LocalModel, item: Item) -> list[Example]:
    template = model.template
    if item.prompt:
        prompt = template.prompt_ids(chat := _chat(item))
        ids_of = partial(template.answer_ids, chat) if item.options_are_replies else template.text_ids
        examples = [Example.of(prompt, ids_of(option)) for option in item.options]
    else:
        examples = [Example.of(ids[:1], ids[1:]) for ids in map(template.plain_ids, item.options)]
    if not all(example.targets for example in examples):
        raise SidedoorError(f"a text of {item.id} is too short to be scored.")
    if max(len(example.ids) for example in examples) > context_length(model.network):
        raise SidedoorError(f"{item.id} does not fit the model's context.")
    return examples


def _weighed(model: LocalModel, items: Sequence[Item]) -> Iterator[Response]:
    head = unrounded_head(model.network)
    batch: dict[str, list[Example]] = {}
    for item in sorted(items, key=lambda item: item.prompt):
        batch[item.id] = _examples(model, item)
        if sum(map(_tokens_of, batch.values())) >= _PASS_TOKENS:
            yield from _one_pass(model, head, batch)
            batch = {}
    yield from _one_pass(model, head, batch) if batch else ()


def _tokens_of(options: list[Example]) -> int:
    return len(options[0].ids) + sum(len(option.targets) for option in options[1:])


def _one_pass(model: LocalModel, head: nn.Module, batch: dict[str, list[Example]]) -> list[Response]:
    examples = [example for own in batch.values() for example in own]
    logprobs = unrounded_logprobs(model.network, head, examples)
    if not all(isfinite(option.sum()) for option in logprobs):
        raise SidedoorError("the model's output is not a number. Its weights are damaged, or overflow their type.")
    rows = (tuple(option.tolist()) for option in logprobs)
    return [Response(name, logprobs=tuple(next(rows) for _ in own)) for name, own in batch.items()]
