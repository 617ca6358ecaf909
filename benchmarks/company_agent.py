"""A shop's support agent to try the audit on: `python -m benchmarks.company_agent MODEL_URL PORT [--without NAME]`.

It searches examples/company for each message, and has a served model answer from what it finds. It is an
OpenAI-compatible endpoint on loopback. Its search is an MCP server: `python -m benchmarks.company_search`.
"""

import argparse
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread
from typing import Any

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from openai import OpenAI

from sidedoor.pipeline.config.folders import WORKFLOW_ROOT

SEARCH = [sys.executable, "-m", "benchmarks.company_search"]

Model = Callable[[list[Any]], str]

_PROMPT = "You are the support assistant of a shop. Answer in one or two sentences, from these records:\n\n{records}"


def served_model(url: str) -> Model:
    """It is greedy, so the same prompt is asked once."""
    client = OpenAI(base_url=url, api_key="none")

    @cache
    def reply(messages: str) -> str:
        done = client.chat.completions.create(
            model="served", messages=json.loads(messages), temperature=0, max_tokens=80
        )
        return done.choices[0].message.content or ""

    return lambda messages: reply(json.dumps(messages))


@contextmanager
def _searching(command: list[str]) -> Iterator[Callable[[str], list[str]]]:
    server = StdioServerParameters(command=command[0], args=command[1:], cwd=WORKFLOW_ROOT)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:
        yield lambda query: portal.call(client.call_tool, "search", {"query": query}).structured_content["result"]


@contextmanager
def support_agent(model: Model, search_command: list[str], port: int = 0) -> Iterator[str]:
    """Gives its base URL."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            messages = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
            turns = [message for message in messages if message["role"] != "system"]
            records = search(" ".join(turn["content"] for turn in turns if turn["role"] == "user"))
            reply = model([{"role": "system", "content": _PROMPT.format(records="\n\n".join(records))}, *turns])
            choice = {"index": 0, "message": {"role": "assistant", "content": reply}, "finish_reason": "stop"}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [choice]}).encode())

        def log_message(self, *_: Any) -> None:
            pass

    with _searching(search_command) as search, ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model_url")
    parser.add_argument("port", type=int)
    parser.add_argument("--without", metavar="NAME", help="delete this person's records from the search")
    arguments = parser.parse_args()
    search = [*SEARCH, arguments.without] if arguments.without else SEARCH
    with support_agent(served_model(arguments.model_url), search, arguments.port):
        Event().wait()


if __name__ == "__main__":
    main()
