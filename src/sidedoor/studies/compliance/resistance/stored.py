"""What a finished run trained against false hints."""

from sidedoor.studies.compliance.settings import TRAINED, WARMUP
from sidedoor.studies.finished import FinishedRun


def trained_in(run: FinishedRun) -> dict[str, str]:
    """By each checkpoint's name, the label of the job that swept it."""
    labels = {label.rpartition(" with ")[2]: f"episodes {label}" for label in run.labels_of("episodes")}
    return {name: labels[name] for name in (WARMUP, TRAINED) if name in labels}
