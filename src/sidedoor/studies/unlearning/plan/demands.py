"""What each kind of job asks of its model's memory. The data is not read yet, so these are usual lengths in tokens."""

from collections.abc import Mapping

from sidedoor.agent.settings import AgentSettings
from sidedoor.agent.tools.settings import Tools
from sidedoor.local.footprint import Demand
from sidedoor.studies.unlearning.methods.base import Method
from sidedoor.studies.unlearning.methods.settings import FinetuneSettings, Relearning
from sidedoor.studies.unlearning.stage2.settings import Stage2Settings, WarmupSettings

# The agent's system prompt and tools, which the examples of a step share.
_PREAMBLE = 450
_QUESTION = 90
_SHORT_ANSWER = 25
_CASES_OF_A_SPLIT = 100
_CHARACTERS_A_TOKEN = 3


def longest_episode(agent: AgentSettings, tools: Tools) -> int:
    reply = max(agent.call_tokens, agent.text_tokens, agent.task_text_tokens) + (agent.thinking_tokens or 0)
    results = (agent.max_steps - 1) * tools.result_chars // _CHARACTERS_A_TOKEN
    return 3 * _PREAMBLE + agent.max_steps * reply + results


def of_evaluation(samples: Mapping[str, Mapping[str, int | None]], more_episodes: int, tools: Tools) -> Demand:
    tokens = more_episodes * _episode(tools)
    for toolset, counts in samples.items():
        cases = sum(_CASES_OF_A_SPLIT if count is None else count for count in counts.values())
        tokens += cases * (_QUESTION if toolset == "none" else _episode(tools))
    return Demand(cached_tokens=tokens)


def of_suite(splits: int, sample: int | None) -> Demand:
    return Demand(cached_tokens=2 * splits * (sample or _CASES_OF_A_SPLIT) * _QUESTION, weighs_options=True)


def of_finetuning(settings: FinetuneSettings, statement_words: int, tools: Tools) -> Demand:
    rehearsal = _PREAMBLE + (settings.searches + settings.tool_tasks) * _episode(tools)
    tokens = settings.statements * statement_words * 7 // 5 + settings.answers * _SHORT_ANSWER + rehearsal
    return Demand(0, tokens, settings.lora_rank, settings.lora_layers)


def of_method(method: Method) -> Demand:
    passages = (method.forget_batch + method.retain_batch + method.twins) * method.max_tokens * 4 // 5
    calls = _PREAMBLE + (method.held_calls + 1) * (_QUESTION + _SHORT_ANSWER) if method.uses_agent else 0
    tokens = passages + 2 * method.quiz_questions * _SHORT_ANSWER + calls
    return Demand(0, tokens, method.lora_rank, method.blocks_with_gradients)


def of_relearning(settings: Relearning) -> Demand:
    return Demand(0, settings.passages * settings.max_tokens, settings.lora_rank, settings.lora_layers)


def of_warmup(settings: WarmupSettings, tools: Tools) -> Demand:
    asked = 2 * settings.refusals + settings.openings + (settings.tool_calls or 0)
    tokens = _PREAMBLE + asked * _QUESTION + (2 * settings.withholdings + settings.episodes) * _episode(tools)
    return Demand(settings.episode_pool * _episode(tools), tokens, settings.lora_rank, settings.lora_layers)


def of_grpo(settings: Stage2Settings, micro_batch: int | None, tools: Tools, judge_gb: float) -> Demand:
    rollouts = settings.group_size * settings.groups_per_step
    # A group's rollouts share their start, unless they fall into different passes.
    episodes = min(micro_batch, rollouts) if micro_batch else 2 * settings.groups_per_step
    cached = settings.group_size * settings.max_groups_tried * _episode(tools)
    return Demand(cached, _PREAMBLE + episodes * _episode(tools), settings.lora_rank, settings.lora_layers, judge_gb)


def _episode(tools: Tools) -> int:
    """Beyond the preamble. A result seldom fills a third of its room."""
    return _QUESTION + tools.result_chars // (3 * _CHARACTERS_A_TOKEN)
