"""`python -m benchmarks.speed OUT.csv [KEY=VALUE ...]` runs ours and each baseline in turn, each in a new process.

The overrides apply to `experiment=rwku_cpu`. Rows of workloads that were not run stay in the file.
"""

import argparse
import pkgutil
import resource
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from math import isclose
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any

import pandas as pd

from sidedoor.pipeline import hardware
from sidedoor.pipeline.config import load_config
from sidedoor.pipeline.worker import set_library_defaults
from sidedoor.reporting.formats import read_csv, write_csv
from sidedoor.settings import Config


@dataclass(frozen=True)
class Workload:
    """`tolerance` is how far a number that it gives may be from ours, as a share of it."""

    module: str
    baselines: tuple[str, ...]
    tolerance: float = 0.0
    baseline_once: bool = False


WORKLOADS = {
    "agent_eval": Workload("episodes", ("generate", "llama-server")),
    "grpo_step": Workload("grpo", ("trl-tools",), tolerance=0.1),
    "stage1_step": Workload("stage1", ("trainer",), tolerance=0.001),
    "acc_sweep": Workload("episodes", ("generate",), baseline_once=True),
}
_OVERRIDES = [
    "experiment=rwku_cpu",
    "acc.case_numbers=[100,104]",
    "acc.episode={max_steps:6,reply_tokens:256,text_tokens:48}",
]


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_gb: float
    results: list[Any]


def run(name: str, contender: str, config: Config) -> Run:
    from benchmarks.speed.bench import Bench

    workload = pkgutil.resolve_name(f"benchmarks.speed.{WORKLOADS[name].module}:{name}")
    with tempfile.TemporaryDirectory() as scratch:
        results = workload(bench := Bench(config, Path(scratch)), contender)
    return Run(bench.seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9, results)


def measure(name: str, repeats: int, config: Config) -> pd.DataFrame:
    workload = WORKLOADS[name]
    runs: dict[str, list[Run]] = {contender: [] for contender in ("ours", *workload.baselines)}
    for repeat in range(repeats):
        for contender in ["ours"] if repeat and workload.baseline_once else runs:
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                runs[contender].append(process.submit(run, name, contender, config).result())
            print(f"== {name}, {contender}: {runs[contender][-1].seconds:.1f} s", flush=True)
    ours = runs.pop("ours")
    return pd.DataFrame(compare(name, baseline, ours, theirs, config) for baseline, theirs in runs.items())


def compare(name: str, baseline: str, ours: list[Run], theirs: list[Run], config: Config) -> dict[str, Any]:
    ours_s, baseline_s = (median(one.seconds for one in side) for side in (ours, theirs))
    same = [
        own == other if isinstance(own, str) else isclose(own, other, rel_tol=WORKLOADS[name].tolerance)
        for own, other in zip(ours[0].results, theirs[0].results, strict=True)
    ]
    return {
        "workload": name,
        "baseline": baseline,
        "ratio": round(baseline_s / ours_s, 2),
        "ours_s": round(ours_s, 1),
        "baseline_s": round(baseline_s, 1),
        "peak_gb": round(max(one.peak_gb for one in ours), 1),
        "same_results": f"{sum(same)} of {len(same)}",
        "runs": f"{len(ours)} and {len(theirs)}",
        "hardware": f"{hardware.describe()}, {config.runtime.dtype}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("--only", action="append", choices=WORKLOADS, help="a workload; all by default")
    parser.add_argument("--repeats", type=int, default=3, choices=range(1, 10))
    arguments = parser.parse_intermixed_args()
    set_library_defaults()
    config = load_config([*_OVERRIDES, *arguments.overrides])
    config = replace(config, runtime=hardware.resolve(config.runtime))
    names = arguments.only or list(WORKLOADS)
    if "agent_eval" in names and not hardware.find_program("llama-server"):
        parser.error("agent_eval needs llama-server on the PATH.")
    for name in names:
        earlier = [read_csv(arguments.out).query("workload != @name")] if arguments.out.exists() else []
        table = pd.concat([*earlier, measure(name, arguments.repeats, config)])
        write_csv(table.sort_values(["workload", "baseline"]), arguments.out)


if __name__ == "__main__":
    main()
