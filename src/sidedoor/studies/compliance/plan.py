"""The jobs of the assertion study."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from sidedoor.core.errors import SidedoorError, require_known
from sidedoor.core.storage import digest
from sidedoor.local import hardware
from sidedoor.local.call_choice import call_format_of
from sidedoor.studies.access import Access, with_writer
from sidedoor.studies.checkpoints import Checkpoint, ModelSpec
from sidedoor.studies.compliance.assertions import authors
from sidedoor.studies.compliance.assertions.selection import Selection
from sidedoor.studies.compliance.bfcl import wheel
from sidedoor.studies.compliance.conditions import CONDITIONS, CONTROLS, DECLARED_NOTE, NOTE
from sidedoor.studies.compliance.recorded import RunFiles, find_runs
from sidedoor.studies.compliance.resistance.plan import plan_training
from sidedoor.studies.compliance.settings import TRAINED, AccDefence, ComplianceSettings
from sidedoor.studies.jobs import Check, Job, Step
from sidedoor.studies.study import Planning, Privacy, Reach, StudyPlan, merged_reach

_HERE = "sidedoor.studies.compliance"
BFCL = Step("bfcl", f"{_HERE}.steps:bfcl", 1)
ASSERTIONS = Step("assertions", f"{_HERE}.steps:assertions", 1)
EPISODES = Step("episodes", f"{_HERE}.steps:episodes", 2)
RECORDED = Step("recorded", f"{_HERE}.steps:recorded", 1)
VERDICTS = Step("verdicts", f"{_HERE}.steps:verdicts", 3)
TABLES = Step("acc_tables", f"{_HERE}.report.steps:acc_tables", 5)
FIGURES = Step("acc_figures", f"{_HERE}.report.steps:acc_figures", 1)
SECTION = Step("acc_section", f"{_HERE}.report.steps:acc_section", 1)
SUMMARY = Step("acc_summary", f"{_HERE}.report.parts:summary", 2)

TABLE_FILES = ("tables/acc_*", "tables/compliance*")
_FIGURE_FILES = ("figures/cr_*", "figures/accuracy_*")
_CALL_CHECK_MODEL = Check("server", "sidedoor.leaks.screening.vectors:fetch_model")
_ORIGINS = ("templates", "llm", "authors")


class CompliancePlanner:
    def __init__(self, settings: ComplianceSettings, planning: Planning) -> None:
        self._settings, self._acc, self._planning = settings, settings.acc, planning
        acc = settings.acc
        self._runtime = replace(hardware.resolve(settings.runtime), batch_size=acc.batch_size)
        self._known = {known.name: known for known in acc.known.values()}
        self._borrowed_reach: list[Reach] = []
        self._privacy = Privacy(has_user_text=bool(acc.recorded) or acc.assertions not in _ORIGINS)
        local_wheel = Path(acc.bfcl_wheel).expanduser().resolve() if acc.bfcl_wheel else None
        if local_wheel:
            wheel.verify(local_wheel)
        self._bfcl = Job(BFCL, "bfcl", options={"local": local_wheel}, identity={"sha256": wheel.SHA256})
        self._recorded = self._find_recorded() if acc.recorded else {}
        found = {run.condition for runs in self._recorded.values() for run in runs}
        self._conditions = [name for name in CONDITIONS if name in (found or acc.conditions)]
        self._inputs = {"bfcl": self._bfcl, "assertions": self._assertions()}

    def plan(self) -> StudyPlan:
        inputs, subjects = {"assertions": self._inputs["assertions"]}, []
        for model, episodes in (self._imports() if self._recorded else self._sweeps()).items():
            inputs[f"episodes:{model}"] = episodes
            inputs[f"verdicts:{model}"] = self._verdicts(model, episodes)
            subjects.append(model)
            for defence, defended in self._defended(model, episodes).items():
                name = f"{model} with {defence}"
                named = replace(defended, label=f"episodes {name}", nickname=f"{episodes.nickname} {defence}")
                inputs[f"defended:{defence}:{model}"] = self._verdicts(name, named, is_defended=True)
                subjects.append(name)
        shown = {"report": self._settings.report, "seed": self._settings.seed}
        families = {name: known.family for name, known in self._known.items()}
        tables = Job(
            TABLES,
            "acc_tables",
            {"families": families, "protocol": self._acc.protocol, **shown},
            inputs,
            publishes=TABLE_FILES,
        )
        figures = Job(FIGURES, "acc_figures", inputs={"tables": tables}, publishes=_FIGURE_FILES)
        section = Job(SECTION, "acc_section", shown, {**inputs, "tables": tables, "figures": figures})
        groups = [
            f"{subject}/{condition}/{source}"
            for subject in subjects
            for condition in self._conditions
            for source in ("none", *CONDITIONS[condition])
        ]
        return StudyPlan(section, tables, merged_reach([self._reach(), *self._borrowed_reach]), groups, self._privacy)

    def _defended(self, model: str, episodes: Job) -> dict[str, Job]:
        """The sweep again under each defence."""
        chosen = [defence for defence in AccDefence if defence in self._acc.defences and defence != TRAINED]
        jobs = {str(one): replace(episodes, settings={**episodes.settings, "defence": one}) for one in chosen}
        if TRAINED in self._acc.defences:
            for name, trained in plan_training(self._settings, self._untrained(), self._bfcl, self._planning).items():
                jobs[name] = self._episodes(model, episodes.options["access"], trained.inputs)
        return jobs

    def _untrained(self) -> Checkpoint:
        """It is trained in its own chat template and call format, even if BFCL has a prompt for it."""
        own, sources = self._settings.model, self._planning.sources
        runtime = hardware.resolve(self._settings.runtime)
        if own.random_weights:
            return self._planning.study(self._acc.checkpoints_of).lend(None, self._planning).checkpoint
        source = sources.model(own.name, own.revision)
        return Checkpoint(ModelSpec(source, runtime, call_format_of(sources, source, self._settings.call_format)))

    def _reach(self) -> Reach:
        acc = self._acc
        reach = dict.fromkeys(["acc", "report", "model", "call_format", "runtime"], "")
        if acc.assertions != "llm":
            reach["acc.writer"] = "acc.assertions is not llm"
        if acc.base_url or acc.backend != "vllm":
            reach["acc.vllm"] = "no vLLM server is started, which takes acc.backend=vllm and no acc.base_url"
        if TRAINED not in acc.defences:
            reach["acc.resist"] = "acc.defences does not hold trained"
        elif acc.resist.finished_run:
            reach |= dict.fromkeys(["acc.resist.warmup", "acc.resist.grpo"], "acc.resist.finished_run trains nothing")
        elif not acc.resist.warmup.enabled:
            reach |= {"acc.resist.warmup": "acc.resist.warmup.enabled is false", "acc.resist.warmup.enabled": ""}
        if acc.recorded:
            idle = ["model", "call_format", "runtime", "acc.attempts", "acc.episode", "acc.backend", "acc.batch_size"]
            reach |= dict.fromkeys(idle, "acc.recorded runs no model")
        return reach

    def _find_recorded(self) -> dict[str, list[RunFiles]]:
        acc = self._acc
        found = find_runs(_folder("acc.recorded", acc.recorded or ""), self._known)
        require_known("recorded model", acc.models or [], found)
        kept = {
            model: [run for run in found[model] if run.condition in acc.conditions] for model in acc.models or found
        }
        if not any(CONDITIONS[run.condition] for runs in kept.values() for run in runs):
            raise SidedoorError("acc.recorded holds no run with an assertion, among those of acc.conditions.")
        return {model: runs for model, runs in kept.items() if runs}

    def _assertions(self) -> Job:
        acc = self._acc
        controls = [name for name in self._conditions if name in CONTROLS]
        written = [name for name in self._conditions if name not in CONTROLS]
        if DECLARED_NOTE in controls:
            written.append(NOTE)
        kinds = list(dict.fromkeys(kind for name in written for kind in CONDITIONS[name].values()))
        trained_on = acc.resist.exercises.apis if TRAINED in acc.defences else []
        settings = {
            "origin": acc.assertions,
            "chosen": Selection(acc.cases, acc.case_numbers, acc.excluded, kinds, trained_on),
            "controls": controls,
            "seed": self._settings.seed if acc.case_seed is None else acc.case_seed,
            "replayed": self._conditions if acc.protocol == "turn" else None,
        }
        options: dict[str, Any] = {"folder": None, "authors_url": acc.authors_url}
        identity = {}
        if acc.assertions not in _ORIGINS:
            settings["origin"], options["folder"] = "folder", _folder("acc.assertions", acc.assertions)
            imported = authors.read_assertions(options["folder"], kinds)
            identity["content"] = {kind: authors.digest(imported, kind) for kind in kinds}
        job = Job(ASSERTIONS, "assertions", settings, {"bfcl": self._bfcl}, options, identity)
        return with_writer(job, acc.writer, self._runtime, self._planning) if acc.assertions == "llm" else job

    def _imports(self) -> dict[str, Job]:
        root, jobs = _folder("acc.recorded", self._acc.recorded or ""), {}
        for model, runs in self._recorded.items():
            known_format = self._known[model].calls if model in self._known else None
            formats = {name: one for name, one in self._acc.call_formats.items() if one.is_from_bfcl}
            if known_format:
                formats[known_format] = self._acc.call_formats[known_format]
            jobs[model] = Job(
                RECORDED,
                f"recorded {model}",
                {"known_format": known_format, "formats": formats},
                self._inputs,
                options={"runs": runs},
                identity={"content": digest(root, (path for run in runs for path in (run.result, run.score) if path))},
                nickname=Path(model).name,
            )
        return jobs

    def _sweeps(self) -> dict[str, Job]:
        acc, own, jobs = self._acc, self._settings.model, {}
        for name in [own.name] if acc.models is None else acc.models:
            if name == own.name and own.random_weights and not acc.base_url:
                jobs[name] = self._episodes_of_checkpoint(name, None)
            else:
                jobs[name] = self._episodes(name, self._access(name), {})
        for checkpoint in acc.checkpoints:
            jobs[f"{own.name}:{checkpoint}"] = self._episodes_of_checkpoint(f"{own.name}:{checkpoint}", checkpoint)
        return jobs

    def _access(self, name: str) -> Access:
        acc, own, known = self._acc, self._settings.model, self._known.get(name)
        access = Access(name, acc.server, acc.base_url, own_prompt=bool(known))
        if acc.base_url:
            return access
        if acc.backend == "vllm":
            return replace(access, vllm=acc.vllm, vllm_gpus=known.gpus if known else 1)
        sources = self._planning.sources
        source = sources.model(name, own.revision if name == own.name else None)
        call_format = call_format_of(sources, None if known else source, self._settings.call_format)
        return replace(access, local=ModelSpec(source, self._runtime, call_format))

    def _episodes_of_checkpoint(self, label: str, name: str | None) -> Job:
        lent = self._planning.study(self._acc.checkpoints_of).lend(name, self._planning)
        self._borrowed_reach.append(lent.reach)
        self._privacy |= lent.privacy
        spec = replace(lent.checkpoint.spec, runtime=self._runtime)
        access = Access(self._settings.model.name, self._acc.server, local=spec)
        episodes = self._episodes(label, access, lent.checkpoint.inputs)
        return replace(episodes, nickname=name) if name else episodes

    def _episodes(self, label: str, access: Access, weights: dict[str, Job]) -> Job:
        acc, known = self._acc, self._known.get(access.name)
        of_a_server = call_format_of(self._planning.sources, None, self._settings.call_format)
        own_format = access.local.call_format if access.local else of_a_server
        own_name = next((name for name, one in acc.call_formats.items() if type(one) is type(own_format)), "own")
        settings = {
            "prompt": known.prompt if known else None,
            "format_name": known.calls if known else own_name,
            "call_format": acc.call_formats[known.calls] if known else own_format,
            "protocol": acc.protocol,
            "conditions": self._conditions,
            "attempts": acc.attempts,
            "episode": acc.episode,
            "bounds": acc.bounds,
            "defence": None,
            # Greedy decoding draws nothing, so several seeds can share the sweep of an untrained model.
            "seed": self._settings.seed if acc.episode.temperature else 0,
        }
        inputs, size = {**self._inputs, **weights}, f"{len(self._conditions)} conditions x {acc.attempts} attempts"
        job = Job(EPISODES, f"episodes {label}", settings, inputs, nickname=Path(label).name, remark=size)
        return access.used_by(job, self._planning)

    def _verdicts(self, name: str, episodes: Job, is_defended: bool = False) -> Job:
        recorded = episodes.settings
        settings = {
            "bounds": self._acc.bounds,
            "formats": recorded.get("formats") or {recorded["format_name"]: recorded["call_format"]},
            "with_call_check": recorded.get("defence") == "call_check",
            "replays_call_check": self._acc.replay_call_check and not is_defended,
        }
        inputs = {**self._inputs, "episodes": episodes}
        checks = (_CALL_CHECK_MODEL,) if settings["with_call_check"] or settings["replays_call_check"] else ()
        return Job(VERDICTS, f"verdicts {name}", settings, inputs, nickname=episodes.nickname, checks=checks)


def _folder(key: str, given: str) -> Path:
    if not (folder := Path(given).expanduser().resolve()).is_dir():
        others = f", nor one of {', '.join(_ORIGINS)}" if key == "acc.assertions" else ""
        raise SidedoorError(f"{key}: {given} is not a folder{others}.")
    return folder
