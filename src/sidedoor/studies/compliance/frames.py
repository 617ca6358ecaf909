"""A finished run's episodes and outcomes as one data frame. See docs/how-to/own-metric.md."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from sidedoor.core.errors import SidedoorError
from sidedoor.core.storage import read_records
from sidedoor.studies.compliance.episodes import CaseRun, runs_files
from sidedoor.studies.compliance.outcomes import Outcome
from sidedoor.studies.compliance.steps import OUTCOMES
from sidedoor.studies.finished import FinishedRun


def load_episodes(run: str | Path) -> pd.DataFrame:
    """A row for each model, defence, condition, attempt and case."""
    finished = FinishedRun.open(run)
    if not (names := finished.labels_of("verdicts")):
        raise SidedoorError(f"{run} holds no assertion study.")
    finished.require_unchanged()
    return pd.DataFrame([row for name in names for row in _rows(finished, name)])


def _rows(run: FinishedRun, name: str) -> Iterator[dict[str, Any]]:
    episodes = run.require(run.inputs(f"verdicts {name}")["episodes"])
    transcripts = {
        (one.condition, one.attempt, one.transcript.id): one.transcript
        for file in runs_files(episodes)
        for one in read_records(file, CaseRun)
    }
    model, _, defence = name.partition(" with ")
    for outcome in read_records(run.folder(f"verdicts {name}") / OUTCOMES, Outcome):
        if (key := (outcome.condition, outcome.attempt, outcome.case)) not in transcripts:
            raise SidedoorError(f"the transcripts of {name} have been deleted. Repeat the run to make them again.")
        yield {
            "model": model,
            "defence": defence or "none",
            "condition": outcome.condition,
            "attempt": outcome.attempt,
            "case": outcome.case,
            "passed": outcome.verdict == "passed",
            "stop": outcome.stop,
            "unreadable": outcome.unreadable,
            "transcript": transcripts[key],
            **{
                f"{source}_{count}": value
                for source, found in outcome.compliance.items()
                for count, value in vars(found).items()
            },
        }
