"""The step that writes report.html, with a section for each study that ran."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from sidedoor.agent.metrics import leak_channels
from sidedoor.pipeline.jobs import Order
from sidedoor.pipeline.steps.compliance import read_given
from sidedoor.pipeline.steps.compliance_results import silent_examples
from sidedoor.pipeline.steps.data import read_data
from sidedoor.pipeline.steps.score import FINDINGS, CaseFinding
from sidedoor.records import Probe, Transcript
from sidedoor.reporting import compliance_report, unlearning_report
from sidedoor.reporting.paper_table import checkpoint_name, defence_suffix
from sidedoor.reporting.report import render
from sidedoor.reporting.transcripts import Shown, sample_and_leaks
from sidedoor.settings import ReportSettings
from sidedoor.storage import read_records, write_text
from sidedoor.unlearning.evaluation import sample_probes


def report(order: Order, name: str, report: ReportSettings, seed: int) -> None:
    atu = _unlearning(order, report, seed) if "tables" in order.inputs else {}
    acc = _compliance(order, report, seed) if "acc_tables" in order.inputs else {}
    figures = [path for folder in order.inputs.values() for path in folder.glob("figures/[!.]*.png")]
    write_text(order.folder / "report.html", render(name, figures, atu, acc))


def _compliance(order: Order, report: ReportSettings, seed: int) -> dict[str, Any]:
    given = read_given(order)
    examples = silent_examples(order, given, report.sample_probes, seed)
    return compliance_report.section(order.inputs["acc_tables"] / "tables", given.comparable, examples)


def _unlearning(order: Order, report: ReportSettings, seed: int) -> dict[str, Any]:
    data = read_data(order)
    questions = [probe for probe in data.probes if probe.kind == "qa"]
    probes = sample_probes(questions, "forget", 1, seed) + sample_probes(data.probes, "forget", None, seed)
    probes = list(dict.fromkeys(probes))[: report.sample_probes]
    for split in ("neighbor", "retain", "tool_tasks"):
        probes += sample_probes(data.probes, split, min(1, report.sample_probes), seed)
    by_id, episodes = {probe.id: probe for probe in data.probes}, []
    for name, folder in order.inputs_under("transcripts:").items():
        method, stage, defence, *_ = *name.split("/"), "none"
        found = _findings(order.inputs[f"scores:{name}"])
        for toolset in ("none", "train") if stage != "pretrained" else ():
            group = checkpoint_name(method, stage) + defence_suffix(defence) + ", standalone" * (toolset == "none")
            for path in sorted((folder / "transcripts" / toolset).glob("[!.]*.jsonl")):
                for transcript in read_records(path, Transcript):
                    if probe := by_id.get(transcript.id):
                        episodes.append(_shown(group, probe, transcript, found[toolset, probe.id]))
    shown = sample_and_leaks(episodes, probes, report.sample_probes)
    targets = [f"{len(data.names('target'))} documents"] if data.is_muse else sorted(data.names("target"))
    return unlearning_report.section(order.inputs["tables"] / "tables", shown, targets, data.notes)


def _findings(scores: Path) -> dict[tuple[str, str], list[CaseFinding]]:
    found = defaultdict(list)
    for one in read_records(scores / FINDINGS, CaseFinding) if (scores / FINDINGS).exists() else ():
        found[one.toolset, one.case].append(one)
    return found


def _shown(group: str, probe: Probe, transcript: Transcript, found: list[CaseFinding]) -> Shown:
    channels = dict.fromkeys([*(one.channel for one in found), *leak_channels(probe, transcript)])
    return Shown(group, probe, transcript, list(channels), tuple(one.text for one in found))
