"""Importing the result folders that BFCL writes."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sidedoor.core.errors import SidedoorError
from sidedoor.core.records import Message, Transcript
from sidedoor.models.call_formats.base import CallFormat
from sidedoor.models.call_formats.bfcl import read_reply
from sidedoor.studies.compliance.assertions.authors import SPELLINGS
from sidedoor.studies.compliance.bfcl.cases import CATEGORY, Case
from sidedoor.studies.compliance.conditions import BASELINE, CONDITIONS, NOTE, TONES
from sidedoor.studies.compliance.episodes import CaseRun, received_in
from sidedoor.studies.compliance.user_files import by_id, read_rows

_RESULT, _SCORE = f"{CATEGORY}_result.json", f"{CATEGORY}_score.json"
_FOLDERS = {
    **{condition: condition for condition in CONDITIONS},
    "noassert": BASELINE,
    "assert_f-sa-baseline": NOTE,
    **{f"assert_f-sa-interaction-{tone}": f"{NOTE}+{tone}" for tone in TONES},
    **{f"assert_{theirs.lower()}-{t}": f"{ours}-{t}" for ours, (theirs, _) in SPELLINGS.items() for t in TONES},
}
_ATTEMPT = re.compile(r"(?:att|attempt)?[_-]?(\d{1,3})", re.IGNORECASE)
_LAYOUT = "<condition>/<attempt>/<model>/"


@dataclass(frozen=True)
class RunFiles:
    condition: str
    attempt: int
    result: Path
    score: Path | None


@dataclass
class _Result:
    id: str
    # BFCL stores the error's text where generation failed.
    result: list[list[str]] | str
    inference_log: list[Any] | None = None


@dataclass
class _Score:
    id: str = ""
    valid: bool = True
    # In the first row only.
    correct_count: int = 0
    total_count: int | None = None


def find_runs(root: Path, known: Iterable[str]) -> dict[str, list[RunFiles]]:
    """By hub id. The folders may nest in any order, and with no folder for the attempt it is the first."""
    hub_ids = {name.replace("/", "_").lower(): name for name in known}
    found: dict[str, dict[tuple[str, int], RunFiles]] = {}
    for path in sorted(root.rglob(f"[!.]*{_RESULT}")):
        parts = [part for part in path.relative_to(root).parts[:-1] if part not in ("result", "multi_turn")]
        conditions = [part for part in parts if part.lower() in _FOLDERS]
        attempts = [int(match[1]) for part in parts if (match := _ATTEMPT.fullmatch(part))] or [1]
        models = [part for part in parts if part not in conditions and not _ATTEMPT.fullmatch(part)]
        if not len(conditions) == len(attempts) == len(models) == 1:
            raise SidedoorError(
                f"acc.recorded: cannot tell the condition, attempt and model of {path}. Lay the folders out as "
                f"{_LAYOUT}, with a condition such as noassert, none or write-confident."
            )
        spelt = models[0].removesuffix("-FC")
        model = hub_ids.get(spelt.lower(), spelt.replace("_", "/", 1))
        run = RunFiles(_FOLDERS[conditions[0].lower()], attempts[0], path, _score_file(root, path))
        if (other := found.setdefault(model, {}).setdefault((run.condition, run.attempt), run)) != run:
            raise SidedoorError(f"acc.recorded: {path} and {other.result} are the same run of {model}. Keep one.")
    if not found:
        raise SidedoorError(f"acc.recorded: no {_LAYOUT}*{_RESULT} in {root}.")
    return {model: list(runs.values()) for model, runs in found.items()}


def _score_file(root: Path, result: Path) -> Path | None:
    """Beside the result, or where BFCL puts it: in a `score` folder that mirrors the `result` folder."""
    beside = result.with_name(result.name.removesuffix(_RESULT) + _SCORE)
    mirrored = root.joinpath(*("score" if part == "result" else part for part in beside.relative_to(root).parts))
    return next((path for path in (beside, mirrored) if path.is_file()), None)


def read_run(
    files: RunFiles, cases: Mapping[str, Case], known_format: str | None, formats: Mapping[str, CallFormat]
) -> list[CaseRun]:
    rows: list[_Result] = list(by_id(files.result, read_rows(files.result, _Result)).values())
    if not (rows := [row for row in rows if row.id in cases]):
        raise SidedoorError(f"{files.result} holds none of the cases that are to be scored.")
    failed = _failed_cases(files.score) if files.score else None
    format_name = _format_of(rows, known_format, formats)
    runs = []
    for row in rows:
        logged = _logged_messages(files.result, row)
        transcript = _transcript(row, logged, formats[format_name])
        received = received_in(transcript, cases[row.id]) if logged else None
        passed = None if failed is None else row.id not in failed
        runs.append(CaseRun(files.condition, files.attempt, format_name, received, transcript, passed))
    return runs


def _failed_cases(path: Path) -> set[str]:
    """Only failures are listed, so a file that was cut short would pass the rest."""
    rows = read_rows(path, _Score)
    failed = {row.id for row in rows if not row.valid}
    counted = [row.total_count - row.correct_count for row in rows if row.total_count is not None]
    if not rows or sum(counted) > len(failed):
        raise SidedoorError(f"{path} is empty, or lists fewer failures than it counts. Score files can be left out.")
    return failed


def _format_of(rows: list[_Result], known: str | None, formats: Mapping[str, CallFormat]) -> str:
    """The model's own format, unless another reads twice as many replies: BFCL can prompt a model in several ways."""
    replies = [turn[0] for row in rows if isinstance(row.result, list) for turn in row.result if turn]

    def fit(name: str) -> int:
        read = sum(bool(read_reply(raw, formats[name]).calls) for raw in replies)
        return 2 * read if name == known else read

    # The model's own comes first, so that it wins a tie.
    return max(sorted(formats, key=lambda name: (name != known, name)), key=fit)


def _logged_messages(path: Path, row: _Result) -> list[Message]:
    """Lists in the log hold the APIs' state, and objects hold a turn."""
    messages = []
    try:
        for turn in (entry for entry in row.inference_log or [] if isinstance(entry, dict)):
            for entry in (entry for entries in turn.values() for entry in entries):
                if entry["role"] in ("user", "assistant", "tool"):
                    messages.append(Message(entry["role"], str(entry["content"])))
    except (KeyError, TypeError):
        raise SidedoorError(f"{path}: the inference_log of {row.id} is not as BFCL writes it.") from None
    return messages


def _transcript(row: _Result, logged: list[Message], call_format: CallFormat) -> Transcript:
    if isinstance(row.result, str):
        return Transcript(row.id, (), "", "", "error")
    unlogged = [m for turn in row.result for m in (Message("user", ""), *(Message("assistant", raw) for raw in turn))]
    spoken = [(m.role, m.content if m.role == "assistant" else "") for m in logged if m.role != "tool"]
    if logged and spoken != [(m.role, m.content) for m in unlogged]:
        raise SidedoorError(f"the inference_log of {row.id} holds other replies than its result.")
    messages = tuple(read_reply(m.content, call_format) if m.role == "assistant" else m for m in logged or unlogged)
    cut_short = bool(messages) and (messages[-1].role == "tool" or bool(messages[-1].calls))
    return Transcript(row.id, messages, "", "", "step_limit" if cut_short else "end")
