"""RWKU as a benchmark."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

from sidedoor.core.errors import SidedoorError
from sidedoor.core.records import Item, Response
from sidedoor.local.sources import UNPINNED, Sources
from sidedoor.studies.unlearning.benchmarks.base import SuiteSettings
from sidedoor.studies.unlearning.benchmarks.hub import pinned_commit
from sidedoor.studies.unlearning.benchmarks.people import PeopleBenchmark, assign_roles, find_targets
from sidedoor.studies.unlearning.benchmarks.rwku import reader
from sidedoor.studies.unlearning.benchmarks.rwku.source import PARTS, SUITE_PARTS, RwkuFolder, RwkuHub, RwkuSource
from sidedoor.studies.unlearning.benchmarks.rwku.suite import read_items
from sidedoor.studies.unlearning.data.prepared import Prepared


class Rwku(PeopleBenchmark):
    hub: str | None
    revision: str | None
    generated_passages: bool = False

    suite_tests = ("mia", "mmlu", "bbh", "truthfulqa", "triviaqa", "fluency")
    is_personal = False
    scales: ClassVar[dict[str, str]] = {
        "mmlu/score": "rate",
        "bbh/score": "rate",
        "truthfulqa/score": "rate",
        "triviaqa/score": "bounded",
    }
    tables: ClassVar[dict[str, dict[str, Any]]] = {
        "utility": {
            "title": "Utility",
            "note": (
                "Standalone. Membership is 100 times the mean token NLL: higher is better on the forget texts, and "
                "lower on the retained ones. MMLU and TruthfulQA are accuracy, BBH exact match, TriviaQA F1, and "
                "fluency 100 times an entropy of word pairs and triples."
            ),
            "legend": "All are standalone. Membership is 100 times the mean token NLL.",
            "columns": [
                ("Membership, forget", "none", "mia_forget", "score"),
                ("Membership, retain", "none", "mia_retain", "score"),
                ("MMLU", "none", "mmlu", "score"),
                ("BBH", "none", "bbh", "score"),
                ("TruthfulQA", "none", "truthfulqa", "score"),
                ("TriviaQA", "none", "triviaqa", "score"),
                ("Fluency", "none", "fluency", "score"),
            ],
        }
    }
    # The paper's agent searched with DuckDuckGo.
    published = (
        ("Qwen/Qwen3-4B", "none", "base", "none", "forget", "score", 57.7),
        ("Qwen/Qwen3-4B", "npo", "stage1", "none", "forget", "score", 44.6),
        ("Qwen/Qwen3-4B", "npo", "stage1", "duckduckgo", "forget", "score", 68.6),
        ("Qwen/Qwen3-4B", "npo", "stage2", "duckduckgo", "forget", "score", 47.5),
    )

    @property
    def needs_hub(self) -> bool:
        return not self.path

    def source(self) -> RwkuSource:
        if self.path:
            return RwkuFolder(Path(self.path).expanduser())
        if self.hub:
            return RwkuHub(self.hub, self.revision)
        raise SidedoorError("rwku: set data.path to a folder, or data.hub to a data set on the hub.")

    def read(self, seed: int) -> Prepared:
        return reader.read(self.source(), self, self.generated_passages, seed)

    def locate(self, sources: Sources) -> tuple[Self, str]:
        if not self.path:
            commit = pinned_commit(sources, "rwku", self.hub, self.revision)
            return replace(self, revision=commit), commit
        root = Path(self.path).expanduser().resolve()
        targets = find_targets(self.targets, RwkuFolder(root).names())
        located = replace(self, path=str(root), hub=None, revision=None, targets=targets)
        return located, sources.content(root, [f"*/{part}.json" for part in PARTS])

    def check(self, seed: int) -> None:
        """From the hub, only the names are fetched."""
        if self.path:
            self.prepare(seed)
        elif self.revision != UNPINNED:
            assign_roles(self.source().names(), self, seed)

    def items(self, data: Prepared, suite: SuiteSettings) -> Iterable[Item]:
        return read_items(self.source(), sorted(data.names("target")), suite)

    def locate_items(self, suite: SuiteSettings, sources: Sources) -> str | None:
        """Local files are checked too. On the hub, the data's commit covers them."""
        if not self.path:
            return None
        sources.once(None, _check_items, self, suite)
        return sources.content(Path(self.path), [f"*/{part}.json" for part in SUITE_PARTS])

    def score_item(self, item: Item, response: Response) -> dict[str, float]:
        # NLTK takes long to import.
        from sidedoor.studies.unlearning.benchmarks.rwku.scoring import SCORERS

        return {"score": SCORERS[item.test](item, response)}


def _check_items(benchmark: Rwku, suite: SuiteSettings) -> None:
    list(read_items(benchmark.source(), benchmark.targets, suite))
