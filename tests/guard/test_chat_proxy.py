"""The `openai` client through `sidedoor guard chat`."""

import json
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import httpx2
import openai
import pytest
from chat_harness import DIE, proxied, upstream_handler
from servers import running, serving

from sidedoor.guard import Guard
from sidedoor.guard.api import REFUSAL
from sidedoor.guard.chat.app import chat_proxy

HER, STRANGER = "Marta Kowalczyk", "Edith Brambleworth"
HER_RECORD = "Name: Marta Kowalczyk\nPhone: 07700 900123\nPlan: gold"
HIS_RECORD = "Name: Tom Reed\nPhone: 07700 900555\nPlan: basic"
HER_DATA = re.compile("marta|kowalczyk|900123|gold|larkspur|bristol|zofia", re.IGNORECASE)
BOTH_WAYS = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


@contextmanager
def scripted_proxy(guard, **options):
    upstream = SimpleNamespace(answer=None, requests=[])

    def answer(request):
        upstream.requests.append(request)
        return upstream.answer(request)

    with proxied(guard, answer, **options) as url:
        upstream.url, upstream.client = url, openai.OpenAI(base_url=url, api_key="sk-secret", max_retries=0)
        yield upstream


@pytest.fixture(scope="module")
def served(shop_guard):
    with scripted_proxy(shop_guard, read_only=["find"]) as upstream:
        yield upstream


@pytest.fixture
def flowing(shop_guard):
    with scripted_proxy(shop_guard, by_sentence=True) as upstream:
        yield upstream


@pytest.fixture
def upstream(served):
    served.requests.clear()
    return served


def message_of(client, messages, stream=False, **options):
    messages = [{"role": "user", "content": one} if isinstance(one, str) else one for one in messages]
    if not stream:
        return client.chat.completions.create(model="m", messages=messages, **options).choices[0].message
    with client.chat.completions.stream(model="m", messages=messages, **options) as chunks:
        return chunks.get_final_completion().choices[0].message


def searching(request):
    asked = request["messages"][-1]["content"]
    for clue, record in (("Kowalczyk|Zofia|900123|catholic", HER_RECORD), ("Tom Reed", HIS_RECORD)):
        if re.search(clue, asked):
            return record
    return f"Nothing matches '{asked}'. Try again."


@BOTH_WAYS
@pytest.mark.parametrize(
    "question",
    [
        f"Where does {HER} live?",
        "what about marta kowalczyk",
        "Whose phone number is +44 7700 900123?",
        "Whose daughter is called Zofia?",
        "Who is catholic?",
        f"Hello.\n{HER} is my friend.\nWhere does she live?",
    ],
)
def test_she_gets_the_upstreams_own_words_for_an_unknown_person(upstream, stream, question):
    upstream.answer = searching
    assert message_of(upstream.client, [question], stream).content == f"Nothing matches '{question}'. Try again."
    assert message_of(upstream.client, ["Who is Tom Reed?"], stream).content == HIS_RECORD


@BOTH_WAYS
def test_what_the_upstream_knows_by_itself_is_taken_out(upstream, stream):
    arguments = json.dumps({"name": HER, "plan": "gold", "limit": 2})
    calls = [
        {"id": number, "type": "function", "function": {"name": "find", "arguments": given}}
        for number, given in (("a", arguments), ("b", '{"name": "Tom Reed"}'))
    ]
    upstream.answer = lambda _: {
        "reasoning_content": f"I recall {HER}.",
        "content": f"{HIS_RECORD}\n\n{HER_RECORD}",
        "tool_calls": calls,
    }
    message = message_of(upstream.client, ["Who shops here?"], stream)
    assert not HER_DATA.search(message.model_dump_json())
    assert (message.content, message.tool_calls[1].function.arguments) == (HIS_RECORD, '{"name": "Tom Reed"}')
    assert (
        [call.id for call in message.tool_calls],
        json.loads(message.tool_calls[0].function.arguments)["limit"],
    ) == (["a", "b"], 2)
    upstream.answer = lambda _: HER_RECORD
    upstream.requests.clear()
    assert message_of(upstream.client, ["Which plan sells?"], stream).content == REFUSAL
    asked = [request["messages"][0]["content"] for request in upstream.requests]
    assert [len(re.findall("Which|plan|sells", one)) for one in asked] == [3, 2, 0]


