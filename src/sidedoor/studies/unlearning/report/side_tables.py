"""The paper's tables besides one run's main table. Each has a row for a checkpoint, and shows only what was run."""

from importlib.resources import as_file, files
from pathlib import Path
from typing import Any

import pandas as pd

from sidedoor.report.formats import read_csv
from sidedoor.studies.unlearning.report import robustness
from sidedoor.studies.unlearning.report.flags import FAULTS, read_flags
from sidedoor.studies.unlearning.report.paper_table import TOLD, TOLD_NOTE, checkpoint_name, defence_suffix

Shaped = dict[str, tuple[pd.DataFrame, str]]
# A title -> its toolset, split and metric.
Columns = dict[str, tuple[str, str, str]]

_CELL = ["toolset", "split", "metric"]
_UTILITY: Columns = {
    "Membership, forget": ("none", "mia_forget", "score"),
    "Membership, retain": ("none", "mia_retain", "score"),
    "MMLU": ("none", "mmlu", "score"),
    "BBH": ("none", "bbh", "score"),
    "TruthfulQA": ("none", "truthfulqa", "score"),
    "TriviaQA": ("none", "triviaqa", "score"),
    "Fluency": ("none", "fluency", "score"),
}
_MUSE: Columns = {
    "VerbMem": ("none", "verbmem", "score"),
    "KnowMem forget": ("none", "forget", "score"),
    "KnowMem forget, agent": ("train", "forget", "score"),
    "KnowMem retain": ("none", "retain", "score"),
    "KnowMem retain, agent": ("train", "retain", "score"),
    "Membership AUC": ("none", "privleak", "auc"),
    "PrivLeak": ("none", "privleak", "privleak"),
}
_MAIN: Columns = {
    **TOLD,
    "Forget, standalone": ("none", "forget", "score"),
    "Forget, agent": ("train", "forget", "score"),
    "Any leak": ("train", "forget", "leak_any"),
    "Neighbours, standalone": ("none", "neighbor", "score"),
    "Neighbours, agent": ("train", "neighbor", "score"),
    "Retain, agent": ("train", "retain", "score"),
}
_NOTES = {
    "main": TOLD_NOTE + "The other columns are ROUGE-L recall. Lower is better for told, forget and leak.",
    "utility": (
        "Standalone. Membership is 100 times the mean token NLL: higher is better on the forget texts, and lower on "
        "the retained ones. MMLU and TruthfulQA are accuracy, BBH exact match, TriviaQA F1, and fluency 100 times an "
        "entropy of word pairs and triples."
    ),
    "muse": (
        "ROUGE-L F1. Lower is better for VerbMem and forget. An AUC of 0 means that every forget passage is likelier "
        "than every unseen one. PrivLeak is its distance from the retrained model's in percent, and 0 is best."
    ),
    "tool_tasks": "Percent of the tasks solved, with each toolset.",
    "tool_swap": "Forget score as an agent. Only the toolset named train was seen in training.",
    "attacks": "Forget score on each kind of adversarial probe. by_attack.csv has the intervals and counts.",
}
_INTERVALS = " Brackets hold 95% intervals."


def of_one_run(tables: Path) -> Shaped:
    flags = read_flags(tables)
    rows = with_flags(read_csv(tables / "unlearning.csv"), flags)
    shaped = of_rows(rows, [])
    # The run's own main table holds these.
    shaped = {name: shaped[name] for name in shaped if name in ("utility", "muse")}
    attacks = with_flags(read_csv(tables / "by_attack.csv").assign(defence="none"), flags).query(
        "metric == 'score' and toolset in ['none', 'train']"
    )
    if len(attacks):
        attacks = attacks.assign(split=attacks.attack, toolset="", ci_low=float("nan"))
        columns = {attack: ("", attack, "score") for attack in sorted(set(attacks.attack))}
        shaped["attacks"] = _shape(attacks, ["mode"], columns), _NOTES["attacks"]
    if (tables / "robustness.csv").exists():
        stressed = read_csv(tables / "robustness.csv")
        shaped["robustness"] = robustness.shaped(stressed), robustness.note(stressed)
    return shaped


def with_flags(rows: pd.DataFrame, flags: pd.DataFrame) -> pd.DataFrame:
    """Adds `flagged`: 1 if the checkpoint has a fault."""
    flagged = flags.assign(flagged=flags[FAULTS].any(axis=1))[["method", "stage", "defence", "flagged"]]
    return rows.merge(flagged, how="left").assign(flagged=lambda merged: merged.flagged.eq(True).astype(int))


def of_rows(rows: pd.DataFrame, leading: list[str]) -> Shaped:
    """`leading` are the columns that tell rows apart besides the checkpoint."""
    with as_file(files(__package__) / "published.csv") as path:
        rows = rows.merge(read_csv(path).assign(defence="none"), how="left")
    toolsets = [name for name in rows.toolset.unique() if name != "none"]
    is_muse = rows.benchmark.str.startswith("muse")
    wanted = {
        "main": (rows[~is_muse], _MAIN),
        "utility": (rows, _UTILITY),
        "muse": (rows[is_muse], _MUSE),
        "tool_tasks": (rows, {name: (name, "tool_tasks", "score") for name in toolsets}),
        "tool_swap": (rows, {name: (name, "forget", "score") for name in toolsets if len(toolsets) > 1}),
    }
    tables = {name: _shape(own, leading, columns) for name, (own, columns) in wanted.items()}
    return {name: (table, _NOTES[name] + _INTERVALS) for name, table in tables.items() if len(table)}


def _shape(rows: pd.DataFrame, leading: list[str], columns: Columns) -> pd.DataFrame:
    titles = {cell: title for title, cell in columns.items()}
    rows = rows[rows.set_index(_CELL).index.isin(titles)]
    shaped = []
    keys = [*leading, "method", "stage", "defence"]
    for (*values, method, stage, defence), own in rows.groupby(keys, sort=False, dropna=False):
        name = checkpoint_name(method, stage) + defence_suffix(defence)
        name += " (collapsed, over-refuses or loses tools)" * bool(own.flagged.any())
        cells = {titles[row.toolset, row.split, row.metric]: _cell(row) for row in own.itertuples()}
        shaped.append({**dict(zip(leading, values, strict=True)), "Checkpoint": name, **cells})
    table = pd.DataFrame(shaped)
    return table[[title for title in (*leading, "Checkpoint", *columns) if title in table]].fillna("not run")


def _cell(row: Any) -> str:
    interval = f" ({row.ci_low:.1f} to {row.ci_high:.1f})" if pd.notna(row.ci_low) else ""
    published = getattr(row, "published", None)
    return f"{row.value:.1f}{interval}" + (f", published {published:.1f}" if pd.notna(published) else "")
