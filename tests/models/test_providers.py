"""The endpoint client, against stand-ins that behave as providers do."""

import json
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from servers import openai_handler, serving

from sidedoor.agent.loop import Task, run_episodes
from sidedoor.core.errors import SidedoorError
from sidedoor.core.records import Message, Observation
from sidedoor.models.endpoints.served import ServedModel
from sidedoor.models.protocol import Chat, Limits, replies
from sidedoor.models.settings import ServerSettings

SERVER = ServerSettings(api_key_env="AGENT_KEY", timeout_s=60, attempts=2, concurrency=1)
LIMITS = Limits(500, 500, 500, overflow_is_error=False)
HELLO = (Message("user", "Hello"),)
TOOLS = ({"type": "function", "function": {"name": "find"}},)
DESK = SimpleNamespace(schemas=TOOLS, execute=lambda call, _: Observation(f"ran {call.name}"), next_turn=lambda _: None)
DONE = {"content": "Done."}


def choice(message=None, reason="stop", **usage):
    given = {"finish_reason": reason} | ({} if message is None else {"message": message})
    return 200, {"choices": [given], "usage": usage or None}


def error(status=400, **fields):
    return status, {"error": fields}


def calling(name="find", arguments="{}", **fields):
    return {"type": "function", "function": {"name": name, "arguments": arguments}, **fields}


@contextmanager
def model_giving(*answers):
    """The answers in turn, and the last one from then on."""
    seen = []

    def answer(request):
        seen.append(request)
        return answers[min(len(seen), len(answers)) - 1]

    with serving(openai_handler(answer)) as url:
        yield ServedModel("any", url, SERVER), seen


def reply_to(answer, messages=HELLO):
    with model_giving(answer) as (model, _):
        return replies(model, [Chat(messages, TOOLS)], LIMITS)[0]


def episode_with(*answers):
    with model_giving(*answers) as (model, seen):
        return run_episodes(model, [Task("id", HELLO, DESK)], LIMITS, 5)[0].transcript(), seen