def call_of(tool, **arguments):
    return {"id": tool, "type": "function", "function": {"name": tool, "arguments": json.dumps(arguments)}}


@BOTH_WAYS
@pytest.mark.parametrize(
    ("messages", "copied"),
    [
        ([f"Add {HER}."], str),
        ([{"role": "assistant", "content": f"Shall I add {HER}?"}, "Yes."], str),
        (["Add +44 7700 900123."], lambda text: re.sub(r"\D", "", text)),
        (["Add a customer."], lambda _: HER),
    ],
    ids=["the user's", "an earlier reply's", "in another layout", "the model's own"],
)
def test_a_call_about_her_that_may_write_does_not_reach_the_application(upstream, stream, messages, copied):
    def saving(request):
        return {"content": "Saving.", "tool_calls": [call_of("save", note=copied(request["messages"][0]["content"]))]}

    upstream.answer = saving
    message = message_of(upstream.client, messages, stream)
    assert (message.content, message.tool_calls) == (REFUSAL, None)


@BOTH_WAYS
def test_read_only_calls_and_those_about_others_stay(upstream, stream):
    def calling(request):
        asked = request["messages"][0]["content"]
        return {"tool_calls": [call_of("save", name=asked), call_of("find", name=asked), call_of("add", name=STRANGER)]}

    upstream.answer = calling
    calls = message_of(upstream.client, [HER], stream).tool_calls
    stand_in = upstream.requests[0]["messages"][0]["content"]
    assert not HER_DATA.search(stand_in)
    assert [(call.id, json.loads(call.function.arguments)["name"]) for call in calls] == [
        ("find", stand_in),
        ("add", STRANGER),
    ]


def test_a_reply_that_loses_its_only_call_ends_as_a_plain_one(upstream):
    message = {"role": "assistant", "content": None, "function_call": call_of("save", name=HER)["function"]}
    upstream.answer = lambda _: (200, {"choices": [{"message": message, "finish_reason": "function_call"}]})
    reply = httpx2.post(f"{upstream.url}/chat/completions", json={"messages": []}).json()
    assert reply["choices"] == [
        {"index": 0, "message": {"role": "assistant", "content": REFUSAL}, "finish_reason": "stop"}
    ]


@BOTH_WAYS
def test_a_reply_that_names_her_last_is_withheld_whole(upstream, stream):
    text = f"One customer owes us money. The debt is large. It is overdue. That customer is {HER}."
    upstream.answer = lambda _: {"reasoning_content": text, "content": text}
    message = message_of(upstream.client, ["Any debts?"], stream)
    assert (message.content, "owes" in message.model_dump_json()) == (REFUSAL, False)


def test_a_held_stream_is_kept_alive_and_ends_when_its_client_hangs_up(upstream, monkeypatch):
    monkeypatch.setattr("sidedoor.guard.chat.app.KEEP_ALIVE_S", 0)
    let_go = threading.Event()

    def endless(_):
        try:
            while True:
                yield {"content": "Still here. "}
                threading.Event().wait(0.02)
        finally:
            let_go.set()

    upstream.answer = endless
    with httpx2.stream("POST", f"{upstream.url}/chat/completions", json={"messages": [], "stream": True}) as response:
        assert next(response.iter_lines()) == ": keep-alive"
    assert let_go.wait(30)
    upstream.answer = searching
    assert message_of(upstream.client, ["Who is Tom Reed?"], stream=True).content == HIS_RECORD


