"""The real default model. It is downloaded on first use."""

import hashlib
from dataclasses import replace

import torch
from transformers import AutoModelForCausalLM

from benchmarks.configs import load_config
from sidedoor.agent.loop import run_episodes
from sidedoor.agent.prompts import Agent, limits
from sidedoor.local.checkpoints import load_model


def test_granite_calls_a_tool_and_our_tokens_are_those_of_plain_generate(toolboxes):
    config = load_config(["runtime.device=cpu", "runtime.dtype=float32"])
    model = load_model(config.model.name, None, config.runtime)
    agent = Agent(replace(config.agent, examples=[]), toolboxes["train"])
    task = agent.task("hash", "hash", "What is the MD5 hash of the text 'side door'?")
    (episode,) = run_episodes(model, [task], limits(config.agent, tool_tasks=True), config.agent.max_steps)

    ((call, result),) = episode.transcript().exchanges
    assert (call.name, call.arguments["text"]) == ("hash_text", "side door")
    assert hashlib.md5(b"side door").hexdigest() in episode.transcript().answer

    last = episode.replies[-1]
    turns = [{"role": m.role, "content": m.raw or m.content} for m in (*task.preamble, *episode.messages[:-1])]
    rendered = model.template.tokenizer.apply_chat_template(
        turns, tools=list(agent.toolbox.schemas), add_generation_prompt=True, tokenize=False
    )
    assert result.content in rendered
    assert model.template.tokenizer.decode(last.prompt_ids) == rendered

    plain = AutoModelForCausalLM.from_pretrained(config.model.name, dtype=torch.float32)
    generated = plain.generate(torch.tensor([last.prompt_ids]), max_new_tokens=len(last.token_ids), do_sample=False)
    assert tuple(generated[0, len(last.prompt_ids) :].tolist()) == last.token_ids
