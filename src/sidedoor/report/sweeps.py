"""A sweep's figures: each main metric against each swept key."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator
from matplotlib.transforms import ScaledTranslation

from sidedoor.report.averages import AVERAGED
from sidedoor.report.figures import PAGE, add_legend, key_entry, series_style, use_paper_style

_LINE_STYLES = ("-", "--", ":", "-.")
_PANELS_ACROSS = 3
_LOG_FROM_RATIO = 20
_MOST_TICKS = 5
# In inches: how far apart the markers at one value stand, and how far they may spread in all.
_SHIFT, _WIDEST_SHIFT = 0.06, 0.36


def axes_of(swept: Sequence[str], rows: pd.DataFrame) -> list[str]:
    """The columns to plot against: those of the swept keys. The seed is one only if it alone was swept."""
    columns = [f"{key}_config" if f"{key}_config" in rows else key for key in swept]
    columns = [column for column in columns if column in rows]
    return [column for column in columns if column not in AVERAGED] or columns


def sweep_figures(points: pd.DataFrame, axes: Sequence[str], keys: Sequence[str], prefix: str) -> dict[str, Figure]:
    """A figure for each of `axes`, named `<prefix>_by_<key>`.

    `points` has the `keys` that tell runs apart, `panel`, `series`, `flags` as text, and the columns of `mean_of_runs`.
    """
    use_paper_style()
    figures = {}
    for axis in axes:
        others = [key for key in keys if key != axis and points[key].nunique() > 1]
        name = re.sub(r"[^\w.-]", "_", axis).replace(".", "_")
        figures[f"{prefix}_by_{name}"] = _against(points.dropna(subset="value"), axis, others)
    return figures


def remove_others(folder: Path, prefix: str, written: Iterable[Path]) -> None:
    """Removes the figures of an earlier sweep, whose keys were others."""
    for path in set(folder.glob(f"{prefix}_by_*")) - set(written):
        path.unlink(missing_ok=True)


def _against(points: pd.DataFrame, key: str, others: list[str]) -> Figure:
    settings = [", ".join(f"{name}={row[name]}" for name in others if row[name]) for row in points.to_dict("records")]
    points = points.assign(setting=settings)
    # A line joins only points that differ in nothing else. A search over several keys has few such.
    lines = list(points.setting.unique())
    if len(lines) > len(_LINE_STYLES) or points.groupby("setting")[key].nunique().max() < 2:
        points, lines = points.assign(setting=""), []
    series, panels = list(points.series.unique()), list(points.groupby("panel", sort=False))
    across = 2 if len(panels) == 4 else min(len(panels), _PANELS_ACROSS)
    down = -(-len(panels) // across)
    figure = Figure(figsize=(PAGE, 0.2 + 1.6 * down), layout="constrained")
    for number, (title, own) in enumerate(panels, 1):
        axes = figure.add_subplot(down, across, number)
        places = _set_axis(axes, list(points[key].unique()), as_names=key in AVERAGED)
        _draw(figure, axes, own.assign(x=own[key].map(places)), series, lines)
        axes.set_title(str(title))
        if number > len(panels) - across:
            axes.set_xlabel(key.removesuffix("_config"))
    entries = [key_entry(name, **series_style(number)) for number, name in enumerate(series)]
    if len(lines) > 1:
        entries += [
            key_entry(name, color="0.3", linestyle=style) for name, style in zip(lines, _LINE_STYLES, strict=False)
        ]
    add_legend(figure, entries, textwrap.fill(_note(points, [] if lines else others), 120))
    return figure


def _note(points: pd.DataFrame, unshown: list[str]) -> str:
    bars = [
        "one run's 95% interval" if over == "cases" else f"the SD over {over}" for over in points.interval_over.unique()
    ]
    sentences = [f"Bars show {', or '.join(bars)}. Markers at one value stand side by side."]
    flags = dict.fromkeys(flag for text in points["flags"] for flag in text.split("; ") if flag)
    if flags:
        sentences.append(f"Hollow markers are flagged: {', '.join(flags)}.")
    if unshown:
        sentences.append(f"The points also differ in {', '.join(unshown)}.")
    return " ".join(sentences)


def _set_axis(axes: Axes, values: list[str], as_names: bool) -> dict[str, float]:
    """Makes the axis linear, logarithmic or one of names, and returns each value's place on it."""
    numbers = pd.to_numeric(pd.Series(values), errors="coerce").to_numpy(float)
    axes.margins(x=0.14)
    if as_names or not np.isfinite(numbers).all():
        labels = [textwrap.fill(value, 20) for value in values]
        axes.set_xticks(range(len(values)), labels)
        if sum(map(len, labels)) > 24:
            axes.set_xticks(range(len(values)), labels, rotation=30, ha="right", rotation_mode="anchor")
        axes.set_xlim(-0.5, len(values) - 0.5)
        return {value: place for place, value in enumerate(values)}
    positive = numbers[numbers > 0]
    if len(positive) and numbers.min() >= 0 and positive.max() >= _LOG_FROM_RATIO * positive.min():
        if numbers.min() == 0:
            axes.set_xscale("symlog", linthresh=positive.min())
        else:
            axes.set_xscale("log")
        axes.xaxis.set_minor_locator(NullLocator())
    if len(values) <= _MOST_TICKS and _stand_apart(axes.xaxis.get_transform().transform(numbers)):
        axes.set_xticks(numbers)
    elif axes.get_xscale() == "linear":
        axes.locator_params(axis="x", nbins=4)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:.4g}"))
    # The markers are shifted, so the axes take no limits from them.
    axes.update_datalim([(numbers.min(), 0), (numbers.max(), 0)], updatey=False)
    return dict(zip(values, numbers, strict=True))


def _stand_apart(places: np.ndarray) -> bool:
    ordered = np.unique(places)
    return len(ordered) == 1 or bool(np.diff(ordered).min() >= 0.2 * np.ptp(ordered))


def _draw(figure: Figure, axes: Axes, points: pd.DataFrame, series: list[str], lines: list[str]) -> None:
    low = (points.value - points.sd).fillna(points.ci_low).clip(lower=0)
    high = (points.value + points.sd).fillna(points.ci_high).clip(upper=100)
    groups = points.assign(low=low, high=high).groupby(["series", "setting"], sort=False)
    # With no lines the values may lie close together, and a wide shift would mix them up.
    step = min(_SHIFT if lines else _SHIFT / 2, _WIDEST_SHIFT / len(groups))
    for place, ((name, setting), own) in enumerate(groups):
        own = own.sort_values("x")
        # Side by side, so that equal values do not hide each other.
        shift = ScaledTranslation(step * (place - (len(groups) - 1) / 2), 0, figure.dpi_scale_trans)
        style: dict[str, Any] = series_style(series.index(name))
        style |= {"markersize": 4, "transform": axes.transData + shift}
        thin: dict[str, Any] = {"color": style["color"], "transform": style["transform"], "linewidth": 0.9}
        if lines:
            axes.plot(own.x, own.value, linestyle=_LINE_STYLES[lines.index(setting)], **thin)
        axes.plot([own.x, own.x], [own.low, own.high], alpha=0.55, **thin)
        sound, flagged = own[own["flags"] == ""], own[own["flags"] != ""]
        axes.plot(sound.x, sound.value, linestyle="", **style)
        axes.plot(flagged.x, flagged.value, linestyle="", markerfacecolor="white", markeredgewidth=0.9, **style)
    top = max(np.nanmax([*high, *points.value]), 1)
    axes.autoscale_view(scaley=False)
    axes.set_ylim(min(0, points.value.min()) - 0.05 * top, 1.05 * top)
