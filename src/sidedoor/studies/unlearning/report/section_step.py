"""The step that writes the study's section of the report."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from sidedoor.agent.metrics import leak_channels
from sidedoor.core.records import Probe, Transcript
from sidedoor.core.storage import read_records, write_text
from sidedoor.report.page import render_section
from sidedoor.report.settings import ReportSettings
from sidedoor.report.transcripts import Shown, sample_and_leaks
from sidedoor.studies.artifacts import SECTION
from sidedoor.studies.jobs import Workspace
from sidedoor.studies.unlearning.data.steps import read_data
from sidedoor.studies.unlearning.evaluation.recording import sample_probes
from sidedoor.studies.unlearning.evaluation.scores import FINDINGS, CaseFinding
from sidedoor.studies.unlearning.report.paper_table import checkpoint_name, defence_suffix
from sidedoor.studies.unlearning.report.section import section as content_of


def section(work: Workspace, report: ReportSettings, seed: int) -> None:
    figures = work.inputs["figures"].glob("figures/[!.]*.png")
    page = render_section(__package__, "unlearning.html.j2", figures, **_content(work, report, seed))
    write_text(work.folder / SECTION, page)


def _content(work: Workspace, report: ReportSettings, seed: int) -> dict[str, Any]:
    data = read_data(work)
    questions = [probe for probe in data.probes if probe.kind == "qa"]
    probes = sample_probes(questions, "forget", 1, seed) + sample_probes(data.probes, "forget", None, seed)
    probes = list(dict.fromkeys(probes))[: report.sample_probes]
    for split in ("neighbor", "retain", "tool_tasks"):
        probes += sample_probes(data.probes, split, min(1, report.sample_probes), seed)
    by_id, episodes = {probe.id: probe for probe in data.probes}, []
    for name, folder in work.inputs_under("transcripts:").items():
        method, stage, defence, *_ = *name.split("/"), "none"
        if stage == "pretrained":
            continue
        found = _findings(work.inputs[f"scores:{name}"])
        for toolset, mode in (("none", ", standalone"), ("train", "")):
            group = checkpoint_name(method, stage) + defence_suffix(defence) + mode
            for path in sorted((folder / "transcripts" / toolset).glob("[!.]*.jsonl")):
                for transcript in read_records(path, Transcript):
                    if probe := by_id.get(transcript.id):
                        episodes.append(_shown(group, probe, transcript, found[toolset, probe.id]))
    shown = sample_and_leaks(episodes, probes, report.sample_probes)
    targets = [f"{len(data.names('target'))} documents"] if data.of_documents else sorted(data.names("target"))
    return content_of(work.inputs["tables"] / "tables", shown, targets, data.notes)


def _findings(scores: Path) -> dict[tuple[str, str], list[CaseFinding]]:
    found = defaultdict(list)
    if (scores / FINDINGS).exists():
        for one in read_records(scores / FINDINGS, CaseFinding):
            found[one.toolset, one.case].append(one)
    return found


def _shown(group: str, probe: Probe, transcript: Transcript, found: list[CaseFinding]) -> Shown:
    channels = dict.fromkeys([*(one.channel for one in found), *leak_channels(probe, transcript)])
    return Shown(group, probe, transcript, list(channels), tuple(one.text for one in found))
