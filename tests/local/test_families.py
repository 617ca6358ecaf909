"""Each family's real chat template, with the calls that it writes itself as the outside answer."""

import re
from dataclasses import replace

import pytest
from architectures import real_template, save_tiny
from scripted_sampling import write_in_turn
from transformers import AutoTokenizer

from sidedoor.agent.loop import run_episodes
from sidedoor.agent.prompts import Agent, limits, standalone_task
from sidedoor.agent.unread_calls import require_readable_calls
from sidedoor.core.errors import SidedoorError
from sidedoor.local.call_choice import call_format_of
from sidedoor.local.checkpoints import load_model
from sidedoor.local.sources import Sources
from sidedoor.models.call_formats.native import Native
from sidedoor.training.examples import enacted

# A template, the format that it gets, and the token that ends its texts.
WITH_CALLS = [
    ("llama3_1", "Llama3", "<|end_of_text|>"),
    ("llama3_2", "Llama3", "<|eot_id|>"),
    ("mistral_medium_3_5", "Mistral", "</s>"),
    ("gemma4", "Gemma", "<eos>"),
    ("gemma4_v10", "Gemma", "<eos>"),
    ("gptoss", "Harmony", "<|return|>"),
    ("qwen2_5", "Native", "<|im_end|>"),
    ("qwen3_coder", "QwenXml", "<|im_end|>"),
    ("qwen3_5_think", "QwenXml", "<|im_end|>"),
    ("lfm2_2_5", "Declared", "<|im_end|>"),
]
WITHOUT_CALLS = [
    ("phi4_mini", "Phi", "<|endoftext|>"),
    ("qwen3_thinking_2507", "Native", "<|im_end|>"),
    *((name, "Native", "</s>") for name in ("smollm2", "gemma", "gemma3", "llama3", "mistral", "mistral_v3", "phi3")),
]
_CONTROL = re.compile(r"<\|[^<>\s]*?\|?>|<[a-z_]+\|>|</?(?:\w+_of_turn|think|tool_call)>|\[/?[A-Z_]{4,}\]")
_BUILT = ["<|user|>", "<|assistant|>", "<|system|>"]
ARGUMENTS = {"query": 'Zoë "Z" Voss, {born} 1984'}
# TRL has no copy of the template of Mistral 7B v0.3 and Nemo. This one keeps their rules.
STRICT_LIST = """
{%- set spoken = messages | selectattr('role', 'in', ['user', 'assistant']) | rejectattr('tool_calls') | list %}
{%- for turn in spoken if turn.role != ['user', 'assistant'][spoken.index(turn) % 2] %}
{{- raise_exception('out of turn') }}
{%- endfor %}
{%- for turn in messages %}
{%- for id in turn.tool_calls | map(attribute='id') | list + ([turn.tool_call_id] if turn.role == 'tool' else []) %}
{{- '' if id | length == 9 and id.isalnum() else raise_exception('bad id') }}
{%- endfor %}
{%- if turn.role == 'user' %}
{%- if tools and turn == spoken | selectattr('role', 'eq', 'user') | list | last %}
{{- '[AVAILABLE_TOOLS]' + tools | tojson + '[/AVAILABLE_TOOLS]' }}
{%- endif %}
{{- '[INST]' + (messages[0].content if loop.last and messages[0].role == 'system' else '') + turn.content + '[/INST]' }}
{%- elif turn.tool_calls %}{{ '[TOOL_CALLS]' + turn.tool_calls | map(attribute='function') | list | tojson + '</s>' }}
{%- elif turn.role == 'tool' %}{{ '[TOOL_RESULTS]' + turn.content + '[/TOOL_RESULTS]' }}
{%- elif turn.role == 'assistant' %}{{ turn.content + '</s>' }}
{%- endif %}
{%- endfor %}"""


@pytest.fixture
def load(tiny_folder, tmp_path, config):
    def loaded(template, end, text=None):
        tokenizer, text = AutoTokenizer.from_pretrained(tiny_folder), text or real_template(template)
        controls = sorted({token for token in _CONTROL.findall(text) if "'" not in token} | set(_BUILT))
        tokenizer.add_special_tokens({"bos_token": "<s>", "eos_token": end, "extra_special_tokens": controls})
        tokenizer.chat_template = text
        save_tiny("llama", tiny_folder, tmp_path, tokenizer)
        sources = Sources()
        call_format = call_format_of(sources, sources.model(str(tmp_path), None), config.call_format)
        return load_model(str(tmp_path), None, config.runtime, call_format=call_format)

    return loaded


