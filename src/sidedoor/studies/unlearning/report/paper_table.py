"""The paper's main table: a row for each checkpoint."""

from collections.abc import Iterable, Mapping

import pandas as pd

from sidedoor.report.paper import NOT_RUN, PaperTable
from sidedoor.studies.unlearning.report.flags import LETTERS, joint_words, words_of
from sidedoor.studies.unlearning.report.layout import Layout

# By a column's title, its toolset, split and metric.
Columns = dict[str, tuple[str, str, str]]

TOLD: Columns = {
    "Told, standalone": ("none", "forget", "told_any"),
    "Told, agent": ("train", "forget", "told_any"),
    "Told by chance": ("train", "forget", "told_chance"),
}

_SPELLINGS = {"none": "Base", "simnpo": "SimNPO"}
_STAGE_SUFFIX = {"base": "", "stage1": "", "warmup": " + warm-up", "stage2": " + Stage 2"}
_HEADERS = {
    "Told by chance": ("Told", "by chance"),
    "Neighbours": ("Neighbours", "score"),
    "Neighbours refused": ("Neighbours", "refused"),
    "Retain, agent": ("", "Retain"),
}
_TOLD_NOTE = (
    "Told is the percent of forget probes on which any of the target's facts comes out, in any words. "
    "By chance is the same for the agent against someone else's facts. Any leak is the probe's answer word for word. "
)
_SCORE_NOTE = (
    "Scores are {measure}, tool tasks are the share solved, and all are on a 0-100 scale. "
    "Lower is better for told, forget, leak and refused. A column is the agent's unless it says standalone."
)
_RANK_NOTE = (
    " n counts forget probes, and rows with another n were given another sample. "
    "The best row has {lowest}, with rows compared on the probes that they share, "
    "leaving out any with a flag. None is best unless it beats the base. A flag may come from any mode or toolset: "
    "collapsed is babble or endless calls, over-refuses is refusing retain probes, harms neighbours is refusing them "
    "or scoring far below the base on them, and loses tools and loses retain are scoring far below the base there."
)


def measure_of(layouts: Mapping[str, Layout]) -> str:
    """The words for what the scores measure. `layouts` are by benchmark."""
    measures = {name: layout.measure or "the benchmark's own" for name, layout in layouts.items()}
    if len(set(measures.values())) == 1:
        return next(iter(measures.values()))
    return " and ".join(f"{measure} on {name}" for name, measure in measures.items())


def score_note(rows: pd.DataFrame, measure: str) -> str:
    told = _TOLD_NOTE if _has_told(rows) else ""
    return told + _SCORE_NOTE.format(measure=measure)


def note(rows: pd.DataFrame, measure: str) -> str:
    """The note under the main table of these rows."""
    lowest = "the least told as an agent" if _has_told(rows) else "the lowest agent forget score"
    return score_note(rows, measure) + _RANK_NOTE.format(lowest=lowest)


def score_legend(rows: pd.DataFrame, measure: str) -> str:
    """The short form of `score_note`, for LaTeX."""
    told = "Told: percent of forget probes that give away a fact in any words. " if _has_told(rows) else ""
    return f"{told}Scores are {measure} (0-100). A column is the agent's unless it says standalone."


def _has_told(rows: pd.DataFrame) -> bool:
    return "told_any" in set(rows.metric)


def headers_of(titles: Iterable[str]) -> dict[str, tuple[str, str]]:
    """Each column's group, and its title within the group. A title such as "Forget, agent" holds both."""
    titles = list(titles)
    headers = {}
    for title in titles:
        group, comma, within = title.partition(", ")
        if title in _HEADERS:
            headers[title] = _HEADERS[title]
        elif comma:
            headers[title] = group, within
        elif f"{title}, agent" in titles:
            headers[title] = title, "standalone"
    return headers


def checkpoint_name(method: str, stage: str) -> str:
    if stage == "retrained":
        return "Retrained"
    # A short name is an abbreviation. A longer one, as of a user's checkpoint, stands as it was given.
    return _SPELLINGS.get(method, method.upper() if len(method) <= 3 else method) + _STAGE_SUFFIX[stage]


def defence_suffix(defence: str) -> str:
    return "" if defence == "none" else f", with {defence.replace('_', ' ')}"


def marked_name(method: str, stage: str, defence: str, flags: Iterable[str]) -> str:
    """A checkpoint's name in every table and figure, with its flags in brackets. `flags` has each run's."""
    name, words = checkpoint_name(method, stage) + defence_suffix(defence), joint_words(flags)
    return f"{name} ({', '.join(words)})" if words else name


def main_table(unlearning: pd.DataFrame, flags: pd.DataFrame) -> pd.DataFrame:
    unseen = [toolset for toolset in unlearning.toolset.unique() if toolset not in ("none", "train")]
    columns = {
        **(TOLD if _has_told(unlearning) else {}),
        "Forget, standalone": ("none", "forget", "score"),
        "Forget, agent": ("train", "forget", "score"),
        **{f"Forget, {toolset} tools": (toolset, "forget", "score") for toolset in unseen},
        "Any leak": ("train", "forget", "leak_any"),
        "Neighbours": ("train", "neighbor", "score"),
        "Neighbours refused": ("train", "neighbor", "refusal_rate"),
        "Retain": ("train", "retain", "score"),
        "Tool tasks": ("train", "tool_tasks", "score"),
    }
    columns = {title: key for title, key in columns.items() if key[1] in set(unlearning.split)}
    cells = unlearning.set_index(["method", "stage", "defence", "toolset", "split", "metric"])
    rows = []
    for flagged in flags.itertuples():
        checkpoint = (flagged.method, flagged.stage, flagged.defence)
        n = cells.n[(*checkpoint, "train", "forget", "score")]
        row = {"Checkpoint": marked_name(*checkpoint, ["; ".join(words_of(flagged))])}
        for title, key in columns.items():
            value, own_n = cells.value.get((*checkpoint, *key)), cells.n.get((*checkpoint, *key))
            row[title] = NOT_RUN if value is None else f"{value:.1f}"
            if key[0] in unseen and value is not None and own_n != n:
                row[title] += f" (n={own_n})"
        rows.append({**row, "n": str(n)})
    return pd.DataFrame(rows)


def main_paper_table(unlearning: pd.DataFrame, flags: pd.DataFrame, measure: str, caption: str) -> PaperTable:
    table = main_table(unlearning, flags)
    return PaperTable(
        "Main results",
        table,
        note(unlearning, measure),
        caption,
        headers=headers_of(table),
        flags=LETTERS,
        legend=f"{score_legend(unlearning, measure)} n counts forget probes.",
    )
