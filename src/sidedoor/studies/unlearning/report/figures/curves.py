"""The figure of each training job's losses and rewards."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from sidedoor.report.figures import PAGE, SMALL_TEXT, series_style
from sidedoor.studies.unlearning.report.paper_table import checkpoint_name

_GRPO_PANELS = {"reward terms": "^reward", "KL": "^kl$", "share with no spread": "^no_spread_share$"}
_ACROSS = 2


def training_curves(curves: pd.DataFrame) -> Figure | None:
    """A panel for each training, and three for GRPO. None if nothing was trained."""
    if not (panels := _panels(curves)):
        return None
    down = -(-len(panels) // _ACROSS)
    figure = Figure(figsize=(PAGE, 1.7 * down), layout="constrained")
    for number, (title, curve) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(down, _ACROSS, number)
        names = curve.name.str.removeprefix("reward_").str.replace("_", " ")
        for place, (name, own) in enumerate(curve.groupby(names, sort=False)):
            colour, marker = series_style(place)["color"], "." if len(own) == 1 else ""
            axes.plot(own.step, own.value, label=name, color=colour, marker=marker, linewidth=0.9)
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize=SMALL_TEXT, labelspacing=0.1, handlelength=1)
        axes.set(title=title, xlabel="step")
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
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
