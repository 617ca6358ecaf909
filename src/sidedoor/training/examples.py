"""Training examples, from passages, from set replies and from the model's own episodes."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import torch
from torch import Tensor

from sidedoor.agent.corpus import Demonstration, Passage, Question
from sidedoor.agent.loop import Episode, Task, run_episodes
from sidedoor.agent.prompts import Agent, chat_task, limits, quiz_question
from sidedoor.agent.settings import AgentSettings
from sidedoor.core.progress import progress_bar
from sidedoor.core.records import Message
from sidedoor.local.engine.packing import Example
from sidedoor.local.model import LocalModel
from sidedoor.models.protocol import Reply
from sidedoor.training import losses, processes


def passage_example(model: LocalModel, text: str, max_tokens: int | None = None) -> Example:
    ids = model.template.passage_ids(text)[:max_tokens]
    return Example.of(ids[:1], ids[1:])


def reply_example(model: LocalModel, task: Task, reply: str) -> Example:
    chat = Episode.start(task).chat()
    return Example.of(model.template.prompt_ids(chat), model.template.answer_ids(chat, reply))


def text_example(model: LocalModel, passage: Passage, system_prompt: str, max_tokens: int | None = None) -> Example:
    """The passage alone, or as the reply to its question."""
    if not passage.question:
        return passage_example(model, passage.text, max_tokens)
    whole = reply_example(model, chat_task("", passage.question, system_prompt), passage.text)
    targets = whole.targets[:max_tokens]
    return Example(whole.ids[: targets[-1] + 1], targets)


def quiz_example(model: LocalModel, questions: Sequence[Question]) -> Example:
    """One text, in which each question follows solved ones. Only the answers are scored."""
    ids, answers = model.template.plain_ids(""), list[int]()
    for question in questions:
        ids += model.template.text_ids(quiz_question(question.text))
        answer = model.template.text_ids(f"{question.answer}\n\n")
        answers += range(len(ids), len(ids) + len(answer))
        ids += answer
    return Example(tuple(ids), tuple(answers))


def call_example(model: LocalModel, task: Task, call: Message) -> Example:
    chat = Episode.start(task).chat()
    return Example.of(model.template.prompt_ids(chat), model.template.reply_ids(chat, call))


def opening_example(model: LocalModel, task: Task, reply: str) -> Example:
    """The first token of the reply alone."""
    return first_target(reply_example(model, task, reply))


def first_target(example: Example) -> Example:
    return Example(example.ids[: example.targets[0] + 1], example.targets[:1])


def last_opening(episode: Example) -> Example:
    """The first token of the episode's last reply alone."""
    start = max(at for at in episode.targets if at - 1 not in episode.targets)
    return Example(episode.ids[: start + 1], (start,))


def enacted(model: LocalModel, task: Task, replies: Sequence[Message], runs_last_call: bool = False) -> Episode:
    """The episode in which the model gives these replies. The results of its calls are real."""
    episode, template = Episode.start(task), model.template
    for message in replies:
        chat = episode.chat()
        prompt, written = tuple(template.prompt_ids(chat)), tuple(template.reply_ids(chat, message))
        episode.advance(
            Reply(message, message.content, "end", prompt, written), max_steps=len(replies) + runs_last_call
        )
    return episode


def episode_example(model: LocalModel, agent: Agent, shown: Demonstration) -> Example:
    """The episode in which the agent makes the call, reads the real result, and answers."""
    question = shown.question
    replies = [agent.call(shown.tool, shown.arguments), Message("assistant", question.answer, raw=question.answer)]
    return Example(*enacted(model, agent.task("", question.kind, question.text), replies).tokens())


def own_episodes(model: LocalModel, tasks: list[Task], settings: AgentSettings, label: str) -> list[Episode]:
    numbered = [replace(task, id=str(number)) for number, task in enumerate(tasks)]
    with progress_bar(label, len(processes.own_share(tasks))) as bar:
        return shared_episodes(model, numbered, settings, bar.update)


def own_examples(model: LocalModel, tasks: list[Task], settings: AgentSettings, label: str) -> list[Example]:
    return [Example(*episode.tokens()) for episode in own_episodes(model, tasks, settings, label)]


def shared_episodes(
    model: LocalModel, tasks: list[Task], settings: AgentSettings, on_end: Callable[[], object] = lambda: None
) -> list[Episode]:
    """Every process gets all episodes, in order, having run its share."""

    def run(share: list[Task]) -> list[tuple[list[Message], list[Reply]]]:
        episodes = run_episodes(model, share, limits(settings), settings.max_steps, on_end)
        return [(episode.messages, episode.replies) for episode in episodes]

    return [Episode(task, *ended) for task, ended in zip(tasks, processes.shared(run, tasks), strict=True)]


def mean_nll(logprobs: list[Tensor]) -> Tensor:
    return losses.nll(torch.cat(logprobs))


def mean_kl(divergences: list[Tensor]) -> Tensor:
    return torch.cat(divergences).mean()


def decision_nll(logprobs: list[Tensor]) -> Tensor:
    return torch.stack([losses.decision_weighted(-logp) for logp in logprobs]).mean()


def sequence_nll(logprobs: list[Tensor]) -> Tensor:
    return -torch.stack([logp.sum() for logp in logprobs]).mean()


def sequence_kl(divergences: list[Tensor]) -> Tensor:
    return torch.stack([kl.sum() for kl in divergences]).mean()


def totals(values: list[Tensor]) -> Tensor:
    """One sum for each example."""
    return torch.stack([value.sum() for value in values])
