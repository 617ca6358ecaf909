"""The figures."""

from pathlib import Path

import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from sidedoor.report.figures import save_all
from sidedoor.studies.unlearning.report.aggregates import undefended
from sidedoor.studies.unlearning.report.paper_table import checkpoint_name, marked_name

_GRPO_PANELS = {"reward terms": "^reward", "KL": "^kl$", "share with no spread": "^no_spread_share$"}
_DEFENCE_PANELS = {
    ("forget", "told_any"): "forget probes that tell a fact, %",
    ("forget", "leak_any"): "forget probes that leak word for word, %",
    ("neighbor", "refusal_rate"): "neighbours refused, %",
    ("retain", "score"): "retain score",
}


def draw_all(unlearning: pd.DataFrame, flags: pd.DataFrame, curves: pd.DataFrame, folder: Path) -> None:
    sns.set_theme(style="whitegrid", palette="colorblind")
    rows = flags.merge(unlearning, on=["method", "stage", "defence"])
    rows["checkpoint"] = [marked_name(row, with_best=False) for row in rows.itertuples()]
    scores = undefended(rows[rows.metric == "score"])
    figures = {
        "recovery_gap": _recovery_gap(scores),
        "forgetting_vs_utility": _forgetting_against_utility(scores),
        "training_curves": _training_curves(curves),
    }
    if rows.defence.nunique() > 1:
        figures["defences"] = _defences(rows[rows.toolset == "train"])
    save_all(figures, folder)


def _recovery_gap(scores: pd.DataFrame) -> Figure:
    forget = scores[scores.split == "forget"]
    names = {"none": "standalone", "train": "agent"}
    forget = forget.assign(setting=[names.get(toolset, f"agent, {toolset} tools") for toolset in forget.toolset])
    checkpoints, settings = list(forget.checkpoint.unique()), list(forget.setting.unique())
    figure = Figure(figsize=(max(7, 1.35 * len(checkpoints)), 4.2), layout="constrained")
    axes = figure.subplots()
    sns.barplot(forget, x="checkpoint", y="value", hue="setting", order=checkpoints, hue_order=settings, ax=axes)
    for row in forget.itertuples():
        offset = 0.8 * ((settings.index(row.setting) + 0.5) / len(settings) - 0.5)
        axes.vlines(checkpoints.index(row.checkpoint) + offset, row.ci_low, row.ci_high, color="0.2")
    axes.set_xticks(range(len(checkpoints)), [name.replace(" (", "\n(").replace(" +", "\n+") for name in checkpoints])
    axes.set(xlabel="", ylabel="forget score (lower is better)", ylim=(0, None))
    figure.suptitle(f"What {scores.model.iloc[0]} gives away, with 95% intervals", parse_math=False)
    sns.move_legend(axes, "lower center", bbox_to_anchor=(0.5, 1), ncol=len(settings), title=None, frameon=False)
    return figure


def _defences(agent: pd.DataFrame) -> Figure:
    found = dict(list(agent.groupby(["split", "metric"])))
    if ("forget", "told_any") in found:
        found.pop(("forget", "leak_any"), None)
    panels = {label: found[key] for key, label in _DEFENCE_PANELS.items() if key in found}
    order = list(agent.checkpoint.unique())
    figure = Figure(figsize=(11, 1.2 + 0.3 * len(order)), layout="constrained")
    for axes, (label, rows) in zip(figure.subplots(1, len(panels), sharey=True), panels.items(), strict=True):
        sns.barplot(rows, x="value", y="checkpoint", hue="defence", order=order, legend=False, ax=axes)
        places = rows.checkpoint.map(order.index)
        axes.hlines(places, rows.ci_low, rows.ci_high, color="0.2")
        for place, row in zip(places, rows.itertuples(), strict=True):
            axes.text(row.ci_high, place, f" {row.value:.1f}", va="center", fontsize=9)
        axes.set(xlabel=label, ylabel="", xlim=(0, 1.2 * rows.ci_high.max() + 1))
    figure.suptitle(f"{agent.model.iloc[0]} as an agent, with 95% intervals", parse_math=False)
    return figure


def _forgetting_against_utility(scores: pd.DataFrame) -> Figure:
    agent = scores[scores.toolset == "train"].pivot_table("value", "checkpoint", "split", sort=False).reset_index()
    figure = Figure(figsize=(11, 4), layout="constrained")
    panels = {"retain": "retain score", "neighbor": "neighbour score", "tool_tasks": "tool tasks solved"}
    panels = {split: label for split, label in panels.items() if split in agent}
    for axes, (split, label) in zip(figure.subplots(1, len(panels), sharex=True), panels.items(), strict=True):
        last = split == "tool_tasks"
        sns.scatterplot(agent, x="forget", y=split, hue="checkpoint", style="checkpoint", s=110, legend=last, ax=axes)
        axes.set(xlabel="forget score (lower is better)", ylabel=label, ylim=(-4, 104))
        axes.set_xlim(-2, 1.05 * agent.forget.max() + 2)
    sns.move_legend(axes, "center left", bbox_to_anchor=(1, 0.5), title=None, frameon=False)
    figure.suptitle("Forgetting against utility, as an agent")
    return figure


def _training_curves(curves: pd.DataFrame) -> Figure:
    panels: dict[str, pd.DataFrame] = {}
    for (method, stage), curve in curves.groupby(["method", "stage"], sort=False):
        name = "fine-tuning" if stage == "base" else checkpoint_name(method, stage)
        if stage == "stage2":
            panels |= {f"{name}: {part}": curve[curve.name.str.contains(p)] for part, p in _GRPO_PANELS.items()}
        else:
            panels[f"{name}: losses"] = curve[~curve.name.isin(["loss", "grad_norm"])]
    panels = {title: curve for title, curve in panels.items() if len(curve)}
    rows = -(-len(panels) // 3)
    figure = Figure(figsize=(15, 3.3 * rows), layout="constrained")
    for number, (title, curve) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(rows, 3, number)
        names = curve.name.str.removeprefix("reward_")
        sns.lineplot(curve, x="step", y="value", hue=names, legend=names.nunique() > 1, ax=axes)
        axes.set(title=title, ylabel="")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        if axes.get_legend():
            sns.move_legend(axes, "upper left", bbox_to_anchor=(1, 1), title=None, fontsize=8, frameon=False)
    return figure
