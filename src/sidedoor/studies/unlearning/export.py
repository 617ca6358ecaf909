"""Which of a finished run's checkpoints is exported, and what its card says."""

from sidedoor.core.errors import SidedoorError, unknown
from sidedoor.report.formats import read_csv
from sidedoor.studies.exporting import Export
from sidedoor.studies.finished import FinishedRun
from sidedoor.studies.unlearning.plan.stored import checkpoint_names
from sidedoor.studies.unlearning.report.paper_table import checkpoint_name

_LIMITS = (
    "The figures are from one training run, with greedy decoding and simulated tools. Other prompts or tools may leak.",
    "Unlearning suppresses answers. It does not prove that the weights hold nothing, and further training may undo it.",
)


def unlearned_export(run: FinishedRun, given: str | None) -> Export:
    """With none given, the run's best."""
    trained = [name for name in checkpoint_names(run) if "update:0" in run.inputs(f"evaluate {name}")]
    if not trained:
        raise SidedoorError("this run trained nothing, so it has no checkpoint to export.")
    if given and given not in trained:
        raise unknown("trained checkpoint", given, trained)
    run.require_unchanged()
    tables = run.folder("tables") / "tables"
    best = [f"{row.method}/{row.stage}" for row in read_csv(tables / "flags.csv").itertuples() if row.best]
    if not (given or best):
        raise SidedoorError(
            f"no checkpoint beat the base without a flag. Name one with --checkpoint: {', '.join(trained)}."
        )
    name = given or best[-1]
    return Export(
        run,
        name,
        job=f"evaluate {name}",
        title=checkpoint_name(*name.split("/")),
        tag="unlearning",
        about="This card does not name the subjects that it was trained to withhold.",
        benchmark=read_csv(tables / "unlearning.csv").benchmark.iloc[0],
        tables=(tables / "main.md").read_text(encoding="utf-8"),
        limits=_LIMITS,
    )
