"""What of a run may go to MLflow. A store is often shared, so a user's own text stays out unless they ask."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sidedoor.core.records import CURVE
from sidedoor.pipeline.config.composing import flattened
from sidedoor.pipeline.plan import Plan
from sidedoor.studies.artifacts import FAILURE, LOG, PARTIAL

WITHHELD = "(withheld)"

_WITH_TEXT = ("config.yaml", "scores.jsonl", "report.html", LOG)
# A number, or a name from a config file.
_NO_PROSE = re.compile(r"[a-z0-9_.,+\[\]-]*")
_ALWAYS_SHOWN = ("_target_", "model.name")


@dataclass(frozen=True)
class Disclosure:
    plan: Plan

    @property
    def shows_text(self) -> bool:
        return self.plan.settings.tracking.user_text or not self.plan.privacy.has_user_text

    def params(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        return {key: value if self._shows(key, value) else WITHHELD for key, value in flattened(settings).items()}

    def files(self, artifact: Path) -> list[Path]:
        """Weights and transcripts are too large, and stay in the artifact."""
        files = [artifact / CURVE, *artifact.glob("tables/[!.]*"), *artifact.glob("figures/[!.]*")]
        if self.shows_text:
            files += [artifact / name for name in _WITH_TEXT]
        else:
            files = [file for file in files if file.name not in self.plan.privacy.files]
        return [file for file in files if file.is_file()]

    def log_of_failure(self, artifact: Path) -> str:
        log, frames = artifact / LOG, artifact / PARTIAL / FAILURE
        if self.shows_text:
            return log.read_text(encoding="utf-8", errors="replace") if log.exists() else ""
        where = frames.read_text(encoding="utf-8") if frames.exists() else ""
        return f"{where}The messages may quote your documents, so they stay in {log}.\n"

    def _shows(self, key: str, value: Any) -> bool:
        if self.shows_text or key.endswith(_ALWAYS_SHOWN):
            return True
        texts = [
            item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str | dict | list)
        ]
        if key.partition(".")[0] in self.plan.privacy.keys:
            return not texts
        return all(isinstance(text, str) and _NO_PROSE.fullmatch(text) for text in texts)
