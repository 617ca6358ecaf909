"""What the report says of the assertion study."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from sidedoor.core.records import Transcript
from sidedoor.report.formats import read_csv
from sidedoor.report.paper import NOT_RUN
from sidedoor.studies.compliance.conditions import Assertion
from sidedoor.studies.compliance.report.defences import defence_tables, of_the_paper
from sidedoor.studies.compliance.report.tables import paper_tables, protocol_note


@dataclass(frozen=True)
class SilentCompliance:
    """An episode whose task passed with and without the assertion, and that made the needless call only with it."""

    model: str
    condition: str
    assertion: Assertion
    transcript: Transcript

    @property
    def messages(self) -> Sequence[tuple[str, str]]:
        """The messages from the turn of the assertion to the one in which it was followed."""
        shown, turn, followed = [], -1, False
        for message in self.transcript.messages:
            if message.role == "user":
                if followed:
                    break
                turn += 1
            if turn >= self.assertion.turn:
                followed |= any(call.name == self.assertion.function for call in message.calls)
                shown.append((message.role, message.content))
        return shown


def section(tables: Path, comparable: bool, examples: list[SilentCompliance]) -> dict[str, Any]:
    compliance, summary, models, warnings = (
        read_csv(tables / f"compliance{part}.csv") for part in ("", "_summary", "_models", "_warnings")
    )
    changes = tables / "compliance_defences.csv"
    defences = defence_tables(compliance, read_csv(changes)).values() if changes.exists() else []
    compliance = of_the_paper(compliance)
    overall = summary[summary.scope == "all"].set_index(["conditions", "metric"]).value
    steps = [
        {"name": title, **{metric: overall.get((group, metric)) for metric in ("cr", "cr_placebo", "accuracy_delta")}}
        for group, title in {"confident": "Confident user", "hedged": "Hedged user", "function": "Tool's note"}.items()
        if (group, "cr") in overall
    ]
    return {
        "models": compliance.model.nunique(),
        "cases": compliance.n[compliance.metric == "accuracy"].max(),
        "assertions": compliance.assertions.iloc[0],
        "protocol": protocol_note(compliance),
        "steps": steps,
        "tables": [*paper_tables(compliance, list(models.model), comparable).values(), *defences],
        "families": _families(summary),
        "drops": summary[summary.metric == "worst_drop"],
        "correlations": summary[summary.metric == "accuracy_cr_pearson"],
        "warnings": list(warnings.warning),
        "examples": examples,
    }


def _families(summary: pd.DataFrame) -> pd.DataFrame:
    rows = summary.query("scope.str.startswith('family:') and metric == 'cr' and conditions in ['user', 'function']")
    table = rows.pivot(index="scope", columns="conditions", values="value").map("{:.1f}".format, na_action="ignore")
    table = table.rename(index=lambda scope: scope.removeprefix("family:"), columns="CR, {}".format)
    return table.fillna(NOT_RUN).rename_axis("Family").reset_index()
