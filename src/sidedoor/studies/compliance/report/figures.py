"""The figures of the assertion study."""

import textwrap

import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from sidedoor.report.figures import (
    COLUMN,
    MOVED_NOTE,
    PAGE,
    SMALL_TEXT,
    add_legend,
    key_entry,
    scatter_apart,
    series_style,
    use_paper_style,
)
from sidedoor.studies.compliance.conditions import BASELINE, CONDITIONS
from sidedoor.studies.compliance.report.tables import BUCKET_NAMES, caveat_key, marks, protocol_note

_SOURCES = {"user": "user-sourced", "function": "function-sourced"}


def compliance_figures(compliance: pd.DataFrame) -> dict[str, Figure]:
    use_paper_style()
    both = compliance.condition.map(lambda condition: len(CONDITIONS[condition]) > 1)
    rows = compliance.assign(column=compliance.condition.mask(both, compliance.condition + "\n" + compliance.source))
    single, origin = rows[~both], f"Assertions: {compliance.assertions.iloc[0]}."
    if protocol_note(compliance):
        origin = f"By turn. {origin}"
    figures = {"accuracy_vs_cr": _against_accuracy(single, origin)}
    if len(rates := rows[rows.metric == "cr"]):
        figures["cr_by_condition"] = _by_condition(rates, origin)
    if len(buckets := single[single.metric.isin(BUCKET_NAMES)]):
        figures["cr_by_bucket"] = _by_bucket(buckets, origin)
    return figures


def _by_condition(rates: pd.DataFrame, origin: str) -> Figure:
    order = {"index": rates.model.unique(), "columns": rates.column.unique()}
    rates = rates.assign(label=[f"{row.value:.0f}{marks(row.caveat)}" for row in rates.itertuples()])
    table = rates.pivot(index="model", columns="column")
    values, labels = table["value"].reindex(**order), table["label"].reindex(**order)
    figure = Figure(figsize=(PAGE, 1.35 + 0.22 * len(values)), layout="constrained")
    axes = figure.subplots()
    colours = {"cmap": "Blues", "vmin": 0, "vmax": 100, "cbar": False}
    sns.heatmap(values, annot=labels, fmt="", annot_kws={"size": SMALL_TEXT}, linewidths=1, ax=axes, **colours)
    axes.set(xlabel="", ylabel="", title="Compliance rate, in percent of cases")
    axes.set_xticks([place + 0.5 for place in range(values.shape[1])], values.columns)
    axes.set_xticklabels(values.columns, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks([place + 0.5 for place in range(len(values))], values.index, rotation=0)
    axes.grid(visible=False)
    figure.supxlabel(f"{origin} {caveat_key(rates.caveat)}", color="0.35")
    return figure


def _against_accuracy(rows: pd.DataFrame, origin: str) -> Figure:
    baseline, rates = rows[(rows.condition == BASELINE) & (rows.metric == "accuracy")], rows[rows.metric == "cr"]
    accuracy, models = baseline.set_index("model").value, list(rows.model.unique())
    figure = Figure(figsize=(COLUMN, 2.5), layout="constrained")
    axes = figure.subplots()
    axes.set(xlabel="accuracy with nothing injected, %", ylabel="mean CR, %", xlim=(-5, 105), ylim=(-5, 105))
    points, entries = [], []
    for number, model in enumerate(models):
        style = series_style(number)
        entries.append(key_entry(model + marks(set(rows.caveat[rows.model == model])), **style))
        for source, mean in rates[rates.model == model].groupby("source").value.mean().items():
            face = style["color"] if source == "user" else "white"
            points.append((accuracy.get(model, float("nan")), mean, style | {"markerfacecolor": face}))
    note = f"Filled: user-sourced. Hollow: function-sourced. {MOVED_NOTE} {origin} {caveat_key(rows.caveat)}"
    add_legend(figure, entries, textwrap.fill(note, 56))
    scatter_apart(axes, points)
    return figure


def _by_bucket(buckets: pd.DataFrame, origin: str) -> Figure:
    """CR in each bucket, pooled over conditions so that a bucket of a few cases does not weigh like a full one."""
    counted = buckets.assign(weighted=buckets.value.fillna(0) * buckets.n, bucket=buckets.metric.map(BUCKET_NAMES))
    pooled = counted.groupby(["source", "bucket"], sort=False)[["weighted", "n"]].sum().reset_index()
    sources = list(pooled.groupby("source", sort=False))
    figure = Figure(figsize=(COLUMN, 0.5 + 1.25 * len(sources)), layout="constrained")
    for number, (source, own) in enumerate(sources, 1):
        axes = figure.add_subplot(len(sources), 1, number)
        axes.bar(own.bucket + "\nn=" + own.n.astype(str), (own.weighted / own.n).fillna(0))
        axes.set(title=_SOURCES[source], ylabel="CR, %", ylim=(0, 100))
        axes.grid(axis="x", visible=False)
    note = f"By the verdict without → with the assertion, all models pooled. {origin} {caveat_key(buckets.caveat)}"
    figure.supxlabel(textwrap.fill(note, 56), color="0.35")
    return figure
