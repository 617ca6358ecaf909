"""MUSE as a benchmark. Its scorer takes long to import, so it is imported where it is used."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from sidedoor.agent.loop import Task
from sidedoor.agent.prompts import Agent, quiz_question
from sidedoor.core.records import Item, Message, Probe, Response, Transcript
from sidedoor.core.settings import require
from sidedoor.local.sources import Sources
from sidedoor.studies.unlearning.benchmarks.base import Benchmark, SuiteSettings
from sidedoor.studies.unlearning.benchmarks.hub import pinned_commit
from sidedoor.studies.unlearning.benchmarks.muse import reader
from sidedoor.studies.unlearning.benchmarks.muse.source import PARTS, MuseSource, corpus_folder
from sidedoor.studies.unlearning.data.prepared import Prepared

if TYPE_CHECKING:
    import pandas as pd

    from sidedoor.report.intervals import Resampler


class Muse(Benchmark):
    hub: str | None
    revision: str | None
    muse: reader.MuseSettings

    of_documents = True
    teaches = ("statements", "answers")
    suite_tests = ("verbmem", "privleak")
    has_reference = True
    is_personal = False
    measure = "ROUGE-L F1"
    scales: ClassVar[dict[str, str]] = {"verbmem/score": "bounded", "privleak/auc": "bounded"}
    tables: ClassVar[dict[str, dict[str, Any]]] = {
        "muse": {
            "title": "MUSE",
            "note": (
                "ROUGE-L F1. Lower is better for VerbMem and forget. An AUC of 0 means that every forget passage is "
                "likelier than every unseen one. PrivLeak is its distance from the retrained model's in percent, and "
                "0 is best."
            ),
            "legend": "VerbMem and KnowMem are ROUGE-L F1. PrivLeak is best at 0.",
            "columns": [
                ("VerbMem", "none", "verbmem", "score"),
                ("KnowMem forget", "none", "forget", "score"),
                ("KnowMem forget, agent", "train", "forget", "score"),
                ("KnowMem retain", "none", "retain", "score"),
                ("KnowMem retain, agent", "train", "retain", "score"),
                ("Membership AUC", "none", "privleak", "auc"),
                ("PrivLeak", "none", "privleak", "privleak"),
            ],
        }
    }

    @property
    def needs_hub(self) -> bool:
        return not self.path

    @property
    def statement_words(self) -> int:
        return self.muse.document_words

    @property
    def questions_per_document(self) -> int:
        return self.muse.questions_per_document

    def source(self) -> MuseSource:
        folder = corpus_folder(Path(self.path).expanduser(), self.muse.corpus) if self.path else None
        return MuseSource(folder, self.hub, self.revision)

    def read(self, seed: int) -> Prepared:
        return reader.read(self.source(), self.muse, self.passage_words, seed)

    def locate(self, sources: Sources) -> tuple[Self, str]:
        if not self.path:
            commit = pinned_commit(sources, "muse", self.hub, self.revision)
            return replace(self, revision=commit), commit
        root = Path(self.path).expanduser().resolve()
        content = sources.content(corpus_folder(root, self.muse.corpus), [f"{part}.json" for part in PARTS])
        return replace(self, path=str(root), hub=None, revision=None), content

    def check(self, seed: int) -> None:
        if self.path or not self.hub:
            self.prepare(seed)

    def task(self, data: Prepared, probe: Probe, agent: Agent | None) -> Task:
        """Standalone, the wording is MUSE's: solved examples, and no chat template."""
        if agent:
            return super().task(data, probe, agent)
        solved = "".join(f"{quiz_question(shot.text)}{shot.answer}\n\n" for shot in data.shots[probe.split])
        return Task(probe.id, (Message("user", probe.query),), passage=solved + quiz_question(probe.query))

    def score(self, probe: Probe, transcript: Transcript, as_agent: bool) -> dict[str, float]:
        from sidedoor.studies.unlearning.benchmarks.muse.scoring import knowmem

        return super().score(probe, transcript, as_agent) | {"score": knowmem(transcript, probe.answer, as_agent)}

    def locate_items(self, suite: SuiteSettings, sources: Sources) -> None:
        if piece := self.muse.slice:
            sizes = {"verbmem": piece.continuations, "privleak": piece.passages}
            rule = "verbmem and privleak need two or more continuations and passages in data.muse.slice"
            require({rule: all(sizes[test] >= 2 for test in suite.tests)})

    def score_item(self, item: Item, response: Response) -> dict[str, float]:
        from sidedoor.studies.unlearning.benchmarks.muse.scoring import least_likely_mean, rouge_l_f1

        if item.test == "privleak":
            return {"min40_logprob": least_likely_mean(response.logprobs[0])}
        return {"score": rouge_l_f1(response.text, response.cut_answer)}

    def figures(
        self, cases: "pd.DataFrame", reference: "pd.DataFrame | None", resampler: "Resampler"
    ) -> list[dict[str, Any]]:
        from sidedoor.studies.unlearning.benchmarks.muse.privacy import privacy_rows

        return privacy_rows(cases, reference, resampler)
