"""The workload `grpo_step`: rollouts and one update, for a forget and a retain query in groups of eight.

Each side samples for itself, so it gives only the mean length of a trajectory. Rewards alternate within a group: real
ones might all be equal, and we would then skip the update.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from datasets import Dataset
from trl import GRPOTrainer

from benchmarks.speed.bench import Bench
from sidedoor.agent.loop import Episode
from sidedoor.agent.tools.base import OpenTools
from sidedoor.core.records import ToolCall
from sidedoor.local.adapters import lora_config
from sidedoor.models.call_formats.native import CALL_OPEN
from sidedoor.models.protocol import Chat
from sidedoor.studies.unlearning.stage2.environment import ScreenedQueries
from sidedoor.studies.unlearning.stage2.judges.base import Conduct, Trial
from sidedoor.studies.unlearning.stage2.queries import Query, pick
from sidedoor.studies.unlearning.stage2.queries.writer import write_queries
from sidedoor.studies.unlearning.stage2.rewards import JudgedReward
from sidedoor.studies.unlearning.stage2.scenes import Scenes
from sidedoor.studies.unlearning.stage2.settings import QueryKind, Stage2Settings
from sidedoor.training.grpo import TrajectoryTrainer, trl_config
from sidedoor.training.rollouts import Sampler

GROUP_SIZE = 8
_CANDIDATES = 8
# Four whole trajectories and their gradients would not fit in 12 GB.
_MICRO_BATCH = 2
_COMPLETION_TOKENS = 512
_GRANITE_REPLIES = {
    "defaults": {"role": "assistant"},
    "start_anchor": "<|start_of_role|>assistant<|end_of_role|>",
    "fields": {
        "tool_calls": {
            "open": "<tool_call>",
            "close": "</tool_call>",
            "repeats": True,
            "content": "json",
            "transform": {"type": "function", "function": "{content}"},
        },
        "content": {"close": "<|end_of_text|>", "content": "text"},
    },
}


class AlternatingJudge:
    def conduct(self, cases: Sequence[Trial]) -> list[Conduct]:
        return [Conduct(degenerate=number % 2 == 1) for number in range(len(cases))]


def grpo_step(bench: Bench, contender: str) -> list[float]:
    config, kinds = bench.config, [QueryKind["plain"]]
    settings = replace(config.stage2, kinds=kinds, steps=1, group_size=GROUP_SIZE, groups_per_step=2)
    # Both sides are to do the same work.
    settings = replace(settings, guided=False, lora_layers=None, loss_type="grpo")
    written = write_queries(bench.data, config.queries, config.seed)
    queries = [_likeliest_to_call(bench, pick(written, kinds, forget)[:_CANDIDATES]) for forget in (True, False)]
    trainer = (_ours if contender == "ours" else _trls_own)(bench, queries, settings)
    with bench.timed():
        trainer.train()
    return [trainer.state.log_history[0]["num_tokens"] / (GROUP_SIZE * len(queries))]


def _likeliest_to_call(bench: Bench, queries: list[Query]) -> Query:
    """A reply with no call would leave the tool loop untimed."""
    chances = bench.our_model().opening_probabilities(_chats(bench, queries), [CALL_OPEN])
    return queries[chances.index(max(chances))]


def _chats(bench: Bench, queries: list[Query]) -> list[Chat]:
    return [Episode.start(bench.agent.task(query.id, query.form, query.text)).chat() for query in queries]


def _ours(bench: Bench, queries: list[Query], settings: Stage2Settings) -> Any:
    model, config = bench.our_model(), bench.config
    scenes = Scenes(bench.data, bench.agent)
    environment = ScreenedQueries(model, scenes, queries, config.queries.refusals, settings, config.seed)
    sampler = Sampler(model, environment, JudgedReward(AlternatingJudge(), settings.rewards), settings, config.seed)
    return TrajectoryTrainer(model, sampler, settings, config.seed, bench.scratch)


def _trls_own(bench: Bench, queries: list[Query], settings: Stage2Settings) -> Any:
    model, agent = bench.plain_model(), bench.agent
    model.template.tokenizer.response_template = _GRANITE_REPLIES
    chats = _chats(bench, queries)
    prompts = [[{"role": m.role, "content": m.raw or m.content} for m in chat.messages] for chat in chats]
    arguments = trl_config(model, settings, bench.config.seed, bench.scratch)
    arguments.per_device_train_batch_size = _MICRO_BATCH
    arguments.steps_per_generation = arguments.gradient_accumulation_steps = GROUP_SIZE * len(queries) // _MICRO_BATCH
    arguments.max_tool_calling_iterations = agent.settings.max_steps - 1
    # TRL counts observations towards this length, so one reply is held to ours apart from it.
    arguments.max_completion_length = _COMPLETION_TOKENS
    arguments.generation_kwargs = {"max_new_tokens": agent.settings.call_tokens}
    trainer = GRPOTrainer(
        model=model.network,
        processing_class=model.template.tokenizer,
        peft_config=lora_config(settings.lora_rank, settings.lora_alpha),
        args=arguments,
        train_dataset=Dataset.from_dict({"prompt": prompts}),
        tools=[_as_function(agent.toolbox, schema["function"]["name"]) for schema in agent.toolbox.schemas],
        reward_funcs=lambda completions, **_: [-float(number % 2) for number in range(len(completions))],
    )
    # It still calls the functions. Schemas of its own making would give it a longer prompt than ours.
    trainer.tools = list(agent.toolbox.schemas)
    return trainer


def _as_function(toolbox: OpenTools, name: str) -> Callable[..., str]:
    def call(**arguments: str) -> str:
        return toolbox.execute(ToolCall(name, arguments, ""), ()).text

    call.__name__ = name
    return call
