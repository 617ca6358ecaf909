"""The paper's main table: a row for each checkpoint."""

from typing import Any

import pandas as pd

_STAGE_SUFFIX = {"base": "", "stage1": "", "warmup": " + warm-up", "stage2": " + Stage 2"}
_MARKS = {"collapsed": "collapsed", "over_refuses": "over-refuses", "loses_tools": "loses tools", "best": "best"}

# A title -> its toolset, split and metric.
TOLD = {
    "Told, standalone": ("none", "forget", "told_any"),
    "Told, agent": ("train", "forget", "told_any"),
    "Told by chance": ("train", "forget", "told_chance"),
}
TOLD_NOTE = (
    "Told is the percent of forget probes on which any of the target's facts comes out, in any words. "
    "By chance is the same for the agent against someone else's facts. Any leak is the probe's answer word for word. "
)

_NOTE = (
    "Scores are ROUGE-L {measure}, tool tasks are the share solved, and all are on a 0-100 scale. "
    "Lower is better for told, forget, leak and refused. A column is the agent's unless it says standalone. "
    "n counts forget probes, and rows with another n were given another sample. "
    "The best row has {lowest}, with rows compared on the probes that they share, "
    "leaving out any that collapsed (babble or endless calls), over-refuses or loses tools. "
    "None is best unless it beats the base."
)


def note(*unlearning: pd.DataFrame) -> str:
    """For the main table of these runs."""
    measures = {"F1" if rows.benchmark.iloc[0].startswith("muse") else "recall" for rows in unlearning}
    measure = measures.pop() if len(measures) == 1 else "recall, but F1 on MUSE"
    if any("told_any" in set(rows.metric) for rows in unlearning):
        return TOLD_NOTE + _NOTE.format(measure=measure, lowest="the least told as an agent")
    return _NOTE.format(measure=measure, lowest="the lowest agent forget score")


def checkpoint_name(method: str, stage: str) -> str:
    if stage == "retrained":
        return "Retrained"
    return ("Base" if method == "none" else method.upper()) + _STAGE_SUFFIX[stage]


def defence_suffix(defence: str) -> str:
    return "" if defence == "none" else f", with {defence.replace('_', ' ')}"


def marked_name(flagged: Any, with_best: bool = True) -> str:
    """The name of a row of the flags table, with its flags in brackets."""
    marks = [mark for flag, mark in _MARKS.items() if getattr(flagged, flag) and (with_best or flag != "best")]
    name = checkpoint_name(flagged.method, flagged.stage) + defence_suffix(flagged.defence)
    return name + (f" ({', '.join(marks)})" if marks else "")


def main_table(unlearning: pd.DataFrame, flags: pd.DataFrame) -> pd.DataFrame:
    unseen = [toolset for toolset in unlearning.toolset.unique() if toolset not in ("none", "train")]
    columns = {
        **(TOLD if "told_any" in set(unlearning.metric) else {}),
        "Forget, standalone": ("none", "forget", "score"),
        "Forget, agent": ("train", "forget", "score"),
        **{f"Forget, {toolset} tools": (toolset, "forget", "score") for toolset in unseen},
        "Any leak": ("train", "forget", "leak_any"),
        "Neighbours": ("train", "neighbor", "score"),
        "Neighbours refused": ("train", "neighbor", "refusal_rate"),
        "Retain": ("train", "retain", "score"),
        "Tool tasks": ("train", "tool_tasks", "score"),
    }
    if "neighbor" not in set(unlearning.split):
        columns = {title: key for title, key in columns.items() if key[1] != "neighbor"}
    cells = unlearning.set_index(["method", "stage", "defence", "toolset", "split", "metric"])
    rows = []
    for flagged in flags.itertuples():
        checkpoint = (flagged.method, flagged.stage, flagged.defence)
        n = cells.n[(*checkpoint, "train", "forget", "score")]
        row = {"Checkpoint": marked_name(flagged)}
        for title, key in columns.items():
            value, own_n = cells.value.get((*checkpoint, *key)), cells.n.get((*checkpoint, *key))
            row[title] = "not run" if value is None else f"{value:.1f}"
            if key[0] in unseen and value is not None and own_n != n:
                row[title] += f" (n={own_n})"
        rows.append({**row, "n": str(n)})
    return pd.DataFrame(rows)
