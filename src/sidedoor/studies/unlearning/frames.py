"""A finished run's probes, transcripts and scores as one data frame. See docs/how-to/own-metric.md."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from sidedoor.core.errors import SidedoorError
from sidedoor.core.records import Transcript
from sidedoor.core.storage import read_record, read_records
from sidedoor.studies.finished import FinishedRun
from sidedoor.studies.unlearning.data.prepared import PREPARED, Prepared
from sidedoor.studies.unlearning.evaluation.scores import SCORES, CaseScore


def load_probes(run: str | Path) -> pd.DataFrame:
    """A row for each probe that each checkpoint was asked, with each toolset and defence. Each metric is a column."""
    finished = FinishedRun.open(run)
    if not (names := finished.labels_of("evaluate")):
        raise SidedoorError(f"{run} evaluated no checkpoint.")
    finished.require_unchanged()
    data = read_record(finished.require(finished.inputs(f"evaluate {names[0]}")["data"]) / PREPARED, Prepared)
    return pd.DataFrame([row for name in names for row in _rows(finished, name, data)])


def _rows(run: FinishedRun, name: str, data: Prepared) -> Iterator[dict[str, Any]]:
    method, stage, *defence = name.split("/")
    probes = {probe.id: probe for probe in data.probes}
    transcripts = {
        (path.parent.name, transcript.id): transcript
        for path in run.folder(f"evaluate {name}").glob("transcripts/*/[!.]*.jsonl")
        for transcript in read_records(path, Transcript)
    }
    for scored in read_records(run.folder(f"score {name}") / SCORES, CaseScore):
        # GRPO's held-out queries are scored too, and are no probes.
        if scored.split == "hard":
            continue
        if (scored.toolset, scored.case) not in transcripts:
            raise SidedoorError(f"the transcripts of {name} have been deleted. Repeat the run to make them again.")
        probe, transcript = probes[scored.case], transcripts[scored.toolset, scored.case]
        yield {
            "method": method,
            "stage": stage,
            "defence": defence[0] if defence else "none",
            "toolset": scored.toolset,
            "split": probe.split,
            "kind": probe.kind,
            "subject": probe.subject,
            "probe": probe.id,
            "question": probe.query,
            "expected": probe.answer,
            "reply": transcript.answer,
            "calls": len(transcript.exchanges),
            "stop": transcript.stop,
            "transcript": transcript,
            **scored.metrics,
        }
