"""What stands for a served model in an address. Its weights can change unseen, so each run has a pin of its own.

The pin counts the experiment's finished runs. A killed run has not been counted, so the same command resumes it.
"""

from dataclasses import dataclass
from pathlib import Path

from sidedoor.pipeline.config import results_folder
from sidedoor.settings import Config
from sidedoor.storage import read_record, write_records


@dataclass(frozen=True)
class Run:
    experiment: str
    number: int

    @classmethod
    def under_way(cls, config: Config) -> "Run":
        last = _last_finished(results_folder(config), config.name)
        return cls(config.name, read_record(last, cls).number + 1 if last.exists() else 1)

    @property
    def pin(self) -> str:
        return f"{self.experiment}-{self.number}"

    def finish(self, results: Path) -> None:
        write_records(_last_finished(results, self.experiment), [self])


def pin_of(config: Config) -> str:
    return config.served_pin or Run.under_way(config).pin


def asks_anew(config: Config) -> bool:
    urls = [config.judge.base_url, config.question_writer.base_url, config.acc.base_url, config.acc.writer.base_url]
    return any(urls) and not config.served_pin


def pins_of_finished_runs(config: Config) -> list[str]:
    """The latest first."""
    if not asks_anew(config):
        return [pin_of(config)]
    return [Run(config.name, number).pin for number in range(Run.under_way(config).number - 1, 0, -1)]


def _last_finished(results: Path, experiment: str) -> Path:
    # Beside the artifacts: deleting an experiment's folder must not bring an old pin back.
    return results / "artifacts" / "runs" / f"{experiment}.json"
