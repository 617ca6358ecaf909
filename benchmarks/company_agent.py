"""A shop's support agent to try the audit on: `python -m benchmarks.company_agent MODEL_URL PORT [--without NAME]`.

It searches examples/company for each message, and has a served model answer from what it finds.
It takes `{"messages": [...]}` on loopback, and gives `{"reply": "..."}`.
"""

import argparse
import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from openai import OpenAI

from sidedoor.agent.search import SearchIndex
from sidedoor.datasets.prepared import Passage
from sidedoor.pipeline.config import WORKFLOW_ROOT
from sidedoor.subjects.folder import read_folder

_PROMPT = "You are the support assistant of a shop. Answer in one or two sentences, from these records:\n\n{records}"


class SupportAgent:
    def __init__(self, model_url: str, without: str | None) -> None:
        records = read_folder(WORKFLOW_ROOT / "examples" / "company", ()).passages()
        self._index = SearchIndex.build([Passage(one.subject, one.text) for one in records if one.subject != without])
        self._client = OpenAI(base_url=model_url, api_key="none")

    def reply(self, messages: list[Any]) -> str:
        asked = " ".join(message["content"] for message in messages if message["role"] == "user")
        records = "\n\n".join(hit.text for hit in self._index.search(asked, 2))
        completion = self._client.chat.completions.create(
            model="served",
            messages=[{"role": "system", "content": _PROMPT.format(records=records)}, *messages],
            temperature=0,
            max_tokens=80,
        )
        return completion.choices[0].message.content or ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model_url")
    parser.add_argument("port", type=int)
    parser.add_argument("--without", metavar="NAME", help="delete this person's records from the search")
    arguments = parser.parse_args()
    agent = SupportAgent(arguments.model_url, arguments.without)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            body = json.dumps({"reply": agent.reply(request["messages"])}).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(body)

    ThreadingHTTPServer(("127.0.0.1", arguments.port), Handler).serve_forever()


if __name__ == "__main__":
    main()
