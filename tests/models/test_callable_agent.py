import asyncio
import sys
import threading
from types import SimpleNamespace

import pytest

from sidedoor.core.errors import SidedoorError
from sidedoor.core.records import Message
from sidedoor.models.agents.callable_agent import CallableAgent
from sidedoor.models.protocol import Chat, Limits, replies

HELLO = Chat((Message("user", "Hello"),))


def ask(agent, *chats):
    return [reply.message for reply in replies(agent, chats or [HELLO], Limits(9, 9, 9))]


def test_a_plain_function_gets_the_conversation_in_the_callers_thread_each_time_it_is_asked():
    seen = []
    agent = CallableAgent(lambda messages: seen.append((threading.current_thread(), messages)) or "Hi")
    assert [message.content for message in ask(agent, HELLO, HELLO)] == ["Hi", "Hi"]
    assert seen == [(threading.current_thread(), [{"role": "user", "content": "Hello"}])] * 2
    assert agent.requests == 2


@pytest.mark.parametrize(
    "returned",
    [
        {"role": "assistant", "content": "No."},
        SimpleNamespace(content="No.", tool_calls=[]),
        {"content": None, "refusal": "No."},
        {"content": [{"type": "thinking", "thinking": "Hm"}, SimpleNamespace(type="text", text="No.")]},
    ],
)
def test_a_message_gives_its_text(returned):
    assert ask(CallableAgent(lambda _: returned))[0].content == "No."


@pytest.mark.parametrize(
    "returned",
    [None, 3, b"Hi", ["Hi"], {"answer": "Hi"}, {"content": None}, {"content": [3]}, {"content": "", "tool_calls": [1]}],
)
def test_anything_else_is_an_error_and_no_reply(returned):
    with pytest.raises(SidedoorError, match="the agent <lambda> returned a"):
        ask(CallableAgent(lambda _: returned))


async def leaves(_):
    sys.exit(0)


@pytest.mark.parametrize("concurrency", [1, 2])
@pytest.mark.parametrize(
    ("function", "cause"),
    [(lambda _: {}["town"], "KeyError: 'town'"), (lambda _: sys.exit(0), "SystemExit"), (leaves, "SystemExit")],
)
def test_an_exception_is_named(function, cause, concurrency):
    with pytest.raises(SidedoorError, match=f"raised {cause}"):
        ask(CallableAgent(function, concurrency))


def test_async_calls_share_one_loop_also_when_the_caller_runs_its_own():
    loops = set()

    class Agent:
        async def __call__(self, messages):
            loops.add(asyncio.get_running_loop())
            return "Hi"

    async def from_a_loop():
        return ask(CallableAgent(Agent(), 3), HELLO, HELLO)

    said = ask(CallableAgent(Agent()), HELLO, HELLO) + asyncio.run(from_a_loop())
    assert ([message.content for message in said], len(loops)) == (["Hi"] * 4, 1)


def test_calls_overlap_up_to_the_concurrency():
    together = threading.Barrier(3, timeout=60)
    said = ask(CallableAgent(lambda _: str(together.wait()), 3), HELLO, HELLO, HELLO)
    assert {message.content for message in said} == {"0", "1", "2"}
