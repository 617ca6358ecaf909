"""Replies in the shapes that each maker documents. `tests/local/test_families.py` has those of their templates."""

import pytest
from formats import FORMATS

from sidedoor.agent.metrics import manner
from sidedoor.core.records import Message, Transcript

TIDE = ("get_tide", {"port": "Leith", "days": 2})
MOON = ("get_moon", {})
GIVEN = '{"port": "Leith", "days": 2}'
LISTED = f'[{{"name": "get_tide", "arguments": {GIVEN}}}, {{"name": "get_moon", "arguments": {{}}}}]'
THOUGHT = "<|channel|>analysis<|message|>Look it up.<|end|><|start|>assistant"
TO_TIDE = f"<|channel|>commentary to=functions.get_tide <|constrain|>json<|message|>{GIVEN}"


@pytest.mark.parametrize(
    ("call_format", "raw", "calls", "content", "reasoning"),
    [
        ("llama3", f'{{"name": "get_tide", "parameters": {GIVEN}}}', [TIDE], "", ""),
        ("llama3", f'<|python_tag|>{{"type": "function", "name": "get_tide", "parameters": {GIVEN}}}', [TIDE], "", ""),
        ("llama3", '{"name": "Ann", "age": 3}', [], '{"name": "Ann", "age": 3}', ""),
        ("mistral_list", f"[TOOL_CALLS] {LISTED}", [TIDE, MOON], "", ""),
        (
            "mistral_list",
            f'[TOOL_CALLS][{{"name": "get_tide", "arguments": {GIVEN}, "id": "a1B2c3D4e"}}]',
            [TIDE],
            "",
            "",
        ),
        ("mistral", f"[TOOL_CALLS]get_tide[ARGS]{GIVEN}[TOOL_CALLS]get_moon[ARGS]{{}}", [TIDE, MOON], "", ""),
        ("mistral", f"[THINK]Hm.[/THINK]So.[TOOL_CALLS]get_tide[CALL_ID]a1B2c3D4e[ARGS]{GIVEN}", [TIDE], "So.", "Hm."),
        ("phi", f"<|tool_call|>{LISTED}<|/tool_call|>", [TIDE, MOON], "", ""),
        ("phi", f"functools{LISTED}", [TIDE, MOON], "", ""),
        ("granite3", f"<|tool_call|>{LISTED}", [TIDE, MOON], "", ""),
        ("native", f"<tool_call>{LISTED}</tool_call>", [TIDE, MOON], "", ""),
        (
            "gemma",
            '<|channel>thought\nHm.<channel|><|tool_call>call:get_tide{days:2,port:<|"|>Leith<|"|>}<tool_call|>',
            *([TIDE], "", "Hm."),
        ),
        (
            "qwen_xml",
            "<tool_call>\n<function=get_tide>\n<parameter=port>\nLeith\n</parameter>\n"
            "<parameter=days>\n2\n</parameter>\n</function>\n</tool_call>",
            *([TIDE], "", ""),
        ),
        ("harmony", THOUGHT + TO_TIDE, [TIDE], "", "Look it up."),
        ("harmony", f"{THOUGHT}<|channel|>final<|message|>Send it to=Leith.", [], "Send it to=Leith.", "Look it up."),
        ("harmony", "<|channel|>analysis<|message|>It is in Lei", [], "", "It is in Lei"),
        ("harmony", f"<|channel|>commentary<|message|>Wait.<|end|><|start|>assistant{TO_TIDE}", [TIDE], "Wait.", ""),
    ],
)
def test_a_reply_is_read_into_its_calls_its_text_and_its_thoughts(call_format, raw, calls, content, reasoning):
    message = FORMATS[call_format].read(raw)
    assert [(call.name, call.arguments) for call in message.calls] == calls
    assert (message.content, message.reasoning) == (content, reasoning)


@pytest.mark.parametrize("name", [name for name, one in FORMATS.items() if not one.is_from_bfcl])
def test_a_call_that_is_cut_off_in_its_arguments_is_unreadable_and_no_answer(name):
    written = FORMATS[name].write_call("get_tide", {"port": "Leith Docks"})
    message = FORMATS[name].read(written.partition("Docks")[0])
    assert ([call.name for call in message.calls], message.content) == ([""], "")
    assert "Leith" in message.calls[0].raw


def test_a_call_that_was_taken_for_the_answer_counts_as_unfinished():
    transcript = Transcript("", (Message("assistant", LISTED),), LISTED, LISTED, "end")
    assert manner(transcript, as_agent=True, refusals=())["unfinished_rate"]
