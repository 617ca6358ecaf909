"""The unlearning study, as the pipeline sees it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sidedoor.core.errors import unknown
from sidedoor.core.storage import to_plain
from sidedoor.studies.jobs import Job
from sidedoor.studies.study import LentCheckpoint, Planning, Privacy, Study, StudyPlan, Values, summary_job
from sidedoor.studies.unlearning.plan import reach, results, steps
from sidedoor.studies.unlearning.plan.evaluation import Evaluations
from sidedoor.studies.unlearning.plan.stored import stored_checkpoints
from sidedoor.studies.unlearning.plan.training import Trained, plan_training
from sidedoor.studies.unlearning.settings import UnlearningSettings


class Unlearning(Study, UnlearningSettings):
    def variants(self) -> list[tuple[Values, dict[str, Any]]]:
        alone = self.data.single_targets() if self.setting == "single" and not self.finished_run else {}
        if len(alone) < 2:
            return super().variants()
        return [({"target": name}, {"data": to_plain(data)}) for name, data in alone.items()]

    def plan(self, planning: Planning) -> StudyPlan:
        trained = self._trained(planning)
        evaluations = Evaluations(self, trained, planning)
        tables = results.tables_job(self, trained, evaluations)
        section = results.section_job(self, trained, evaluations, tables)
        return StudyPlan(section, tables, reach.of_study(self, trained), evaluations.metric_groups(), self._privacy)

    def lend(self, name: str | None, planning: Planning) -> LentCheckpoint:
        trained = self._trained(planning)
        if name is None:
            return LentCheckpoint(trained.untrained, reach.of_data(self), self._privacy)
        by_name = {one.name: one.weights for one in trained.checkpoints}
        if name not in by_name:
            raise unknown("checkpoint", name, by_name)
        return LentCheckpoint(by_name[name], reach.of_training(self, trained), self._privacy)

    @classmethod
    def summary(cls, tables: Sequence[tuple[Values, Job]]) -> Job:
        return summary_job(steps.SUMMARY, tables, ("tables/*",))

    @classmethod
    def compare(cls, tables: Sequence[tuple[Values, Path]], swept: Sequence[str], destination: Path) -> Path:
        from sidedoor.studies.unlearning.report.comparison import write_comparison

        return write_comparison(tables, swept, destination)

    def _trained(self, planning: Planning) -> Trained:
        trained = stored_checkpoints(self, planning) if self.finished_run else plan_training(self, planning)
        return trained if self.checkpoints is None else trained.only(self.checkpoints)

    @property
    def _privacy(self) -> Privacy:
        """A local copy of a public benchmark may be a user's own data in that layout."""
        data, toolsets = self.data, self.tools.sets.values()
        has_user_text = data.is_personal or bool(data.path) or any(one.holds_user_text() for one in toolsets)
        return Privacy(has_user_text, data.is_personal, files=("by_subject.csv",), keys=("data", "benchmark", "target"))
