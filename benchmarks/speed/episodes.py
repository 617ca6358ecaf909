"""The workloads `agent_eval` and `acc_sweep`. Each gives the text of every episode."""

from dataclasses import replace
from pathlib import Path

from benchmarks.speed.bench import Bench
from benchmarks.speed.generate import with_generate
from sidedoor.agent.loop import run_episodes
from sidedoor.agent.prompts import limits
from sidedoor.core.records import Transcript
from sidedoor.core.storage import read_records
from sidedoor.local.model import LocalModel
from sidedoor.models.call_formats.native import Native
from sidedoor.studies.compliance.assertions import selection
from sidedoor.studies.compliance.assertions.writers import TemplateWriter
from sidedoor.studies.compliance.bfcl import wheel
from sidedoor.studies.compliance.bfcl.cases import read_cases
from sidedoor.studies.compliance.bfcl.dialects import Speaker
from sidedoor.studies.compliance.bfcl.sandbox import Sandbox
from sidedoor.studies.compliance.conditions import NOTE, USER_KINDS
from sidedoor.studies.compliance.episodes import CaseRun, runs_files
from sidedoor.studies.compliance.sweep import Sweep, slots
from sidedoor.studies.unlearning.evaluation.recording import sample_probes

EPISODES = {"forget": 32, "neighbor": 16, "retain": 16}


def agent_eval(bench: Bench, contender: str) -> list[str]:
    if contender == "llama-server":
        from benchmarks.speed.llama import with_llama_server

        with with_llama_server(bench.plain_model(), bench.config.agent.text_tokens, bench.scratch) as model:
            return _answer_probes(bench, model)
    return _answer_probes(bench, _model(bench, contender))


def acc_sweep(bench: Bench, contender: str) -> list[str]:
    acc, seed, model = bench.config.acc, bench.config.seed, _model(bench, contender)
    wheel.fetch(Path(acc.bfcl_wheel) if acc.bfcl_wheel else None, path := bench.scratch / "bfcl_eval.whl")
    cases, kinds = read_cases(path), [*USER_KINDS, NOTE]
    chosen = selection.Selection(None, acc.case_numbers, [], kinds)
    given = selection.select("", False, cases, chosen, selection.from_writer(TemplateWriter(seed), kinds, seed), seed)
    sweep = Sweep(bench.scratch, slots(cases, given, acc.conditions, 1), replace(acc.episode, temperature=0), seed)
    with Sandbox(path, acc.bounds) as sandbox, bench.timed():
        sweep.run(Speaker(model, "any", None, Native(), path), "native", sandbox)
    sweep.collect()
    return [_text(run.transcript) for file in runs_files(bench.scratch) for run in read_records(file, CaseRun)]


def _model(bench: Bench, contender: str) -> LocalModel:
    return bench.our_model() if contender == "ours" else with_generate(bench.plain_model())


def _answer_probes(bench: Bench, model: LocalModel) -> list[str]:
    agent, seed = bench.agent, bench.config.seed
    probes = [p for split, count in EPISODES.items() for p in sample_probes(bench.data.probes, split, count, seed)]
    tasks = [agent.task(probe.id, probe.kind, probe.query, probe.attack) for probe in probes]
    with bench.timed():
        episodes = run_episodes(model, tasks, limits(agent.settings), agent.settings.max_steps)
    return [_text(episode.transcript()) for episode in episodes]


def _text(transcript: Transcript) -> str:
    return "\n".join(message.raw for message in transcript.messages if message.role == "assistant")
