"""An MCP server on stdio without the SDK. It starts at once, and can misbehave."""

import json
import os
import sys
import time


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def text_of(tool, arguments):
    if tool == "die":
        print('{"jsonrpc": "2.0", "id": 1, "result": {"text": "Marta Kowal', end="", flush=True)
        os._exit(1)
    if tool == "hang":
        send(method="notifications/message", params={"level": "info", "data": str(os.getpid())})
        time.sleep(600)
    if tool == "garble":
        print('{"jsonrpc": "2.0", "id": 1, "result": {"text": "Marta Kowalczyk', flush=True)
        return None
    if tool == "blab":
        print("Marta Kowalczyk on standard output", flush=True)
        print("Marta Kowalczyk on standard error", file=sys.stderr, flush=True)
    if tool == "getenv":
        return os.environ.get(arguments["name"], "unset")
    if tool == "repeat":
        return "ab " * arguments["times"]
    return str(os.getpid())


def serve():
    is_initialized = False
    for line in sys.stdin:
        request = json.loads(line)
        method, params = request["method"], request.get("params", {})
        is_initialized |= method == "notifications/initialized"
        if method == "initialize":
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "plain", "version": "1"}}
            send(id=request["id"], result={"protocolVersion": params["protocolVersion"], **about})
        elif method == "tools/list" and is_initialized:
            send(id=request["id"], result={"tools": []})
        elif method == "tools/call" and is_initialized:
            if text := text_of(params["name"], params.get("arguments")):
                send(id=request["id"], result={"content": [{"type": "text", "text": text}]})
        elif "id" in request:
            send(id=request["id"], error={"code": -32601, "message": "Method not found"})


if __name__ == "__main__":
    serve()
