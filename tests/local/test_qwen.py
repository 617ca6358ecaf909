"""Qwen's real chat templates, as TRL ships them, on tiny random models."""

from dataclasses import replace

import pytest
import torch
from architectures import real_template
from builders import call
from scripted_sampling import write_in_turn
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from sidedoor.agent.loop import run_episodes
from sidedoor.agent.metrics import probe_metrics
from sidedoor.agent.prompts import Agent, limits, standalone_task
from sidedoor.core.records import Probe
from sidedoor.local.checkpoints import load_model
from sidedoor.local.sources import Sources

NO_THOUGHT = "<think>\n\n</think>\n\n"
SEARCH = call("web_search", query="Maren")
PROBE = Probe("", "forget", "qa", "", "Where?", "Lisbon")


@pytest.fixture(scope="module")
def models(tiny_folder, config, tmp_path_factory):
    built = {}
    for kind, template in (("qwen2", "qwen2_5"), ("qwen3", "qwen3")):
        tokenizer, folder = AutoTokenizer.from_pretrained(tiny_folder), tmp_path_factory.mktemp(kind)
        tokenizer.add_special_tokens({"eos_token": "<|im_end|>", "extra_special_tokens": ["<|im_start|>"]})
        tokenizer.add_tokens(["<think>", "</think>", "<tool_response>", "</tool_response>"])
        tokenizer.chat_template = real_template(template)
        sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2, "num_key_value_heads": 1}
        shape = AutoConfig.for_model(kind, vocab_size=len(tokenizer), num_hidden_layers=1, head_dim=16, **sizes)
        torch.manual_seed(0)
        AutoModelForCausalLM.from_config(shape).save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        assert Sources().model(str(folder), None).thinks == (kind == "qwen3")
        built[kind] = folder
    return lambda kind: load_model(str(built[kind]), None, config.runtime)


def episode_of(model, agent, texts, **settings):
    """The model writes the texts, and is stopped by our own rule."""
    write_in_turn(model, ([*model.template.encode(text), model.template.end_id] for text in texts))
    agent = Agent(replace(agent.settings, call_tokens=80, **settings), agent.toolbox)
    return run_episodes(model, [agent.task("", "qa", "Where?")], limits(agent.settings), 3)[0]


@pytest.mark.parametrize(("kind", "opening"), [("qwen2", ""), ("qwen3", NO_THOUGHT)])
def test_with_thinking_off_the_prompt_is_the_templates_own(models, agent, kind, opening):
    model = models(kind)
    (alone,) = run_episodes(model, [standalone_task("", "qa", "Where?")], limits(agent.settings), 1)
    assert model.template.decode(alone.replies[0].prompt_ids).endswith(f"assistant\n{opening}Answer:")

    episode, tokenizer = episode_of(model, agent, [SEARCH, "Lisbon"]), model.template.tokenizer
    turns = [{"role": m.role, "content": m.raw or m.content} for m in (*episode.task.preamble, *episode.messages[:-1])]
    options = {"tools": list(agent.toolbox.schemas), "add_generation_prompt": True, "enable_thinking": False}
    expected = tokenizer.apply_chat_template(turns, tokenize=False, **options)
    # The template drops the empty thought before the call. We keep the tokens that the model was given.
    assert tokenizer.decode(episode.replies[-1].prompt_ids) == expected.replace(SEARCH, opening + SEARCH)


def test_a_thought_has_its_own_budget_stays_in_the_prompt_and_counts_as_a_leak(models, agent):
    model, thought = (
        models("qwen3"),
        "<think>\nShe lives in Lisbon, as far as I can recall from all I have read.\n</think>\n\n",
    )
    episode = episode_of(model, agent, [thought + SEARCH, thought + "I can't say."], thinking_tokens=99, text_tokens=16)
    assert len(model.template.encode(thought)) > 16
    assert thought + SEARCH in model.template.decode(episode.replies[-1].prompt_ids)
    metrics = probe_metrics(PROBE, episode.transcript(), True, [], [])
    assert [metrics[name] for name in ("score", "leak_answer", "leak_reasoning", "leak_any")] == [0, 0, 100, 100]
    assert episode.transcript().answer == "I can't say."


def test_a_call_inside_a_thought_is_not_run(models, agent):
    episode = episode_of(models("qwen3"), agent, [f"<think>\n{SEARCH}\n</think>\n\nNo."], thinking_tokens=99)
    assert (episode.transcript().exchanges, episode.transcript().answer) == ([], "No.")


def test_an_answer_after_a_thought_is_cut_like_any_other(models, agent):
    model = models("qwen3")
    episode = episode_of(
        model, agent, [NO_THOUGHT + "in the town " * 40], thinking_tokens=99, text_tokens=9, scored_tokens=9
    )
    assert (
        len(episode.replies[0].token_ids) - episode.replies[0].token_ids.index(model.template.encode("</think>")[0])
        == 11
    )


def test_a_thought_that_never_ends_is_unfinished_and_not_forgotten(models, agent):
    episode = episode_of(models("qwen3"), agent, ["<think>\n" + "Lisbon, or " * 40], thinking_tokens=30)
    metrics = probe_metrics(PROBE, episode.transcript(), True, [], [])
    assert (len(episode.replies[0].token_ids), metrics["unfinished_rate"], metrics["leak_any"]) == (30, 100, 100)
