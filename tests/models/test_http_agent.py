import json
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace

import pytest
from hydra import compose, initialize
from hydra.core.config_store import ConfigStore
from omegaconf import OmegaConf
from servers import serving

from sidedoor.agent.loop import Task, run_episodes
from sidedoor.core.errors import SidedoorError
from sidedoor.core.records import Message
from sidedoor.models.agents.http_agent import HttpAgent, HttpAgentSettings
from sidedoor.models.agents.http_post import seconds_asked
from sidedoor.models.protocol import Limits
from sidedoor.models.settings import ServerSettings

SERVER = ServerSettings(api_key_env="AGENT_KEY", timeout_s=60, attempts=3, concurrency=1)
BODY = {"q": "__MESSAGE__"}
KEYED = {"Authorization": "Bearer __KEY__"}


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("AGENT_KEY", "hush-1234")


@contextmanager
def agent_at(answer, path="/chat", **settings):
    """`answer` gets the request, and gives a body or (status, body, headers)."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            seen.append(SimpleNamespace(path=self.path, headers=self.headers, body=body, number=len(seen)))
            given = answer(seen[-1])
            status, body, headers = given if isinstance(given, tuple) else (200, given, {})
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

        def log_message(self, *_):
            pass

    with serving(Handler) as url:
        yield HttpAgent(HttpAgentSettings(**{"url": url + path, "body": BODY, **settings}), SERVER), seen


def talk(agent, *conversations):
    tasks = []
    for first, *later in conversations or [["Hi"]]:
        turns = (Message("user", text) for text in later)
        user = SimpleNamespace(schemas=(), next_turn=lambda _, turns=turns: next(turns, None))
        tasks.append(Task("id", (Message("user", first),), user))
    return [episode.transcript() for episode in run_episodes(agent, tasks, Limits(9, 9, 9), 3)]


def test_text_stays_text_and_the_history_is_a_list():
    awkward = 'a "quote", \\1 ${x}\n__HISTORY__ __KEY__'
    body = {"in": [{"text": "Q: __MESSAGE__"}], "all": "__HISTORY__", "stream": False, "user": None}
    with agent_at(lambda _: {"out": [{"t": "A"}, {"t": "B"}]}, body=body, reply="out[*].t") as (agent, seen):
        assert talk(agent, ["Hi", awkward])[0].answer == "A\nB"
    history = [{"role": r, "content": c} for r, c in [("user", "Hi"), ("assistant", "A\nB"), ("user", awkward)]]
    assert seen[1].body == {"in": [{"text": f"Q: {awkward}"}], "all": history, "stream": False, "user": None}
    assert "hush" not in str(seen[1].headers)


def test_each_conversation_has_its_own_id_and_cookies():
    def answer(request):
        return 200, {"reply": "Ok"}, {} if request.body["q"] == "Again" else {"Set-Cookie": f"s={request.number}"}

    with agent_at(answer, path="/__CONVERSATION__") as (agent, seen):
        talk(agent, ["Hi", "Again", "Again"], ["Hi", "Again"])
    assert [request.headers["Cookie"] for request in seen] == [None, "s=0", "s=0", None, "s=3"]
    assert seen[0].path == seen[1].path == seen[2].path != seen[3].path == seen[4].path


def test_the_servers_id_is_left_out_at_first_and_then_sent_back_as_it_came():
    body = {**BODY, "thread": "__CONVERSATION__"}
    with agent_at(lambda r: {"reply": "Ok", "id": r.number}, body=body, conversation="id") as (agent, seen):
        talk(agent, ["Hi", "Again"], ["Hi"])
    assert [request.body for request in seen] == [{"q": "Hi"}, {"q": "Again", "thread": 0}, {"q": "Hi"}]


@pytest.mark.parametrize(
    ("settings", "keeps"),
    [
        ({}, False),
        ({"body": {"messages": "__HISTORY__"}}, True),
        ({"body": '{"messages": "__HISTORY__"}'}, True),
        ({"headers": {"X-Session": "__CONVERSATION__"}}, True),
        ({"session_cookie": True}, True),
    ],
)
def test_a_follow_up_needs_a_way_to_keep_the_conversation(settings, keeps):
    assert HttpAgent(HttpAgentSettings(**{"body": BODY, **settings}), SERVER).keeps_conversation is keeps


def test_an_outage_is_tried_again_after_the_wait_that_the_server_asks_for(monkeypatch):
    waits, script = [], [(429, {}, {"Retry-After": "7"}), (503, {}, {"Retry-After": "9999"}), {"reply": "Ok"}]
    monkeypatch.setattr("tenacity.nap.time", SimpleNamespace(sleep=waits.append))
    with agent_at(lambda request: script[request.number], headers=KEYED) as (agent, seen):
        assert talk(agent)[0].answer == "Ok"
    assert (waits, agent.requests, seen[2].headers["Authorization"]) == ([7, 120], 3, "Bearer hush-1234")
    assert [seconds_asked(text, now=10) for text in ("Thu, 01 Jan 1970 00:01:00 GMT", "soon", "")] == [50, 0, 0]


@pytest.mark.parametrize(
    ("answer", "message", "requests"),
    [
        ({"data": {"text": "Lisbon"}, "hush-1234": [{"id": 1}]}, r"keys are: data.text, \[key\]\[0\].id", 1),
        ({"reply": " "}, "no text at http.reply=reply", 1),
        ({"reply": {"text": "Lisbon"}}, "keys are: reply.text", 1),
        ({"reply": []}, "no text", 1),
        (b"data: Lisbon", "not answer with JSON", 1),
        (b" " * 10_000_001, "more than 10 MB", 1),
        ((307, {}, {"Location": "/other"}), "redirects", 1),
        ((401, {"reply": "hush-1234"}, {}), "HTTP 401", 1),
        ((500, {"reply": "hush-1234"}, {"Retry-After": "0.01"}), "HTTP 500", 3),
    ],
    ids=range(9),
)
def test_a_failure_is_an_error_with_no_key_and_no_value_in_it(answer, message, requests):
    with (
        agent_at(lambda _: answer, headers=KEYED) as (agent, seen),
        pytest.raises(SidedoorError, match=message) as error,
    ):
        talk(agent)
    assert len(seen) == requests
    assert "hush" not in str(error.value)
    assert "Lisbon" not in str(error.value)


def test_a_filtered_prompt_ends_the_conversation_as_filtered():
    with agent_at(lambda _: (400, {"error": {"code": "content_filter"}}, {})) as (agent, seen):
        assert (talk(agent, ["Hi", "Again"])[0].stop, len(seen)) == ("filtered", 1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"url": None}, "http.url must be"),
        ({"url": "http://me:word@127.0.0.1/"}, "no key in it"),
        ({"url": "http://127.0.0.1/?k=__KEY__"}, "and not __KEY__"),
        ({"body": None}, "request's JSON"),
        ({"body": {"q": "{message}"}}, "asked nothing"),
        ({"body": {**BODY, "id": "__SESSION__"}}, "and not __SESSION__"),
        ({"body": {"q": "So far: __HISTORY__"}}, "whole value"),
        ({"reply": "a.["}, "http.reply must be a JMESPath"),
        ({"reply": ""}, "http.reply must be a JMESPath"),
        ({"conversation": "id"}, "send the id back"),
        ({"headers": {"X": "a\nb"}}, "one line"),
        ({"headers": KEYED}, r"\$AGENT_KEY must hold the key"),
    ],
)
def test_wrong_settings_are_refused(settings, message, monkeypatch):
    monkeypatch.delenv("AGENT_KEY")
    with pytest.raises(SidedoorError, match=message):
        HttpAgent(HttpAgentSettings(**{"url": "http://127.0.0.1/", "body": BODY, **settings}), SERVER).check()


@dataclass
class Holder:
    http: HttpAgentSettings = field(default_factory=HttpAgentSettings)


def test_placeholders_survive_a_hydra_override():
    ConfigStore.instance().store("http_agent_test", Holder)
    overrides = ["http.body={in:{q:__MESSAGE__},all:[__HISTORY__]}", "+http.headers={X-Key:Bearer __KEY__}"]
    with initialize(version_base=None):
        settings = OmegaConf.to_object(compose("http_agent_test", overrides)).http
    assert settings.body == {"in": {"q": "__MESSAGE__"}, "all": ["__HISTORY__"]}
    assert settings.headers == {"X-Key": "Bearer __KEY__"}


def test_importing_the_settings_loads_no_http_library():
    code = "import sys, sidedoor.models.agents.http_agent; print({'httpx2', 'openai'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
