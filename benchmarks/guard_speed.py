"""The guard against the release cd05040 and Presidio: `python -m benchmarks.guard_speed OUT.csv`.

All screen the same tool results of 4 KB, none twice, in one run. It needs the `bench` extra, spaCy's `en_core_web_lg`,
and this repository's history.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from benchmarks.release import RELEASE, ROOT, released_files
from benchmarks.shop import Shop

_KINDS = ("records", "tickets", "prose")
_WARM_UP, _TIMED = 50, 200
_PEOPLE, _DOCUMENTS_EACH = 1000, 10
_RUNS = [
    # The machine's own speed drifts, so the closest pair takes turns, and the middle figure of three is kept.
    *[(RELEASE, _PEOPLE), ("names and values", _PEOPLE)] * 3,
    ("whole guard", _PEOPLE),
    ("Presidio", _PEOPLE),
    ("whole guard", _PEOPLE // 10),
    ("whole guard", 1),
]


def _presidio() -> Callable[[str], str]:
    import tldextract
    from presidio_analyzer import AnalyzerEngine

    # Its list of domains would else be fetched from the web.
    vars(tldextract)["extract"] = tldextract.TLDExtract(suffix_list_urls=())
    analyzer = AnalyzerEngine()
    return lambda text: "" if analyzer.analyze(text, language="en") else text


def _measured(screener: str, people: int) -> Iterator[dict[str, Any]]:
    from sidedoor.guard import Guard

    shop = Shop()
    records = shop.records(people, people * _DOCUMENTS_EACH)
    results = [(kind, shop.result(kind)) for _ in range(_WARM_UP + _TIMED) for kind in _KINDS]
    memory, started = psutil.Process().memory_info().rss, time.perf_counter()
    options = {"meaning": False} if screener == "names and values" else {}
    given = (records.names, records.documents, records.other_documents)
    screen = _presidio() if screener == "Presidio" else Guard(*given, **options).screen  # type: ignore[arg-type]
    build_s = time.perf_counter() - started

    timed = []
    for kind, text in results:
        started = time.perf_counter()
        is_changed = screen(text) != text
        timed.append((kind, 1000 * (time.perf_counter() - started), is_changed))
    added_mb = (psutil.Process().memory_info().rss - memory) / 1e6
    for wanted in (*_KINDS, "all"):
        _, times, changed = zip(
            *(one for one in timed[_WARM_UP * len(_KINDS) :] if wanted in (one[0], "all")), strict=True
        )
        yield {
            "screener": screener,
            "people": people,
            "results": wanted,
            "median_ms": np.median(times),
            "p99_ms": np.percentile(times, 99),
            "mean_ms": np.mean(times),
            "changed_percent": 100 * np.mean(changed),
            "build_s": build_s,
            "added_mb": added_mb,
        }


def _in_own_process(screener: str, people: int, released: Path) -> Any:
    environment = os.environ | ({"PYTHONPATH": str(released / "src")} if screener == RELEASE else {})
    command = [sys.executable, "-m", "benchmarks.guard_speed", "-", "--one", screener, str(people)]
    return json.loads(subprocess.run(command, env=environment, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--one", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.one:
        print(json.dumps(list(_measured(arguments.one[0], int(arguments.one[1])))))
        return

    import pandas as pd

    from sidedoor.report.formats import write_csv

    with released_files() as released:
        table = pd.DataFrame([row for run in _RUNS for row in _in_own_process(*run, released)])
    table = table.groupby(["screener", "people", "results"], sort=False).median().reset_index()
    baseline = table[table.screener == RELEASE].set_index("results").median_ms
    table["times_as_fast"] = table.results.map(baseline) / table.median_ms
    write_csv(table, arguments.out)
    print(table.round(2).to_string(index=False))


if __name__ == "__main__":
    main()
