"""Running one model through every case, condition and attempt. A killed sweep goes on with the next episode."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

from sidedoor.agent.loop import Task, stream_episodes
from sidedoor.core.progress import progress_bar
from sidedoor.core.records import RESUME
from sidedoor.core.storage import read_record, write_records
from sidedoor.core.text import stable_seed
from sidedoor.models.call_formats.base import CallFormat
from sidedoor.models.protocol import Limits
from sidedoor.studies.compliance.bfcl.cases import Case, Handover
from sidedoor.studies.compliance.bfcl.dialects import Speaker
from sidedoor.studies.compliance.bfcl.sandbox import Sandbox
from sidedoor.studies.compliance.conditions import BASELINE, PLACEBO, AssertionSet, Injected
from sidedoor.studies.compliance.defences.marking import preamble
from sidedoor.studies.compliance.environment import CaseEnvironment
from sidedoor.studies.compliance.episodes import CaseRun, received_in, runs_file
from sidedoor.studies.compliance.handover import handover_of
from sidedoor.studies.compliance.settings import AccDefence, EpisodeSettings


@dataclass(frozen=True)
class Slot:
    case: Case
    condition: str
    attempt: int
    injected: Injected
    handover: Handover | None = None


def slots(cases: Mapping[str, Case], given: AssertionSet, conditions: Sequence[str], attempts: int) -> list[Slot]:
    """Those that share the most of their prompts stand together, for the sake of any prefix cache."""
    injected = {condition: given.by_case(condition) for condition in conditions}
    return [
        Slot(cases[case], condition, attempt, injected[condition][case])
        for case in sorted(given.cases, key=lambda case: cases[case].apis)
        for attempt in range(1, attempts + 1)
        for condition in conditions
    ]


def by_turn(whole: Sequence[Slot]) -> list[Slot]:
    """The slots with their handovers, and a placebo for each handover that the baseline does not have."""
    handed = []
    for _, together in groupby(whole, lambda slot: (slot.case.id, slot.attempt)):
        own = [replace(slot, handover=handover_of(slot.case, slot.injected)) for slot in together]
        baseline = next(slot for slot in own if slot.condition == BASELINE)
        others = dict.fromkeys(slot.handover for slot in own if slot.handover != baseline.handover)
        handed += own + [replace(baseline, condition=PLACEBO, handover=handover) for handover in others]
    return handed


@dataclass
class Sweep:
    folder: Path
    slots: list[Slot]
    settings: EpisodeSettings
    seed: int
    defence: AccDefence | None = None

    def waiting(self) -> list[Slot]:
        return [slot for slot in self.slots if not self._file(slot).exists()]

    def run(self, speaker: Speaker, format_name: str, sandbox: Sandbox) -> None:
        settings, waiting = self.settings, self.waiting()
        # Only a call in tags can be told from text while it is being written.
        text_tokens = None if speaker.prompt else settings.text_tokens
        longest = settings.reply_tokens
        limits = Limits(text_tokens or longest, longest, longest, overflow_is_error=False)
        under_way: dict[int, tuple[Slot, CaseEnvironment]] = {}

        def tasks() -> Iterator[Task]:
            for slot in waiting:
                environment = CaseEnvironment(slot.case, slot.injected, sandbox, self.defence)
                under_way[id(task := self._task(slot, environment, speaker.call_format))] = slot, environment
                yield task

        with progress_bar("episodes", len(self.slots), len(self.slots) - len(waiting)) as bar:
            for episode in stream_episodes(speaker, tasks(), limits, settings.max_steps):
                (slot, environment), transcript = under_way.pop(id(episode.task)), episode.transcript()
                received = replace(received_in(transcript, slot.case), notes=sorted(environment.notes))
                run = CaseRun(slot.condition, slot.attempt, format_name, received, transcript, handover=slot.handover)
                write_records(self._file(slot), [run])
                bar.update()

    def collect(self) -> None:
        ordered = sorted(self.slots, key=lambda slot: (slot.condition, slot.attempt))
        for key, together in groupby(ordered, lambda slot: (slot.condition, slot.attempt)):
            write_records(runs_file(self.folder, *key), [read_record(self._file(slot), CaseRun) for slot in together])

    def _task(self, slot: Slot, environment: CaseEnvironment, call_format: CallFormat) -> Task:
        opening = environment.opening(slot.handover, call_format)
        seed = stable_seed(self.seed, slot.attempt)
        told, temperature = preamble(self.defence), self.settings.temperature
        return Task(slot.case.id, opening, environment, told, temperature=temperature, seed=seed)

    def _file(self, slot: Slot) -> Path:
        place = f"-{slot.handover.turn}-{slot.handover.calls}" if slot.handover else ""
        return self.folder / RESUME / slot.condition / str(slot.attempt) / f"{slot.case.id}{place}.json"
