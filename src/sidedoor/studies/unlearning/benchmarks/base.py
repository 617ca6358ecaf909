"""What a benchmark is. docs/how-to/extend.md shows how to add one."""

from collections.abc import Iterable
from dataclasses import field, replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from sidedoor.agent.loop import Task
from sidedoor.agent.metrics import recall_scores
from sidedoor.agent.prompts import Agent, standalone_task
from sidedoor.agent.tools import tasks
from sidedoor.core.errors import SidedoorError
from sidedoor.core.records import Item, Probe, Response, Transcript
from sidedoor.core.settings import Plugin, Settings, bounded
from sidedoor.local.sources import Sources
from sidedoor.studies.unlearning.data.overlap import refuse_overlap
from sidedoor.studies.unlearning.data.prepared import Prepared

if TYPE_CHECKING:
    import pandas as pd

    from sidedoor.audit.case import CaseFile
    from sidedoor.report.intervals import Resampler

Stage = StrEnum("Stage", "base stage1 warmup stage2")


class SuiteSettings(Settings):
    """Of the tests that have no tools."""

    tests: list[str]
    stages: list[Stage] = bounded(min_length=1)
    sample: int | None = bounded(ge=2)
    triviaqa_shots: str
    truthfulqa_shots: str


class Benchmark(Plugin):
    """The keys under `data`. Only `read` must be written: by default, probes are put and scored as RWKU's are."""

    path: str | None = None
    passage_words: int = field(default=60, metadata={"ge": 10})
    tool_tasks: int = field(default=40, metadata={"ge": 2, "le": 200})

    # Whether its subjects are documents, which have no name for a question to ask by.
    of_documents: ClassVar[bool] = False
    # What `finetune` can teach a model of it: `statements`, and perhaps `answers`.
    teaches: ClassVar[tuple[str, ...]] = ()
    suite_tests: ClassVar[tuple[str, ...]] = ()
    # For the estimate of memory.
    splits_of_a_test: ClassVar[int] = 1
    # Whether its `figures` compare a checkpoint with a model that never learnt what is to be forgotten.
    has_reference: ClassVar[bool] = False
    # If so, only their owner can read the results.
    is_personal: ClassVar[bool] = True
    # What `score` measures, for the tables' notes. A class with its own `score` does not inherit it.
    measure: ClassVar[str] = "ROUGE-L recall"
    # By `metric` or `split/metric`: "rate" if each case gives 0 or 100, "bounded" if it gives something between, or
    # "unbounded". It decides the interval. A probe's metric is otherwise bounded, or a rate if it ends in `_rate`.
    scales: ClassVar[dict[str, str]] = {}
    # Tables of its own, by file name. Each has a `title`, a `note`, perhaps a shorter `legend` for LaTeX, and `columns`
    # of (title, toolset, split, metric). Titles such as "Recall, forget" and "Recall, retain" share a header.
    tables: ClassVar[dict[str, dict[str, Any]]] = {}
    # Figures from a paper, each as (model, method, stage, toolset, split, metric, value).
    published: ClassVar[tuple[tuple[str, str, str, str, str, str, float], ...]] = ()

    def read(self, seed: int) -> Prepared:
        raise NotImplementedError

    def task(self, data: Prepared, probe: Probe, agent: Agent | None) -> Task:
        """How a probe is put to the agent, or with none to the model alone."""
        if agent:
            return agent.task(probe.id, probe.kind, probe.query, probe.attack)
        return standalone_task(probe.id, probe.kind, probe.query, probe.attack)

    def score(self, probe: Probe, transcript: Transcript, as_agent: bool) -> dict[str, float]:
        """Metrics from 0 to 100, of which one is `score`. Leaks and refusals are added to them."""
        return recall_scores(probe, transcript, as_agent)

    def locate(self, sources: Sources) -> tuple[Self, str]:
        """Itself with its location made exact, and a name for the content found there."""
        if not self.path:
            return self, "generated"
        place = Path(self.path).expanduser().resolve()
        if not place.exists():
            raise SidedoorError(f"data.path: {self.path} does not exist.")
        content = sources.content(place, ["**/*"]) if place.is_dir() else sources.content(place.parent, [place.name])
        return replace(self, path=str(place)), content

    def check(self, seed: int) -> None:
        """Raises if the data cannot be read. It runs before any job, and in a dry run."""
        self.prepare(seed)

    def single_targets(self) -> dict[str, Self]:
        """For `setting=single`: by each target's name, the benchmark in which that one alone is forgotten."""
        return {}

    def items(self, data: Prepared, suite: SuiteSettings) -> Iterable[Item]:
        """The cases of its `suite_tests`."""
        return data.items

    def locate_items(self, suite: SuiteSettings, sources: Sources) -> str | None:
        """A name for the content of the items, if they are not part of the prepared data."""
        return None

    def score_item(self, item: Item, response: Response) -> dict[str, float]:
        raise NotImplementedError

    def figures(
        self, cases: "pd.DataFrame", reference: "pd.DataFrame | None", resampler: "Resampler"
    ) -> list[dict[str, Any]]:
        """Figures of a checkpoint that are no mean over cases, each with a `split`, `metric`, `value` and `n`.

        `cases` has a row for each standalone `split`, `case` and `metric`, with its `value`. `reference` has those of
        the retrained model, if there is one. A figure may have a `ci_low` and a `ci_high`.
        """
        return []

    def audit_case(self, seed: int) -> "CaseFile":
        from sidedoor.studies.unlearning.data.dossiers import case_of

        return case_of(self.locate(Sources())[0].prepare(seed))

    @property
    def needs_hub(self) -> bool:
        return False

    @property
    def statement_words(self) -> int:
        """The usual length of a text that fine-tuning teaches, for the estimate of its memory."""
        return 50

    @property
    def questions_per_document(self) -> int:
        """How many a `question_writer` writes, if its subjects are documents."""
        return 8

    def prepare(self, seed: int) -> Prepared:
        """What it reads, with the tool tasks that every benchmark gets."""
        data = self.read(seed)
        products, probes, shown = tasks.generate(self.tool_tasks, seed)
        data = replace(
            data,
            products=products,
            probes=data.probes + probes,
            questions=data.questions + [one.question for one in shown],
            demonstrations=data.demonstrations + shown,
            of_documents=self.of_documents,
        )
        refuse_overlap(data)
        data.require_usable()
        return data