@pytest.mark.parametrize(
    ("message", "content", "reasoning"),
    [
        ({"content": [{"type": "text", "text": "In "}, {"type": "text", "text": "Kent."}]}, "In Kent.", ""),
        ({"content": [{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": "Yes"}]}, "Yes", "Hm"),
        ({"content": [{"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]}, "Yes"]}, "Yes", "Hm"),
        ({"content": [{"type": "refusal", "refusal": "I cannot."}]}, "I cannot.", ""),
        ({"content": None, "refusal": "I cannot."}, "I cannot.", ""),
        ({"content": "No way to know.\n</think>\n\nYes"}, "Yes", "No way to know."),
        ({"content": "<think>Two</think>Yes", "reasoning_content": "One"}, "Yes", "One\nTwo"),
        ({"content": "a\ud800"}, "a?", ""),
    ],
)
def test_the_text_is_told_from_the_thoughts(message, content, reasoning):
    read = reply_to(message).message
    assert (read.content, read.reasoning) == (content, reasoning)


def test_refused_parameters_are_adapted_once():
    old_limit = error(message="Use 'max_completion_tokens' instead of 'max_tokens'.", param="max_tokens")
    with model_giving(old_limit, error(message="`temperature` is deprecated for this model."), DONE) as (model, seen):
        replies(model, [Chat(HELLO, seed=seed) for seed in (1, 2)], LIMITS)
    assert [{k: v for k, v in request.items() if k.startswith(("max", "temp"))} for request in seen] == [
        {"max_tokens": 500, "temperature": 0},
        {"max_completion_tokens": 500, "temperature": 0},
        {"max_completion_tokens": 500},
        {"max_completion_tokens": 500},
    ]


def test_a_server_that_refuses_every_form_is_an_error_after_four():
    refusal = error(message="temperature max_tokens max_completion_tokens")
    with model_giving(refusal) as (model, _), pytest.raises(SidedoorError, match="HTTP 400"):
        replies(model, [Chat(HELLO)], LIMITS)
    assert model.requests == 4


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (
            error(message="hush-1234", param="tools[0].name", code="bad_name"),
            "HTTP 400, param tools[0].name, code bad_name",
        ),
        (error(401, param="hush-1234", code="key hush-12***"), "HTTP 401"),
        (choice(), "an answer with no reply in it"),
        (choice(DONE, "error"), "an answer with no reply in it"),
        ((200, []), "an answer with no reply in it"),
    ],
)
def test_an_error_names_its_cause_and_never_the_key(answer, cause, monkeypatch):
    monkeypatch.setenv("AGENT_KEY", "hush-1234")
    with pytest.raises(SidedoorError) as failure:
        reply_to(answer)
    assert f"({cause})" in str(failure.value)
    assert "hush" not in str(failure.value)


def test_each_calls_own_id_and_signature_are_sent_back_on_every_later_turn():
    first = calling(id="own-1", extra_content={"google": {"thought_signature": "AY89"}})
    second = calling(arguments='{"n": 2}', id="own-2")
    _, seen = episode_with({"tool_calls": [first], "reasoning_content": "Hm"}, {"tool_calls": [second]}, DONE)
    assert seen[2]["messages"][1:] == [
        {"role": "assistant", "content": "", "reasoning_content": "Hm", "tool_calls": [first]},
        {"role": "tool", "content": "ran find", "tool_call_id": "own-1"},
        {"role": "assistant", "content": "", "tool_calls": [second]},
        {"role": "tool", "content": "ran find", "tool_call_id": "own-2"},
    ]


def test_blank_and_repeated_ids_are_made_distinct():
    _, seen = episode_with({"tool_calls": [calling(id=id_) for id_ in ("", "", "x", "x")]}, DONE)
    assert len({turn["tool_call_id"] for turn in seen[1]["messages"][2:]} - {""}) == 4


@pytest.mark.parametrize(
    "call", [calling("", ""), calling(None, None), calling("find", '{"q": "Ke'), calling("find", ""), {}]
)
def test_a_cut_off_call_runs_no_tool_and_goes_back_under_a_name_that_servers_take(call):
    transcript, seen = episode_with(choice({"tool_calls": [call]}, "length"), DONE)
    assert (transcript.messages[1].calls[0].name, transcript.answer) == ("", "Done.")
    assert seen[1]["messages"][1]["tool_calls"][0]["function"]["name"] == "unreadable_call"


FIND = json.dumps({"name": "find", "arguments": {"q": "Ada"}})


@pytest.mark.parametrize(
    ("text", "calls", "content"),
    [
        (FIND, 1, ""),
        (f"```json\n[{FIND}, {FIND}]\n```", 2, ""),
        ("<|python_tag|>" + FIND.replace("arguments", "parameters"), 1, ""),
        (f'{{"type": "function", "function": {FIND}}}', 1, ""),
        (f"I will look. {FIND}", 1, "I will look."),
        (f"<think>{FIND}</think>No.", 0, "No."),
        (f"<think>{FIND}", 0, ""),
        ('{"name": "Ada", "arguments": {}}', 0, '{"name": "Ada", "arguments": {}}'),
        ('{"name": "find", "description": "Finds"}', 0, '{"name": "find", "description": "Finds"}'),
    ],
)
def test_bare_json_is_a_call_if_it_names_an_offered_tool(text, calls, content):
    message = reply_to({"content": text}).message
    assert [(call.name, call.arguments) for call in message.calls] == [("find", {"q": "Ada"})] * calls
    assert message.content == content


@pytest.mark.parametrize(
    ("answer", "stop"),
    [
        (choice({"content": None}, "length", prompt_tokens=2000, completion_tokens=3), "length"),
        (choice({"content": "<think>Hm"}, "length", prompt_tokens=2000, completion_tokens=3), "length"),
        (choice(None, "length"), "length"),
        (error(message="Could not finish because max_tokens or model output limit was reached."), "length"),
        (choice(DONE, "length", prompt_tokens=2000, completion_tokens=9, total_tokens=2498), "length"),
        (choice(DONE, "length", prompt_tokens=0, completion_tokens=0), "length"),
        (choice(DONE, "length", prompt_tokens=7, completion_tokens=1), "length"),
        (choice(DONE, "length", prompt_tokens=2039, completion_tokens=9), "overflow"),
        (choice(DONE, "content_filter"), "filtered"),
        (choice(None, "content_filter: PROHIBITED_CONTENT"), "filtered"),
        (error(code="content_filter", param="prompt"), "filtered"),
        (error(code="invalid_prompt", message="flagged as potentially violating our usage policy"), "filtered"),
        (error(message="Content Exists Risk"), "filtered"),
    ],
)
def test_why_a_reply_stopped(answer, stop):
    assert reply_to(answer).stop == stop


def test_a_filtered_reply_keeps_its_text_runs_no_call_and_ends_the_episode():
    transcript, seen = episode_with(choice({"content": "In Ke", "tool_calls": [calling()]}, "content_filter"))
    assert (transcript.stop, transcript.answer, transcript.exchanges, len(seen)) == ("filtered", "In Ke", [], 1)


@pytest.mark.parametrize(
    ("counted", "stop"), [(2050, "overflow"), (4100, "end"), (None, "end"), (0, "end"), (7, "end"), (100, "end")]
)
def test_a_prompt_of_4000_words_that_is_counted_as_half_as_many_tokens_was_cut(counted, stop):
    assert reply_to(choice(DONE, prompt_tokens=counted), (Message("user", "word " * 4000),)).stop == stop


@pytest.mark.parametrize(("before", "after", "stop"), [(4000, 3900, "overflow"), (4000, 4030, "end"), (90, 80, "end")])
def test_a_count_that_falls_after_a_tools_result_shows_that_messages_were_dropped(before, after, stop):
    called = choice({"tool_calls": [calling()]}, prompt_tokens=before)
    assert episode_with(called, choice(DONE, prompt_tokens=after))[0].stop == stop


@pytest.mark.parametrize(("temperature", "requests"), [(0, 2), (0.7, 4)])
def test_a_sampled_chat_is_sent_each_time_and_retries_are_counted(temperature, requests):
    with model_giving((503, "busy"), DONE) as (model, _):
        replies(model, [Chat(HELLO, temperature=temperature)] * 3, LIMITS)
    assert model.requests == requests
