"""The jobs that turn scores into tables, figures and a section of the report."""

from typing import Any

from sidedoor.studies.jobs import Job
from sidedoor.studies.unlearning.benchmarks.base import Benchmark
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
        "layout": layout_of(type(settings.data)),
        "warmed_up": _warmed_up(trained),
    }
    return trained.data.with_benchmark(Job(steps.TABLES, "tables", given, inputs, publishes=("tables/*",)))


def layout_of(benchmark: type[Benchmark]) -> dict[str, Any]:
    """What a benchmark declares about its results, as the fields of the report's `Layout`."""
    scorer = next(kind for kind in benchmark.__mro__ if {"score", "measure"} & set(vars(kind)))
    return {
        "measure": vars(scorer).get("measure", ""),
        "scales": benchmark.scales,
        "tables": benchmark.tables,
        "published": benchmark.published,
    }


def _warmed_up(trained: Trained) -> list[str]:
    """The methods whose GRPO began at a warm-up, which `checkpoints` may leave out of the tables."""
    stage2 = [one for one in trained.checkpoints if one.stage == "stage2"]
    return [one.method for one in stage2 if any(job.step.name == steps.WARMUP.name for job in one.weights.updates)]


def section_job(settings: UnlearningSettings, trained: Trained, evaluations: Evaluations, tables: Job) -> Job:
    figures = Job(steps.FIGURES, "figures", inputs={"tables": tables}, publishes=("figures/*",))
    inputs = {"data": trained.data.prepared, "tables": tables, "figures": figures}
    inputs |= {f"transcripts:{name}": job for name, job in evaluations.transcripts.items()}
    inputs |= {f"scores:{name}": job for name, job in evaluations.scores.items()}
    return Job(steps.SECTION, "section", {"report": settings.report, "seed": settings.seed}, inputs)
