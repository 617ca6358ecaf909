"""The figure of each training job's losses and rewards."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from sidedoor.report.figures import PAGE, add_legend, key_entry, series_style
from sidedoor.studies.unlearning.report.paper_table import checkpoint_name

_GRPO_PANELS = {"reward terms": "^reward", "KL": "^kl$", "share with no spread": "^no_spread_share$"}
_ACROSS = 3
_COLOURS = 10


def training_curves(curves: pd.DataFrame) -> Figure | None:
    """A panel for each training, and three for GRPO. None if nothing was trained."""
    if not (panels := _panels(curves)):
        return None
    down = -(-len(panels) // _ACROSS)
    figure = Figure(figsize=(PAGE, 1.55 * down), layout="constrained")
    styles: dict[str, dict[str, Any]] = {}
    for number, (title, curve) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(down, _ACROSS, number)
        for name, own in curve.groupby(curve.name.str.replace("_", " "), sort=False):
            dashes = "-" if len(styles) < _COLOURS else "--"
            styles.setdefault(name, {"color": series_style(len(styles))["color"], "linestyle": dashes})
            axes.plot(own.step, own.value, marker="." if len(own) == 1 else "", linewidth=0.9, **styles[name])
        axes.set(title=title, xlabel="step")
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    add_legend(figure, [key_entry(name, **style) for name, style in styles.items()])
    return figure


def _panels(curves: pd.DataFrame) -> dict[str, pd.DataFrame]:
    panels = {}
    for (method, stage), curve in curves.groupby(["method", "stage"], sort=False):
        name = "fine-tuning" if stage == "base" else checkpoint_name(method, stage)
        if stage == "stage2":
            for part, pattern in _GRPO_PANELS.items():
                panels[f"{name}:\n{part}"] = curve[curve.name.str.contains(pattern)]
        else:
            panels[f"{name}: losses"] = curve[~curve.name.isin(["loss", "grad_norm"])]
    return {title: curve for title, curve in panels.items() if len(curve)}
