"""What stands for a served model in an address. Its weights can change unseen, so each run has a pin of its own.

The pin counts the experiment's finished runs. A killed run has not been counted, so the same command resumes it.
"""

from dataclasses import dataclass
from pathlib import Path

from sidedoor.core.storage import read_record, write_records


@dataclass(frozen=True)
class ServedRun:
    experiment: str
    number: int

    @classmethod
    def under_way(cls, results: Path, experiment: str) -> "ServedRun":
        last = _last_finished(results, experiment)
        return cls(experiment, read_record(last, cls).number + 1 if last.exists() else 1)

    @property
    def pin(self) -> str:
        return f"{self.experiment}-{self.number}"

    def finish(self, results: Path) -> None:
        write_records(_last_finished(results, self.experiment), [self])
        print(f"The next run asks its servers again. To reuse these answers, set served_pin={self.pin}.")


def _last_finished(results: Path, experiment: str) -> Path:
    # Beside the artifacts: deleting an experiment's folder must not bring an old pin back.
    return results / "artifacts" / "runs" / f"{experiment}.json"
