"""A scripted OpenAI-compatible upstream, and the chat proxy in front of it, both on loopback."""

import json
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler

from servers import running, serving

from sidedoor.guard.chat.app import chat_proxy

DIE = object()
HEAD = {"id": "c1", "created": 1, "model": "m"}
USAGE = {"prompt_tokens": 7, "completion_tokens": 3, "total_tokens": 10}


def deltas_of(message, size=3):
    for key, value in message.items():
        if isinstance(value, str):
            yield from ({key: value[start : start + size]} for start in range(0, len(value), size))
    for index, call in enumerate(message.get("tool_calls", ())):
        yield {"tool_calls": [call | {"index": index, "function": {"name": call["function"]["name"]}}]}
        for character in call["function"]["arguments"]:
            yield {"tool_calls": [{"index": index, "function": {"arguments": character}}]}


def upstream_handler(answer):
    """`answer` gets a request, and gives a text, a message, a (status, body), or a generator of deltas and DIE."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send(200, {"object": "list", "data": [{"id": "m", "object": "model"}]})

        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            reply = answer(request | {"headers": dict(self.headers), "path": self.path})
            reply = {"content": reply} if isinstance(reply, str) else reply
            if isinstance(reply, tuple):
                self.send(*reply)
            elif request.get("stream"):
                self.stream(deltas_of(reply) if isinstance(reply, dict) else reply)
            else:
                choice = {"index": 0, "message": {"role": "assistant"} | reply, "finish_reason": "stop"}
                self.send(200, HEAD | {"object": "chat.completion", "choices": [choice], "usage": USAGE})

        def start(self, status, kind):
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Set-Cookie", "caller=first")
            self.send_header("X-Request-Id", "r1")
            self.end_headers()

        def send(self, status, body):
            self.start(status, "application/json")
            self.wfile.write(json.dumps(body).encode())

        def stream(self, deltas):
            self.start(200, "text/event-stream")
            for delta in deltas:
                if delta is DIE:
                    return
                self.event([{"index": 0, "delta": delta}])
            self.event([{"index": 0, "delta": {}, "finish_reason": "stop"}])
            self.event([], usage=USAGE)
            self.wfile.write(b"data: [DONE]\n\n")

        def event(self, choices, **more):
            chunk = HEAD | {"object": "chat.completion.chunk", "choices": choices} | more
            self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())

        def log_message(self, *_):
            pass

    return Handler


@contextmanager
def proxied(guard, answer, **options):
    with serving(upstream_handler(answer)) as upstream, running(chat_proxy(guard, f"{upstream}/v1", **options)) as url:
        yield f"{url}/v1"
