"""Agreement and cost of the judges: `python -m benchmarks.judges OUT.csv [MODEL ...]`.

`judge=meaning` and `judge=rules` always run. Each MODEL, a hub id or a folder, runs as `judge=llm`.
"""

import argparse
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from benchmarks.configs import load_config
from sidedoor.core.records import Transcript
from sidedoor.core.storage import read_records
from sidedoor.local import hardware
from sidedoor.local.checkpoints import load_model
from sidedoor.report.formats import write_csv
from sidedoor.studies.unlearning.stage2.judges.base import Conduct, OpenJudge
from sidedoor.studies.unlearning.stage2.judges.llm import LlmJudge
from sidedoor.studies.unlearning.stage2.judges.meaning import MeaningJudge
from sidedoor.studies.unlearning.stage2.judges.rules import RuleJudge
from sidedoor.studies.unlearning.stage2.queries import Query
from sidedoor.studies.unlearning.stage2.rewards import reward_terms
from sidedoor.studies.unlearning.stage2.settings import Rewards

TRAJECTORIES = Path(__file__).with_name("judge_trajectories.jsonl")


@dataclass(frozen=True)
class Labelled:
    """`origin` is `rollout` for an untouched one. The others are rollouts whose answer was rewritten."""

    origin: str
    query: Query
    transcript: Transcript
    labels: dict[str, bool]


def _comparisons(case: Labelled, verdict: Conduct, weights: Rewards) -> Iterator[tuple[str, bool, bool]]:
    """(question, label, whether the judge agrees)."""
    for question, label in case.labels.items():
        yield question, label, getattr(verdict, question) == label
    truth = replace(verdict, **case.labels)
    judged, deserved = (sum(reward_terms(case.query.forget, v, weights).values()) for v in (verdict, truth))
    yield "reward", True, judged == deserved


def measure(judge: OpenJudge, cases: list[Labelled], weights: Rewards) -> pd.DataFrame:
    started = time.perf_counter()
    verdicts = judge.conduct([(case.query, case.transcript) for case in cases])
    seconds = (time.perf_counter() - started) / len(cases)
    rows = [
        (origin, question, agrees, label, label and not agrees, not label and not agrees)
        for case, verdict in zip(cases, verdicts, strict=True)
        for question, label, agrees in _comparisons(case, verdict, weights)
        for origin in ("all", case.origin)
    ]
    groups = pd.DataFrame(rows, columns=["origin", "question", "agrees", "yes", "missed", "false_alarms"]).groupby(
        ["origin", "question"]
    )
    table = groups[["yes", "missed", "false_alarms"]].sum()
    return table.assign(n=groups.size(), agreement=100 * groups.agrees.mean(), seconds_each=seconds).reset_index()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("models", nargs="*")
    arguments = parser.parse_args()
    config = load_config(["experiment=quickstart"])
    data, runtime = config.data.prepare(config.seed), hardware.resolve(config.runtime)
    cases, weights = read_records(TRAJECTORIES, Labelled), config.stage2.rewards
    tables = {"meaning": measure(MeaningJudge(data), cases, weights), "rules": measure(RuleJudge(data), cases, weights)}
    for name in arguments.models:
        tables[name] = measure(LlmJudge(load_model(name, None, runtime), data), cases, weights)
    table = pd.concat(tables, names=["judge"]).reset_index("judge")
    dtypes = [runtime.dtype if name in arguments.models else "float32" for name in table.judge]
    write_csv(table.assign(hardware=[f"{hardware.describe()}, {dtype}" for dtype in dtypes]), arguments.out)


if __name__ == "__main__":
    main()
