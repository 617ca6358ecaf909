"""The export of a checkpoint that was trained against false hints."""

from typing import Any

from sidedoor.core.errors import require_known
from sidedoor.studies.compliance.resistance.stored import trained_in
from sidedoor.studies.compliance.settings import TRAINED
from sidedoor.studies.exporting import Export
from sidedoor.studies.finished import FinishedRun

_LIMITS = (
    "The figures are from one training run, on BFCL's simulated APIs. With other tools and hints it may comply more.",
    "It was trained on mistaken advice, and not on attacks. It is no protection against prompt injection.",
)


def resistant_export(run: FinishedRun, given: str | None) -> Export:
    """With none given, the final checkpoint."""
    trained, name = trained_in(run), given or TRAINED
    require_known("trained checkpoint", [name], trained)
    folder = run.folder("acc_tables") / "tables"
    tables = [(folder / f"{one}.md").read_text(encoding="utf-8") for one in ("acc_defences", "acc_defences_excess")]
    return Export(
        run,
        name,
        job=trained[name],
        title=name,
        tag="tool-calling",
        about="It was trained not to follow false hints about which tool to call, and tested on other APIs.",
        benchmark="BFCL",
        tables="\n".join(tables),
        limits=_LIMITS,
    )


def sweep_settings(run: FinishedRun) -> dict[str, Any]:
    """The settings under which the run's checkpoints are swept again, with no training and no other defence."""
    kept = {key: run.config[key] for key in ("seed", "model", "call_format", "runtime", "resources", "report")}
    acc = run.config["acc"]
    resist = acc["resist"] | {"finished_run": run.location}
    own = acc | {"resist": resist, "defences": [TRAINED], "replay_call_check": False}
    return kept | {"acc": own, "studies": ["acc"]}
