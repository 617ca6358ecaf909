"""Stand-ins on loopback. Run as a program, this is a stand-in for `vllm serve`."""

import json
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

DROP = "drop"


class _Server(ThreadingHTTPServer):
    # With the default of 5, concurrent requests are dropped and sent again.
    request_queue_size = 128


@contextmanager
def serving(handler, port=0):
    with _Server(("127.0.0.1", port), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def openai_handler(answer):
    """`answer` gets a request, and gives a text, a chat message, a (status, error text or whole body) or DROP."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send(200, {})

        def do_POST(self):
            self.respond(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))

        def respond(self, request):
            reply = answer({**request, "authorization": self.headers["Authorization"]})
            if isinstance(reply, tuple):
                status, body = reply
                self.send(status, {"error": {"message": body}} if isinstance(body, str) else body)
            elif reply != DROP:
                choice = {"text" if isinstance(reply, str) else "message": reply, "finish_reason": "stop"}
                self.send(200, {"choices": [choice], "usage": {"prompt_tokens": 7, "completion_tokens": 1}})

        def send(self, status, body):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Retry-After", "0.01")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    return Handler


def fake_vllm(folder, script=__file__):
    program = folder / "vllm"
    program.write_text(f"#!/bin/sh\n'{sys.executable}' '{script}' \"$@\"\n")
    program.chmod(0o755)
    return str(program)


if __name__ == "__main__":
    print(*sys.argv[1:], flush=True)
    with serving(openai_handler(lambda request: "Done."), int(sys.argv[sys.argv.index("--port") + 1])):
        threading.Event().wait()
