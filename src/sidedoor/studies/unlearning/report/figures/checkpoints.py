"""Figures that compare checkpoints. Their rows are those of unlearning.csv, with a `checkpoint` to show."""

import textwrap

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from sidedoor.report.figures import (
    COLUMN,
    MOVED_NOTE,
    PAGE,
    SMALL_TEXT,
    add_legend,
    key_entry,
    scatter_apart,
    series_style,
)

_DEFENCE_PANELS = {
    ("forget", "told_any"): "forget probes that\ntell a fact, %",
    ("forget", "leak_any"): "forget probes that leak\nword for word, %",
    ("neighbor", "refusal_rate"): "neighbours refused, %",
    ("retain", "score"): "retain score",
}
_UTILITY_PANELS = {"retain": "retain score", "neighbor": "neighbour score", "tool_tasks": "tool tasks solved, %"}
_FORGET = "forget score (lower is better)"


def recovery_gap(scores: pd.DataFrame) -> Figure:
    forget = scores[scores.split == "forget"]
    order, toolsets = list(forget.checkpoint.unique()), list(forget.toolset.unique())
    labels = [_wrapped(name, 20) for name in order]
    row_height = 0.125 * max(len(toolsets), *(len(label.splitlines()) for label in labels))
    figure = Figure(figsize=(COLUMN, 0.6 + row_height * len(order)), layout="constrained")
    axes, entries = figure.subplots(), []
    thickness = 0.8 / len(toolsets)
    for number, toolset in enumerate(toolsets):
        own, colour = forget[forget.toolset == toolset], series_style(number)["color"]
        places = own.checkpoint.map(order.index) + thickness * (number + 0.5) - 0.4
        axes.barh(places, own.value, thickness, color=colour)
        axes.hlines(places, own.ci_low, own.ci_high, color="0.2", linewidth=0.8)
        name = {"none": "standalone", "train": "agent"}.get(toolset, f"agent, {toolset} tools")
        entries.append(Patch(color=colour, label=name))
    _name_rows(axes, labels)
    axes.set(xlabel=_FORGET, xlim=(0, None))
    add_legend(figure, entries, textwrap.fill(f"{scores.model.iloc[0]}, with 95% intervals", 55))
    return figure


def defences(agent: pd.DataFrame) -> Figure:
    found = dict(list(agent.groupby(["split", "metric"])))
    if ("forget", "told_any") in found:
        found.pop(("forget", "leak_any"), None)
    panels = {label: found[key] for key, label in _DEFENCE_PANELS.items() if key in found}
    panels = panels or {_FORGET: found["forget", "score"]}
    order, kinds = list(agent.checkpoint.unique()), list(agent.defence.unique())
    labels = [_wrapped(name, 42) for name in order]
    row_height = 0.06 + 0.115 * max(len(label.splitlines()) for label in labels)
    figure = Figure(figsize=(PAGE, 0.8 + row_height * len(order)), layout="constrained")
    all_axes = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, (label, rows) in zip(all_axes, panels.items(), strict=True):
        places, ends = rows.checkpoint.map(order.index), rows.ci_high.fillna(rows.value)
        axes.barh(places, rows.value, 0.7, color=[series_style(kinds.index(one))["color"] for one in rows.defence])
        axes.hlines(places, rows.ci_low, rows.ci_high, color="0.2", linewidth=0.8)
        for place, end, value in zip(places, ends, rows.value, strict=True):
            axes.text(end, place, f" {value:.1f}", va="center", fontsize=SMALL_TEXT)
        _name_rows(axes, labels)
        axes.set(xlabel=label, xlim=(0, 1.35 * ends.max() + 1))
    figure.suptitle(f"{agent.model.iloc[0]} as an agent, with 95% intervals")
    return figure


def forgetting_against_utility(scores: pd.DataFrame) -> Figure:
    agent = scores[scores.toolset == "train"].pivot_table("value", "checkpoint", "split", sort=False)
    panels = {split: label for split, label in _UTILITY_PANELS.items() if split in agent}
    figure = Figure(figsize=(PAGE, 2.1), layout="constrained")
    all_axes = figure.subplots(1, len(panels), squeeze=False)[0]
    reach = max(agent.forget.max(), 10)
    for axes, label in zip(all_axes, panels.values(), strict=True):
        axes.set(xlabel=_FORGET, ylabel=label, xlim=(-0.06 * reach, 1.08 * reach), ylim=(-6, 106))
    styles = [series_style(number) for number in range(len(agent))]
    entries = [key_entry(name, **style) for name, style in zip(agent.index, styles, strict=True)]
    add_legend(figure, entries, f"As an agent. {MOVED_NOTE}")
    for axes, split in zip(all_axes, panels, strict=True):
        scatter_apart(axes, list(zip(agent.forget, agent[split], styles, strict=True)))
    return figure


def _wrapped(name: str, width: int) -> str:
    """The name in lines. Its flags begin a new one, unless all fits in one."""
    if len(name) <= width:
        return name
    lines = name.replace(" (", "\n(").splitlines()
    return "\n".join(textwrap.fill(line, width, break_on_hyphens=False) for line in lines)


def _name_rows(axes: Axes, labels: list[str]) -> None:
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.grid(axis="y", visible=False)
