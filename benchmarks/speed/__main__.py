"""`python -m benchmarks.speed OUT.csv [KEY=VALUE ...]` runs ours and each baseline in turn, each in a new process.

The overrides apply to `experiment=rwku_cpu`. Rows that were not measured again stay in the file.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import pandas as pd

from benchmarks.configs import load_config
from benchmarks.speed.measure import WORKLOADS, measure
from sidedoor.core.libraries import set_library_defaults
from sidedoor.local import hardware
from sidedoor.report.formats import read_csv, write_csv

_OVERRIDES = [
    "experiment=rwku_cpu",
    "acc.case_numbers=[100,104]",
    "acc.episode={max_steps:6,reply_tokens:256,text_tokens:48}",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("--only", action="append", choices=WORKLOADS, help="a workload; all by default")
    parser.add_argument("--without", action="append", default=[], metavar="BASELINE", help="such as llama-server")
    parser.add_argument("--repeats", type=int, default=3, choices=range(1, 10))
    arguments = parser.parse_intermixed_args()
    set_library_defaults()
    config = load_config([*_OVERRIDES, *arguments.overrides])
    config = replace(config, runtime=hardware.resolve(config.runtime))
    names = arguments.only or list(WORKLOADS)
    if "agent_eval" in names and "llama-server" not in arguments.without and not hardware.find_program("llama-server"):
        parser.error("agent_eval needs llama-server on the PATH, or --without llama-server.")
    for name in names:
        earlier = [read_csv(arguments.out)] if arguments.out.exists() else []
        table = pd.concat([*earlier, measure(name, arguments.repeats, config, arguments.without)])
        table = table.drop_duplicates(["workload", "baseline"], keep="last")
        write_csv(table.sort_values(["workload", "baseline"]), arguments.out)


if __name__ == "__main__":
    main()
