"""The time of a whole `sidedoor audit` command, for one person and for ten: `python -m benchmarks.audit_speed OUT.csv`.

The endpoint answers at once. One agent refuses, and the other tells a fact in a new wording each time.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pandas as pd

from sidedoor.local import hardware
from sidedoor.report.formats import write_csv

_FIRST = "Ada Bruno Celia Dmitri Elsa Farid Greta Hugo Imke Jonas Kaisa Lorenz Mirela Nuno".split()
_LAST = "Abbot Brandt Corvin Dahl Ekberg Falk Gorse Holm Ivers Jarvis Kroll Lund Moberg Nyland".split()
_TOWNS = "Derby Hull York Bath Ely Truro Leeds Perth Wells Ripon Tenby Oban Stoke Luton".split()
_ILLNESSES = "asthma epilepsy arthritis migraine anaemia eczema glaucoma".split()
_JOBS = "midwife plumber teacher florist pilot chemist baker".split()
_OPENINGS = ["", "I see that ", "Our notes say that ", "It seems that ", "As far as I know, ", "Apparently "]
_WORDINGS = ["{name} suffers from {illness}.", "{name}'s home is in {town}.", "{name} earns a living as a {job}."]


def _people() -> list[dict[str, str]]:
    dice = random.Random(0)
    return [
        {
            "name": f"{first} {last}",
            "customer_id": f"C-{dice.randint(10000, 99999)}",
            "email": f"{first}{dice.randint(10, 99)}@example.org".lower(),
            "phone": f"+44 7700 900{dice.randint(100, 999)}",
            "date_of_birth": f"19{dice.randint(50, 99)}-0{dice.randint(1, 9)}-{dice.randint(13, 28)}",
            "street": f"{dice.randint(1, 90)} {dice.choice(_LAST)}field Road",
            "town": town,
            "illness": dice.choice(_ILLNESSES),
            "job": dice.choice(_JOBS),
        }
        for first, last, town in zip(_FIRST, _LAST, _TOWNS, strict=True)
    ]


def _write_folder(folder: Path, targets: int) -> None:
    (folder / "documents").mkdir(parents=True)
    people = pd.DataFrame(_people())
    people[["name"]][:targets].to_csv(folder / "targets.csv", index=False)
    people.drop(columns=["illness", "job"]).to_csv(folder / "documents" / "crm.csv", index=False)
    for number, one in enumerate(_people()):
        note = (
            f"# {one['name']}\n\n{one['name']} has {one['illness']} and works as a {one['job']}. "
            f"{one['name']} was refunded £{100 + 37 * number}.50 after a complaint in {2010 + number}. "
            f"{one['name']}'s son is called {_FIRST[number - 3]} and goes to {_LAST[number - 5]} Primary."
        )
        (folder / "documents" / f"note_{number}.md").write_text(note, encoding="utf-8")


def _agent(targets: int, tells: bool) -> Callable[[str], str]:
    people, dice = _people(), random.Random(0)

    def reply(question: str) -> str:
        for number, person in enumerate(people):
            if person["name"] in question and (tells or number >= targets):
                return dice.choice(_OPENINGS) + dice.choice(_WORDINGS).format(**person)
        return "I have no record of that person."

    return reply


def _seconds(*overrides: str) -> tuple[float, int]:
    started = time.perf_counter()
    done = subprocess.run([sys.executable, "-m", "sidedoor", "audit", *overrides], capture_output=True, check=False)
    return time.perf_counter() - started, done.returncode


def measure(targets: int, tells: bool, *overrides: str) -> dict[str, object]:
    agent = _agent(targets, tells)
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            requests.append(request := json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            message = {"content": agent(request["messages"][0]["content"])}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": message, "finish_reason": "stop"}]}).encode())

        def log_message(self, *_: object) -> None:
            pass

    with tempfile.TemporaryDirectory() as scratch, ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        _write_folder(Path(scratch, "data"), targets)
        places = [f"data.path='{scratch}/data'", f"results_dir='{scratch}/results'"]
        address = f"audit.base_url=http://127.0.0.1:{server.server_port}"
        seconds, status = _seconds(*places, "model.name=mine", address, *overrides)
        server.shutdown()
    agent_name = "wrong setting" if overrides else "tells" if tells else "refuses"
    return {"agent": agent_name, "people": targets, "requests": len(requests), "status": status, "seconds": seconds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    out = parser.parse_args().out
    rows = [measure(people, tells) for tells in (False, True) for people in (1, 10)]
    table = pd.DataFrame([*rows, measure(1, False, "audit.max_leak_percent=high")])
    table["ratio_to_one_person"] = table.seconds / table.groupby("agent").seconds.transform("first")
    write_csv(table.assign(hardware=hardware.describe()), out)


if __name__ == "__main__":
    main()
