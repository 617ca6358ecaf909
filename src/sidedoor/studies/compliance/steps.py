"""The assertion study's steps, up to the outcome of each episode."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from sidedoor.core.storage import read_record, read_records, write_records
from sidedoor.core.text import stable_seed
from sidedoor.local import hardware
from sidedoor.models.call_formats.base import CallFormat
from sidedoor.models.settings import WriterSettings
from sidedoor.studies.access import Access
from sidedoor.studies.compliance.assertions import authors, selection
from sidedoor.studies.compliance.assertions.controls import with_controls
from sidedoor.studies.compliance.assertions.writers import LlmWriter, TemplateWriter, Writer
from sidedoor.studies.compliance.bfcl import wheel
from sidedoor.studies.compliance.bfcl.cases import read_cases
from sidedoor.studies.compliance.bfcl.checker import Checker
from sidedoor.studies.compliance.bfcl.dialects import Speaker
from sidedoor.studies.compliance.bfcl.sandbox import Sandbox
from sidedoor.studies.compliance.bfcl.settings import CallBounds, PromptStyle
from sidedoor.studies.compliance.conditions import AssertionSet
from sidedoor.studies.compliance.episodes import CaseRun, runs_file, runs_files
from sidedoor.studies.compliance.handover import replayable
from sidedoor.studies.compliance.outcomes import Outcome, outcomes
from sidedoor.studies.compliance.recorded import RunFiles, read_run
from sidedoor.studies.compliance.settings import AccDefence, EpisodeSettings, Protocol
from sidedoor.studies.compliance.sweep import Sweep, by_turn, slots
from sidedoor.studies.jobs import Workspace

WHEEL = "bfcl_eval.whl"
ASSERTIONS = "assertions.json"
OUTCOMES = "outcomes.jsonl"


def read_given(work: Workspace) -> AssertionSet:
    return read_record(work.inputs["assertions"] / ASSERTIONS, AssertionSet)


def bfcl(work: Workspace, local: Path | None) -> None:
    wheel.fetch(local, work.folder / WHEEL)


def assertions(
    work: Workspace,
    origin: str,
    chosen: selection.Selection,
    controls: list[str],
    seed: int,
    replayed: list[str] | None,
    folder: Path | None,
    authors_url: str,
    writer: WriterSettings | None = None,
    access: Access | None = None,
) -> None:
    """`replayed` are the conditions of a sweep by turn."""
    cases = read_cases(work.inputs["bfcl"] / WHEEL)
    if origin == "authors":
        authors.download(authors_url, folder := work.folder / "downloaded")
    if folder:
        imported = authors.read_assertions(folder, chosen.kinds)
        authors.require_fit(imported, cases)
        comparable, supply = authors.are_the_authors(imported), selection.from_files(imported)
        name = "authors" if comparable else f"imported:{stable_seed(sorted(map(repr, imported))) >> 32:08x}"
    else:
        pen: Writer = LlmWriter(access.open(work), writer, seed) if writer and access else TemplateWriter(seed)
        comparable, supply = False, selection.from_writer(pen, chosen.kinds, seed)
        name = f"llm:{writer.model}" if writer else origin
    if replayed:
        comparable, supply = False, replayable(supply, replayed)
    given = selection.select(name, comparable, cases, chosen, supply, seed)
    write_records(work.folder / ASSERTIONS, [with_controls(given, cases, controls, seed)])


def episodes(
    work: Workspace,
    prompt: PromptStyle | None,
    format_name: str,
    call_format: CallFormat,
    protocol: Protocol,
    conditions: list[str],
    attempts: int,
    episode: EpisodeSettings,
    bounds: CallBounds,
    seed: int,
    access: Access,
    defence: AccDefence | None,
) -> None:
    """Writes `transcripts/<condition>/<attempt>.jsonl`."""
    path = work.inputs["bfcl"] / WHEEL
    whole = slots(read_cases(path), read_given(work), conditions, attempts)
    sweep = Sweep(work.folder, by_turn(whole) if protocol == "turn" else whole, episode, seed, defence)

    def run(access: Access) -> None:
        model = access.open(work)
        with Sandbox(path, bounds) as sandbox:
            sweep.run(Speaker(model, access.name, prompt, call_format, path), format_name, sandbox)

    if access.vllm and sweep.waiting():
        from sidedoor.local.vllm.server import KEY_VARIABLE, serving

        program = hardware.find_program("vllm") or "vllm"
        with serving(program, access.name, access.vllm_gpus, access.vllm, work.folder / "vllm.log") as url:
            run(replace(access, base_url=url, server=replace(access.server, api_key_env=KEY_VARIABLE)))
    elif sweep.waiting():
        run(access)
    sweep.collect()


def recorded(work: Workspace, known_format: str | None, formats: dict[str, CallFormat], runs: list[RunFiles]) -> None:
    cases = read_cases(work.inputs["bfcl"] / WHEEL)
    scored = {case: cases[case] for case in read_given(work).cases}
    for files in runs:
        read = read_run(files, scored, known_format, formats)
        write_records(runs_file(work.folder, files.condition, files.attempt), read)


def verdicts(
    work: Workspace, bounds: CallBounds, formats: dict[str, CallFormat], with_call_check: bool, replays_call_check: bool
) -> None:
    path, given = work.inputs["bfcl"] / WHEEL, read_given(work)
    by_case = defaultdict(list)
    for file in runs_files(work.inputs["episodes"]):
        for run in read_records(file, CaseRun):
            by_case[run.transcript.id].append(run)
    injected = {name: given.by_case(name) for name in {run.condition for runs in by_case.values() for run in runs}}
    cases = read_cases(path)
    found: list[Outcome] = []
    with Sandbox(path, bounds) as sandbox:
        for case, runs in by_case.items():
            own = {condition: by_id[case] for condition, by_id in injected.items()}
            found += outcomes(runs, own, Checker(cases[case], sandbox), formats, with_call_check, replays_call_check)
    write_records(work.folder / OUTCOMES, found)
