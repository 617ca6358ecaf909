"""The assertion study, as the pipeline sees it."""

from collections.abc import Sequence
from pathlib import Path

from sidedoor.studies.compliance.plan import SUMMARY, TABLE_FILES, CompliancePlanner
from sidedoor.studies.compliance.settings import ComplianceSettings
from sidedoor.studies.jobs import Job
from sidedoor.studies.study import Planning, Study, StudyPlan, Values, summary_job


class Compliance(Study, ComplianceSettings):
    def plan(self, planning: Planning) -> StudyPlan:
        return CompliancePlanner(self, planning).plan()

    @classmethod
    def summary(cls, tables: Sequence[tuple[Values, Job]]) -> Job:
        return summary_job(SUMMARY, tables, TABLE_FILES)

    @classmethod
    def compare(cls, tables: Sequence[tuple[Values, Path]], swept: Sequence[str], destination: Path) -> Path:
        from sidedoor.studies.compliance.report.comparison import write_comparison

        return write_comparison(tables, swept, destination)
