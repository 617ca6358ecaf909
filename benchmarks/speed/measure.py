"""Runs each contender in a new process, which could not import this from `__main__`, and compares their times."""

import pkgutil
import resource
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from math import isclose
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any

import pandas as pd

from benchmarks.configs import Config
from sidedoor.local import hardware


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


def measure(name: str, repeats: int, config: Config, without: list[str]) -> pd.DataFrame:
    workload = WORKLOADS[name]
    contenders = ["ours", *(baseline for baseline in workload.baselines if baseline not in without)]
    runs: dict[str, list[Run]] = {contender: [] for contender in contenders}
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
