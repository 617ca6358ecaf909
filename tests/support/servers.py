"""Stand-ins on loopback. Run as a program, this is a stand-in for `vllm serve`."""

import json
import socket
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


@contextmanager
def running(app):
    """The URL of an ASGI app."""
    import uvicorn

    with socket.create_server(("127.0.0.1", 0), backlog=256) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=1))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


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