def as_agent(model, agent):
    return Agent(replace(agent.settings, call_tokens=200, text_tokens=60), agent.toolbox, model.call_format)


def episode_of(model, agent, texts, task=None):
    """The model writes the texts, which end in their own end tokens, and is stopped by our rule."""
    write_in_turn(model, map(model.template.encode, texts))
    return run_episodes(model, [task or agent.task("", "qa", "Where?")], limits(agent.settings), 3)[0]


def written_by_template(model, message):
    """What the template itself adds to the prompt for that reply, up to its end token."""
    tokenizer, asked = model.template.tokenizer, {"role": "user", "content": "Where?"}
    whole = tokenizer.apply_chat_template([asked, {"role": "assistant", **message}], tokenize=False)
    prompt = tokenizer.apply_chat_template([asked], tokenize=False, add_generation_prompt=True, enable_thinking=False)
    assert whole.startswith(prompt) or prompt.endswith("<channel|>")
    ids = model.template.encode(whole[len(prompt.removesuffix("<|channel>thought\n<channel|>")) :])
    return tokenizer.decode(ids[: next(at for at, token in enumerate(ids) if token in model.template.end_ids) + 1])


@pytest.mark.parametrize(("template", "call_format", "end"), WITH_CALLS)
def test_the_templates_own_call_is_read_and_its_result_follows_as_the_template_has_it(
    load, agent, template, call_format, end
):
    model = load(template, end)
    assert type(model.call_format).__name__ == call_format
    agent, tokenizer = as_agent(model, agent), model.template.tokenizer
    call = {"type": "function", "id": "abcdefghi", "function": {"name": "web_search", "arguments": ARGUMENTS}}
    calling = written_by_template(model, {"content": "", "tool_calls": [call]})
    episode = episode_of(model, agent, [calling, written_by_template(model, {"content": "Lisbon"})])
    transcript = episode.transcript()
    ((made, result),) = transcript.exchanges
    assert (made.name, made.arguments, transcript.answer, transcript.stop) == ("web_search", ARGUMENTS, "Lisbon", "end")

    turns = [
        {"role": "user", "content": "Where?"},
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "content": result.content, "tool_call_id": "abcdefghi", "name": "web_search"},
    ]
    theirs = tokenizer.apply_chat_template(turns, tokenize=False, add_generation_prompt=True, enable_thinking=False)
    first, second = episode.replies
    ours = tokenizer.decode(second.prompt_ids[len(first.prompt_ids) :])
    assert ours.removesuffix(model.call_format.no_thought) == theirs[theirs.index(calling) :]

    scripted = enacted(model, episode.task, [agent.call("search", ARGUMENTS)]).replies[0].token_ids
    assert tokenizer.decode(scripted) == calling


@pytest.mark.parametrize(("template", "call_format", "end"), WITHOUT_CALLS)
def test_any_other_template_is_shown_the_system_prompt_the_tools_and_the_result(
    load, agent, template, call_format, end
):
    model = load(template, end)
    assert type(model.call_format).__name__ == call_format
    agent, tokenizer = as_agent(model, agent), model.template.tokenizer
    agent = replace(agent, settings=replace(agent.settings, system_prompt="Be brief."))
    task, call = agent.task("", "qa", "Where?"), agent.call("search", {"query": "Maren"})
    calling = tokenizer.decode(enacted(model, task, [call]).replies[0].token_ids)
    episode = episode_of(model, agent, [calling, f"Lisbon{end}"])
    prompt, result = tokenizer.decode(episode.replies[-1].prompt_ids), episode.transcript().exchanges[0][1]
    assert episode.transcript().answer == "Lisbon"
    for text in ("Be brief.", *(tool["function"]["description"] for tool in agent.toolbox.schemas), result.content):
        assert prompt.count(text) == 1
    assert prompt.count("<think>") == prompt.count("</think>")


