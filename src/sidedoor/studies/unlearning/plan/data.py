"""The jobs that prepare a benchmark."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from sidedoor.core.storage import to_plain
from sidedoor.local import hardware
from sidedoor.studies.access import with_writer
from sidedoor.studies.jobs import Check, Job
from sidedoor.studies.study import Planning
from sidedoor.studies.unlearning.benchmarks.base import Benchmark
from sidedoor.studies.unlearning.plan import steps
from sidedoor.studies.unlearning.settings import UnlearningSettings

_CHECK = "sidedoor.studies.unlearning.benchmarks.steps:check"


@dataclass(frozen=True)
class DataJobs:
    """`read` is the benchmark as it comes, and `prepared` the same once a model has rewritten its questions."""

    settings: UnlearningSettings
    benchmark: Benchmark
    read: Job
    prepared: Job

    @cached_property
    def index(self) -> Job:
        return Job(steps.INDEX, "index", inputs={"data": self.prepared})

    @cached_property
    def queries(self) -> Job:
        settings = {"settings": self.settings.queries, "seed": self.settings.seed}
        return Job(steps.QUERIES, "queries", settings, {"data": self.prepared})

    def with_benchmark(self, job: Job) -> Job:
        return _with_benchmark(job, self.benchmark)


def plan_data(settings: UnlearningSettings, planning: Planning) -> DataJobs:
    benchmark, content = settings.data.locate(planning.sources)
    read = Job(
        steps.PREPARE,
        "prepare",
        {"seed": settings.seed},
        identity={"content": content},
        checks=(Check("input", _CHECK, {"benchmark": benchmark, "seed": settings.seed}),),
        nickname=type(benchmark).__name__.lower(),
    )
    prepared = read = _with_benchmark(read, benchmark)
    if settings.question_writer.model:
        asked: dict[str, Any] = {"count": benchmark.questions_per_document, "seed": settings.seed}
        questions = Job(steps.QUESTIONS, "questions", asked, {"data": read})
        prepared = with_writer(questions, settings.question_writer, hardware.resolve(settings.runtime), planning)
    return DataJobs(settings, benchmark, read, prepared)


def _with_benchmark(job: Job, benchmark: Benchmark) -> Job:
    """The job, given the benchmark. Data is known by its content, so its path is no part of the address."""
    return replace(
        job,
        options={**job.options, "benchmark": benchmark},
        identity={**job.identity, "benchmark": to_plain(benchmark) | {"path": None}},
    )
