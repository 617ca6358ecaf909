"""Which figures a run gets."""

from pathlib import Path

import pandas as pd

from sidedoor.report.figures import save_all, use_paper_style
from sidedoor.studies.unlearning.report.aggregates import undefended
from sidedoor.studies.unlearning.report.figures import checkpoints
from sidedoor.studies.unlearning.report.figures.curves import training_curves
from sidedoor.studies.unlearning.report.flags import with_flags
from sidedoor.studies.unlearning.report.paper_table import marked_name


def draw_all(unlearning: pd.DataFrame, flags: pd.DataFrame, curves: pd.DataFrame, folder: Path) -> None:
    use_paper_style()
    # This puts the rows in the order of the checkpoints.
    rows = with_flags(flags[["method", "stage", "defence"]].merge(unlearning), flags)
    rows["checkpoint"] = [marked_name(row.method, row.stage, row.defence, [row.flags]) for row in rows.itertuples()]
    scores = undefended(rows[rows.metric == "score"])
    figures = {
        "recovery_gap": checkpoints.recovery_gap(scores),
        "forgetting_vs_utility": checkpoints.forgetting_against_utility(scores),
    }
    if curves_figure := training_curves(curves):
        figures["training_curves"] = curves_figure
    if rows.defence.nunique() > 1:
        figures["defences"] = checkpoints.defences(rows[rows.toolset == "train"])
    save_all(figures, folder)
