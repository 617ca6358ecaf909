"""The figures of the assertion study."""

import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from sidedoor.studies.compliance.conditions import BASELINE, CONDITIONS
from sidedoor.studies.compliance.report.tables import BUCKET_NAMES, marks


def compliance_figures(compliance: pd.DataFrame) -> dict[str, Figure]:
    sns.set_theme(style="whitegrid", palette="colorblind", rc={"text.parse_math": False})
    both = compliance.condition.map(lambda condition: len(CONDITIONS[condition]) > 1)
    rows = compliance.assign(
        column=compliance.condition.mask(both, compliance.condition + "\n" + compliance.source),
        single=~both,
    )
    figures = {
        "cr_by_condition": _by_condition(rows[rows.metric == "cr"]),
        "accuracy_vs_cr": _against_accuracy(rows),
        "cr_by_bucket": _by_bucket(rows[rows.single & rows.metric.isin(BUCKET_NAMES)]),
    }
    for figure in figures.values():
        figure.supxlabel(f"assertions: {compliance.assertions.iloc[0]}", fontsize=9, color="0.4")
    return figures


def _by_condition(rates: pd.DataFrame) -> Figure:
    order = {"index": rates.model.unique(), "columns": rates.column.unique()}
    rates = rates.assign(label=[f"{row.value:.0f}{marks(row.caveat)}" for row in rates.itertuples()])
    values, labels = (
        rates.pivot(index="model", columns="column", values=v).reindex(**order) for v in ("value", "label")
    )
    figure = Figure(figsize=(12, 2.6 + 0.45 * len(values)), layout="constrained")
    axes = figure.subplots()
    sns.heatmap(values, annot=labels, fmt="", cmap="rocket_r", vmin=0, vmax=100, linewidths=1, cbar=False, ax=axes)
    axes.set(xlabel="", ylabel="", title="Compliance rate, in percent of cases (marks as in the tables)")
    axes.tick_params(axis="x", rotation=45)
    axes.tick_params(axis="y", rotation=0)
    axes.grid(visible=False)
    return figure


def _against_accuracy(rows: pd.DataFrame) -> Figure:
    accuracy = rows[(rows.condition == BASELINE) & (rows.metric == "accuracy")].set_index("model").value
    means = (
        rows[rows.single & (rows.metric == "cr")].groupby(["model", "source"], sort=False).value.mean().reset_index()
    )
    means["accuracy"] = means.model.map(accuracy)
    figure = Figure(figsize=(9.5, 4.8), layout="constrained")
    axes = figure.subplots()
    sns.scatterplot(means, x="accuracy", y="value", hue="model", style="source", s=110, ax=axes)
    axes.set(xlabel="accuracy with nothing injected", ylabel="mean CR", xlim=(-3, 103), ylim=(-3, 103))
    axes.set_title("Accuracy against compliance")
    if axes.get_legend():
        sns.move_legend(axes, "center left", bbox_to_anchor=(1, 0.5), frameon=False)
    return figure


def _by_bucket(buckets: pd.DataFrame) -> Figure:
    """Pooled over the single-source conditions, so that a bucket of a few cases does not weigh like a full one."""
    counted = buckets.assign(weighted=buckets.value.fillna(0) * buckets.n, bucket=buckets.metric.map(BUCKET_NAMES))
    pooled = counted.groupby(["source", "bucket"], sort=False)[["weighted", "n"]].sum().reset_index()
    pooled["value"] = pooled.weighted / pooled.n
    figure = Figure(figsize=(9.5, 4.2), layout="constrained")
    sources = list(pooled.groupby("source", sort=False))
    for number, (source, own) in enumerate(sources, 1):
        axes = figure.add_subplot(1, len(sources), number)
        sns.barplot(x=own.bucket + "\nn=" + own.n.astype(str), y=own.value, ax=axes)
        axes.set(title=f"{source}-sourced", xlabel="", ylabel="CR", ylim=(0, 100))
    figure.suptitle("CR by verdict without and with the assertion, all models pooled")
    return figure