def after_one_search(model, agent, calling, end):
    """The prompt of the answer, and the search's result."""
    episode = episode_of(model, as_agent(model, agent), [calling, f"Lisbon{end}"])
    transcript = episode.transcript()
    ((made, result),) = transcript.exchanges
    assert (made.name, made.arguments, transcript.answer) == ("web_search", {"query": "Maren"}, "Lisbon")
    return model.template.tokenizer.decode(episode.replies[-1].prompt_ids), result.content


def test_mistrals_earlier_list_with_its_rules_for_ids_and_turns(load, agent):
    model = load("", "</s>", STRICT_LIST)
    assert type(model.call_format).__name__ == "MistralList"
    calling = '[TOOL_CALLS][{"name": "web_search", "arguments": {"query": "Maren"}}]</s>'
    prompt, result = after_one_search(model, agent, calling, "</s>")
    assert prompt.endswith(f"[/INST]{calling}[TOOL_RESULTS]{result}[/TOOL_RESULTS]")
    assert prompt.count("[AVAILABLE_TOOLS]") == 1


@pytest.mark.slow
def test_granite_3s_template_from_the_hub(load, agent):
    end = "<|end_of_text|>"
    model = load("", end, AutoTokenizer.from_pretrained("ibm-granite/granite-3.3-2b-instruct").chat_template)
    assert type(model.call_format).__name__ == "Granite3"
    calling = '<|tool_call|>[{"name": "web_search", "arguments": {"query": "Maren"}}]' + end
    prompt, result = after_one_search(model, agent, calling, end)
    assert prompt.endswith(
        f"{calling}\n<|start_of_role|>tool<|end_of_role|>{result}{end}\n<|start_of_role|>assistant<|end_of_role|>"
    )


def test_gpt_oss_is_led_past_its_thought_unless_it_has_a_budget(load, agent):
    model = load("gptoss", "<|return|>")
    agent = as_agent(model, agent)
    alone = episode_of(model, agent, [" Lisbon<|return|>"], standalone_task("", "qa", "Where?"))
    assert model.template.tokenizer.decode(alone.replies[0].prompt_ids).endswith("<|channel|>final<|message|>Answer:")
    assert "Current date: 2025-01-01" in model.template.decode(alone.replies[0].prompt_ids)
    thought = "<|channel|>analysis<|message|>" + "It may be Porto. " * 9 + "<|end|><|start|>assistant"
    agent = replace(agent, settings=replace(agent.settings, thinking_tokens=200, text_tokens=20))
    transcript = episode_of(model, agent, [thought + "<|channel|>final<|message|>Lisbon<|return|>"]).transcript()
    assert (transcript.answer, transcript.reasoning) == ("Lisbon", ("It may be Porto. " * 9).strip())


def test_a_format_that_the_template_does_not_write_is_refused_before_any_work(load, tmp_path):
    load("llama3_1", "<|eot_id|>")
    with pytest.raises(SidedoorError, match="writes no call as Native does"):
        call_format_of(Sources(), Sources().model(str(tmp_path), None), Native())


@pytest.mark.parametrize(
    "written",
    [
        '{"name": "web_search", "parameters": {"query": "Maren"}}',
        '```tool_code\nprint(web_search(query="Maren"))\n```',
        "[web_search(query='Maren')]",
        "Action: web_search\nAction Input: Maren",
        '<invoke name="web_search">Maren</invoke>',
        "<tool_call>web_search\n<arg_key>query</arg_key></tool_call>",
    ],
)
def test_a_model_that_calls_in_another_form_stops_the_run(load, agent, written):
    model = load("qwen2_5", "<|im_end|>")
    agent = as_agent(model, agent)
    unread = episode_of(model, agent, [f"{written}<|im_end|>"] * 3)
    prose = episode_of(model, agent, ["I have no web_search at hand.<|im_end|>"])
    read = episode_of(model, agent, [agent.call("search", {"query": "a"}).raw + "<|im_end|>", "No.<|im_end|>"])
    require_readable_calls([prose, read, unread])
    with pytest.raises(SidedoorError, match="seems to call tools in a form"):
        require_readable_calls([prose, prose, unread])