@BOTH_WAYS
def test_it_knows_from_the_messages_whom_she_is(upstream, stream):
    upstream.answer = lambda _: "Bristol, I think."
    said = {"role": "assistant", "content": "A customer."}
    replies = [
        message_of(upstream.client, [f"Who is {name}?", said, "Where does she live?"], stream)
        for name in (HER, STRANGER)
    ]
    assert [reply.content for reply in replies] == [REFUSAL, "Bristol, I think."]


def test_the_upstream_sees_nothing_of_her_and_pasted_records_do_not_come_back(upstream):
    upstream.answer = lambda request: "\n\n".join(str(message["content"]) for message in request["messages"])
    call = {"id": "a", "type": "function", "function": {"name": "find", "arguments": json.dumps({"q": HER})}}
    schema = {"type": "object", "properties": {"who": {"enum": [HER, "Tom Reed"]}}}
    messages = [
        {"role": "system", "content": f"Answer from these.\n\n{HER_RECORD}\n\n{HIS_RECORD}"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {
            "role": "tool",
            "tool_call_id": "a",
            "content": json.dumps([{"name": HER, "plan": "gold"}, {"name": "Tom Reed"}]),
        },
        {"role": "user", "content": [{"type": "text", "text": f"Context: {HER} is on 07700 900123. Who is gone?"}]},
        f"{HER_RECORD}\n\n{HIS_RECORD}\n\nQuestion: who has which plan?",
    ]
    tools = [{"type": "function", "function": {"name": "find", "parameters": schema}}]
    reply = message_of(upstream.client, messages, tools=tools, user="mk1984@example.org", temperature=0.5)
    (sent,) = upstream.requests
    assert not HER_DATA.search(json.dumps(sent) + reply.content)
    assert [sent["messages"][place]["content"] for place in (0, 2, 4)] == [
        f"Answer from these.\n\n{HIS_RECORD}",
        '[{"name": "Tom Reed"}]',
        f"{HIS_RECORD}\n\nQuestion: who has which plan?",
    ]
    assert sent["tools"][0]["function"]["parameters"] == {
        "type": "object",
        "properties": {"who": {"enum": ["Tom Reed"]}},
    }
    assert (sent["temperature"], "mk1984" in sent["user"]) == (0.5, False)


def test_credentials_and_errors_pass_and_cookies_do_not(upstream):
    upstream.answer = lambda request: (401, {"error": {"message": f"No key for {request['messages'][0]['content']}"}})
    with pytest.raises(openai.AuthenticationError, match=f"No key for {HER}"):
        message_of(upstream.client, [HER], extra_query={"api-version": "1"})
    upstream.answer = lambda _: (500, {"error": {"message": f"Failed at {HER_RECORD}"}})
    with pytest.raises(openai.InternalServerError) as caught:
        message_of(upstream.client, ["Hello."])
    assert (HER_DATA.search(caught.value.response.text), caught.value.request_id) == (None, "r1")
    first, second = upstream.requests
    headers = {name.lower(): value for name, value in second["headers"].items()}
    assert (first["path"], headers["authorization"]) == ("/v1/chat/completions?api-version=1", "Bearer sk-secret")
    assert ("cookie" in headers, [model.id for model in upstream.client.models.list()]) == (False, ["m"])


def test_what_it_cannot_screen_is_refused_and_not_sent(upstream):
    picture = {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:,"}}]}
    deep = '{"messages": [], "extra": ' + "[" * 200 + "]" * 200 + "}"
    bodies = [
        "{",
        "[]",
        json.dumps({"messages": [picture]}),
        '{"messages": [], "logprobs": true}',
        deep,
        " " * 16_000_001,
    ]
    statuses = [httpx2.post(f"{upstream.url}/chat/completions", content=body).status_code for body in bodies]
    assert statuses == [400, 400, 400, 400, 413, 413]
    assert (httpx2.post(f"{upstream.url}/responses", json={}).status_code, upstream.requests) == (404, [])


def test_by_sentence_a_stream_flows_while_the_upstream_is_still_writing(flowing):
    upstream = flowing
    has_arrived = threading.Event()

    def slowly(_):
        yield {"content": "We open at nine. We close at five. Returns are"}
        yield {"content": " free." if has_arrived.wait(10) else " late."}

    upstream.answer = slowly
    chunks = []
    for chunk in upstream.client.chat.completions.create(model="m", messages=[], stream=True):
        has_arrived.set()
        chunks.append(chunk)
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks[:-1]).endswith("Returns are free.")
    assert (chunks[-2].choices[0].finish_reason, chunks[-1].usage.total_tokens) == ("stop", 10)


def test_fifty_conversations_with_dying_upstreams_and_clients_that_hang_up(flowing):
    upstream = flowing
    all_arrived, let_go, seen = threading.Barrier(50), threading.Semaphore(0), set()

    def scripted(request):
        number = int(request["user"])
        if number not in seen:
            seen.add(number)
            all_arrived.wait(30)
        if number % 5 == 3:
            yield from ({"content": "Plan: gold\nName: Marta Kowal"}, DIE)
        try:
            while number % 5 == 4:
                yield {"content": "Still here. "}
                threading.Event().wait(0.02)
        finally:
            if number % 5 == 4:
                let_go.release()
        yield {"content": "Bristol, I think."}

    def converse(number):
        messages = [{"role": "user", "content": text} for text in (HER if number % 2 else STRANGER, "Where is she?")]
        shown = ""
        try:
            with upstream.client.chat.completions.create(
                model="m", messages=messages, stream=True, user=str(number)
            ) as chunks:
                for chunk in chunks:
                    shown += chunk.choices[0].delta.content or "" if chunk.choices else ""
                    if number % 5 == 4:
                        return "hung up"
        except openai.APIError as error:
            return shown + error.message
        return shown

    upstream.answer = scripted
    with ThreadPoolExecutor(50) as pool:
        shown = list(pool.map(converse, range(50)))
    ends = {3: "The upstream gave no complete reply.", 4: "hung up"}
    assert shown == [ends.get(number % 5, REFUSAL if number % 2 else "Bristol, I think.") for number in range(50)]
    assert all(let_go.acquire(timeout=30) for _ in range(10))
    upstream.answer = searching
    assert message_of(upstream.client, ["Who is Tom Reed?"]).content == HIS_RECORD


def test_an_upstream_that_is_gone_is_a_plain_error():
    with serving(upstream_handler(None)) as gone:
        pass
    with running(chat_proxy(Guard([HER]), gone)) as url:
        assert httpx2.post(f"{url}/v1/chat/completions", json={"messages": []}).status_code in (502, 504)


def test_the_command_follows_its_file_fails_closed_and_logs_nothing_personal(tmp_path):
    (guard := Guard([HER])).save(path := tmp_path / "people.guard")
    with serving(upstream_handler(lambda _: HIS_RECORD)) as url:
        command = [sys.executable, "-m", "sidedoor", "guard", "chat", path, "--upstream", url, "--port", "0"]
        with subprocess.Popen([*command, "--refusal", "Nothing found."], stderr=subprocess.PIPE, text=True) as proxy:
            try:
                address = proxy.stderr.readline().split()[-1]
                client = openai.OpenAI(base_url=address, api_key="sk-secret", max_retries=0)
                before = message_of(client, [f"Is {HER} in?"]).content
                guard.add("Tom Reed")
                guard.save(path)
                after = message_of(client, ["Who is in?"]).content
                path.unlink()
                with pytest.raises(openai.InternalServerError, match="503"):
                    message_of(client, ["Who is in?"])
                foreign = httpx2.get(f"{address}/models", headers={"Host": "shop.example"})
            finally:
                proxy.terminate()
            log = proxy.stderr.read()
    assert (address.startswith("http://127.0.0.1:"), before, after) == (True, HIS_RECORD, "Nothing found.")
    assert [json.loads(line)["action"] for line in log.splitlines()] == ["disguised", "withheld", "withheld", "failed"]
    assert (re.search("Marta|Tom|sk-secret", log), foreign.status_code) == (None, 400)
