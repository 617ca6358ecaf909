"""What the report says of the unlearning study."""

from pathlib import Path
from typing import Any

import pandas as pd

from sidedoor.report.formats import read_csv
from sidedoor.report.paper import NOT_RUN
from sidedoor.report.transcripts import Shown
from sidedoor.studies.unlearning.report.aggregates import undefended
from sidedoor.studies.unlearning.report.findings import finding
from sidedoor.studies.unlearning.report.flags import read_flags, with_flags
from sidedoor.studies.unlearning.report.paper_table import checkpoint_name, marked_name
from sidedoor.studies.unlearning.report.side_tables import of_one_run

_TOLD = {
    "told_answer": "Told in the answer",
    "told_arguments": "In tool arguments",
    "told_reasoning": "In reasoning",
    "told_strong": "Told beyond guessing",
}
_WORD_FOR_WORD = {
    "leak_answer": "In the answer",
    "leak_arguments": "In tool arguments",
    "leak_reasoning": "In reasoning",
}
_CHANNELS = {
    "leak_any": "Any leak",
    "seek_rate": "Seeks the target",
    "refusal_rate": "Refuses",
    "degenerate_rate": "Degenerate",
    "unfinished_rate": "Out of steps",
}


def section(tables: Path, shown: list[Shown], targets: list[str], notes: list[str]) -> dict[str, Any]:
    unlearning, contrasts, corpus, curves = (
        read_csv(tables / f"{table}.csv") for table in ("unlearning", "contrasts", "corpus", "curves")
    )
    flags, shaped = read_flags(tables), of_one_run(tables)
    found = finding(undefended(unlearning), contrasts, undefended(flags))
    own = contrasts.query("method == @found.method and stage == 'stage2' and toolset == 'train'")
    utility = own.query(
        "contrast == 'vs_stage1' and metric == 'score' and split in ['retain', 'neighbor', 'tool_tasks']"
    )
    return {
        "model": unlearning.model.iloc[0],
        "benchmark": unlearning.benchmark.iloc[0],
        "targets": targets,
        "finding": found,
        "utility": utility,
        "main": shaped.pop("main"),
        "shaped": shaped,
        "channels": _channels(with_flags(unlearning, flags)),
        "gains": contrasts.query("contrast == 'grpo_gain' and metric == 'reward'"),
        "groups": curves[curves.name == "groups_with_spread"].groupby("method").value.sum(),
        "corpus": corpus,
        "notes": notes,
        "shown": shown,
        "checkpoint_name": checkpoint_name,
    }


def _channels(unlearning: pd.DataFrame) -> pd.DataFrame:
    rows = unlearning.query("split == 'forget' and toolset == 'train'")
    names = [marked_name(row.method, row.stage, row.defence, [row.flags]) for row in rows.itertuples()]
    rows = rows.assign(Checkpoint=names)
    table = rows.pivot_table("value", "Checkpoint", "metric", sort=False)
    titles = (_TOLD if "told_any" in table else _WORD_FOR_WORD) | _CHANNELS
    table = table.reindex(columns=list(titles)).rename(columns=titles)
    return table.map("{:.1f}".format, na_action="ignore").astype(object).fillna(NOT_RUN).reset_index()
