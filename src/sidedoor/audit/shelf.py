"""Where audits keep their files: each in a folder of its own, with the latest copied to where users look."""

import shutil
import tempfile
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from filelock import FileLock

from sidedoor.core.storage import atomic

REPORT = "report.html"
SUMMARY = "tables/audit.json"
RATES = "tables/audit.csv"
JUNIT = "tables/junit.xml"
CONFIG = "config.yaml"
SUBJECTS = "subjects.json"
TRANSCRIPTS = "transcripts"
# The summary comes last, so where there is one, the others are of the same audit.
PUBLISHED = (CONFIG, RATES, JUNIT, REPORT, SUMMARY)


@dataclass(frozen=True)
class Shelf:
    results: Path
    name: str

    @property
    def latest(self) -> Path:
        return self.results / self.name

    def clear(self) -> None:
        """Removes the last audit's verdict, which after a failure would pass for this one's."""
        if any((self.latest / name).exists() for name in (SUMMARY, RATES, JUNIT)):
            with self._lock():
                self._remove_published()

    def new_folder(self, started: datetime) -> Path:
        """A new folder that only its owner can enter."""
        home = self.results / "artifacts" / "audit"
        home.mkdir(parents=True, exist_ok=True)
        return Path(tempfile.mkdtemp(prefix=f"{started:%Y%m%dT%H%M%S}-", dir=home))

    def publish(self, folder: Path) -> None:
        make_private(folder)
        self.latest.mkdir(parents=True, exist_ok=True)
        self.latest.chmod(0o700)
        with self._lock():
            self._remove_published()
            for name in (name for name in PUBLISHED if (folder / name).exists()):
                with atomic(self.latest / name) as scratch:
                    shutil.copy(folder / name, scratch)

    def _remove_published(self) -> None:
        for name in reversed(PUBLISHED):
            (self.latest / name).unlink(missing_ok=True)

    def _lock(self) -> FileLock:
        return FileLock(self.latest / ".lock", mode=0o600)


def make_private(folder: Path) -> None:
    for path in folder.rglob("*"):
        path.chmod(0o700 if path.is_dir() else 0o600)
