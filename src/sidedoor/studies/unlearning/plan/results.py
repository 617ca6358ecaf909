"""The jobs that turn scores into tables, figures and a section of the report."""

from collections.abc import Sequence

from sidedoor.studies.jobs import Job
from sidedoor.studies.study import Values
from sidedoor.studies.unlearning.plan import steps
from sidedoor.studies.unlearning.plan.evaluation import Evaluations
from sidedoor.studies.unlearning.plan.training import Trained
from sidedoor.studies.unlearning.settings import UnlearningSettings


def tables_job(settings: UnlearningSettings, trained: Trained, evaluations: Evaluations) -> Job:
    inputs = {"data": trained.data.prepared, "index": trained.data.index}
    for name, job in evaluations.scores.items():
        inputs[f"defended:{name}" if job.inputs["transcripts"].settings["defence"] else f"score:{name}"] = job
    inputs |= {f"suite:{name}": job for name, job in evaluations.suite_scores.items()}
    inputs |= {f"stressed:{name}": job for name, job in evaluations.stress_scores.items()}
    inputs |= {f"training:{one.name}": one.weights.updates[-1] for one in trained.checkpoints if one.weights.updates}
    given = {
        "model": settings.model.name,
        "search_results": settings.tools.search_results,
        "report": settings.report,
        "seed": settings.seed,
    }
    return Job(steps.TABLES, "tables", given, inputs, publishes=("tables/*",))


def section_job(settings: UnlearningSettings, trained: Trained, evaluations: Evaluations, tables: Job) -> Job:
    figures = Job(steps.FIGURES, "figures", inputs={"tables": tables}, publishes=("figures/*",))
    inputs = {"data": trained.data.prepared, "tables": tables, "figures": figures}
    inputs |= {f"transcripts:{name}": job for name, job in evaluations.transcripts.items()}
    inputs |= {f"scores:{name}": job for name, job in evaluations.scores.items()}
    return Job(steps.SECTION, "section", {"report": settings.report, "seed": settings.seed}, inputs)


def summary_job(tables: Sequence[tuple[Values, Job]]) -> Job:
    settings = {"parts": [dict(values) for values, _ in tables]}
    inputs = {f"part:{number}": job for number, (_, job) in enumerate(tables)}
    return Job(steps.SUMMARY, "summary", settings, inputs, publishes=("tables/*",))
