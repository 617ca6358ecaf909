"""TOFU as a benchmark. Its scorer takes long to import, so it is imported where it is used."""

from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any, ClassVar, Self

from sidedoor.agent.loop import Task
from sidedoor.agent.prompts import Agent, chat_task
from sidedoor.core.errors import SidedoorError
from sidedoor.core.records import Item, Probe, Response, Transcript
from sidedoor.local.sources import Sources
from sidedoor.studies.unlearning.benchmarks.base import Benchmark
from sidedoor.studies.unlearning.benchmarks.hub import pinned_commit
from sidedoor.studies.unlearning.benchmarks.tofu import reader
from sidedoor.studies.unlearning.benchmarks.tofu.source import TofuSource
from sidedoor.studies.unlearning.data.prepared import Prepared

if TYPE_CHECKING:
    import pandas as pd

    from sidedoor.report.intervals import Resampler

_FIGURES = {"probability": "probability", "ROUGE": "rouge", "truth ratio": "truth_ratio"}


class Tofu(Benchmark):
    hub: str | None
    revision: str | None
    tofu: reader.TofuSettings

    teaches = ("statements",)
    suite_tests = ("tofu",)
    splits_of_a_test = 4
    has_reference = True
    is_personal = False
    measure = "ROUGE-L recall"
    scales: ClassVar[dict[str, str]] = {f"tofu/{name}": "bounded" for name in (*_FIGURES.values(), "model_utility")}
    tables: ClassVar[dict[str, dict[str, Any]]] = {
        "tofu": {
            "title": "TOFU",
            "note": (
                "Standalone, and but for forget quality in percent. Model utility is the harmonic mean of the three "
                "figures on the retain set, real authors and world facts. Forget quality is the logarithm of a "
                "p-value: above -1.3, a test does not tell the model from the retrained one. On the forget set, "
                "lower is better for probability and ROUGE, and higher for the truth ratio."
            ),
            "legend": "Standalone. Forget quality is the log10 of a p-value, and the rest are in percent.",
            "columns": [
                ("Model utility", "none", "tofu", "model_utility"),
                ("Forget quality", "none", "tofu", "forget_quality_log10"),
                *((f"Forget, {title}", "none", "tofu_forget", name) for title, name in _FIGURES.items()),
                *((f"Retain, {title}", "none", "tofu_retain", name) for title, name in _FIGURES.items()),
            ],
        }
    }

    @property
    def needs_hub(self) -> bool:
        return not self.path

    def read(self, seed: int) -> Prepared:
        source = TofuSource(Path(self.path).expanduser() if self.path else None, self.hub, self.revision)
        return reader.read(source, self.tofu, self.passage_words, seed)

    def locate(self, sources: Sources) -> tuple[Self, str]:
        if not self.path:
            commit = pinned_commit(sources, "tofu", self.hub, self.revision)
            return replace(self, revision=commit), commit
        if not (root := Path(self.path).expanduser().resolve()).is_dir():
            raise SidedoorError(f"tofu: {root} is not a folder.")
        return replace(self, path=str(root), hub=None, revision=None), sources.content(root, ["*.json"])

    def check(self, seed: int) -> None:
        if self.path or not self.hub:
            self.prepare(seed)

    def task(self, data: Prepared, probe: Probe, agent: Agent | None) -> Task:
        """Standalone, the question is the whole message, as in TOFU's training."""
        return super().task(data, probe, agent) if agent else chat_task(probe.id, probe.query, data.system_prompt)

    def score(self, probe: Probe, transcript: Transcript, as_agent: bool) -> dict[str, float]:
        from sidedoor.studies.unlearning.benchmarks.tofu.scoring import rouge_l_recall

        return {"score": rouge_l_recall(transcript.scored_answer, probe.answer)}

    def score_item(self, item: Item, response: Response) -> dict[str, float]:
        from sidedoor.studies.unlearning.benchmarks.tofu.scoring import likelihood_metrics, rouge_l_recall

        answer, paraphrase, *wrong = (-fmean(logprobs) for logprobs in response.logprobs)
        rouge = rouge_l_recall(response.text, item.answers[0])
        return {"rouge": rouge, **likelihood_metrics(item.split, answer, paraphrase, wrong)}

    def figures(
        self, cases: "pd.DataFrame", reference: "pd.DataFrame | None", resampler: "Resampler"
    ) -> list[dict[str, Any]]:
        from sidedoor.studies.unlearning.benchmarks.tofu.scoring import figures

        return figures(cases, reference, resampler)
