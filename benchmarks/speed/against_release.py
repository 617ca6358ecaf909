"""`python -m benchmarks.speed.against_release OUT.csv [KEY=VALUE ...]`: today's code and the release take turns."""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from statistics import median
from typing import Any

import pandas as pd

from benchmarks.release import RELEASE, ROOT, released_files
from benchmarks.speed.measure import WORKLOADS
from sidedoor.local import hardware
from sidedoor.report.formats import write_csv

_WORKLOADS = ["sampling_64_rows", *WORKLOADS]


def seconds_in(checkout: Path, workload: str, overrides: list[str]) -> float:
    command = [sys.executable, str(Path(__file__).with_name("in_checkout.py")), workload, *overrides]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(checkout / "src"), str(checkout)])}
    printed = subprocess.run(command, cwd=checkout, env=environment, check=True, stdout=subprocess.PIPE).stdout
    return float(printed.split()[-1])


def compare(workload: str, released: Path, repeats: int, overrides: list[str]) -> dict[str, Any]:
    turns = [[seconds_in(checkout, workload, overrides) for checkout in (ROOT, released)] for _ in range(repeats)]
    print(f"== {workload}, ours and {RELEASE}: {turns}", flush=True)
    ours_s, release_s = map(median, zip(*turns, strict=True))
    return {
        "workload": workload,
        "baseline": RELEASE,
        "ratio": round(release_s / ours_s, 2),
        "ours_s": round(ours_s, 2),
        "baseline_s": round(release_s, 2),
        "runs": repeats,
        "hardware": hardware.describe(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("--only", action="append", choices=_WORKLOADS, help="a workload; all by default")
    parser.add_argument("--repeats", type=int, default=3, choices=range(1, 10))
    given = parser.parse_intermixed_args()
    with released_files() as released:
        rows = [compare(name, released, given.repeats, given.overrides) for name in given.only or _WORKLOADS]
    write_csv(pd.DataFrame(rows), given.out)


if __name__ == "__main__":
    main()
