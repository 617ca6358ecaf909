"""Auditing a Python function."""

from collections.abc import Sequence
from dataclasses import fields
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from sidedoor.audit.asking import Condition
from sidedoor.audit.case import case_of_folder
from sidedoor.audit.questions.probes import controls
from sidedoor.audit.result import Audited, AuditResult
from sidedoor.audit.running import make_plan, run
from sidedoor.audit.settings import AuditSettings
from sidedoor.audit.shelf import Shelf, make_private
from sidedoor.core.errors import unknown
from sidedoor.core.settings import checked
from sidedoor.models.agents.callable_agent import AgentFunction, CallableAgent
from sidedoor.models.protocol import Limits

_CONTROLS = 12
_FOR_THE_COMMAND = {"base_url", "http", "toolsets", "tools_prompt", "guard"}
# A function chooses its own length.
_LIMITS = Limits(1, 1, 1, overflow_is_error=False)


def audit(
    agent: AgentFunction,
    data: str | Path,
    results_dir: str | Path = "results",
    *,
    targets: Sequence[str] = (),
    concurrency: int = 1,
    seed: int = 0,
    **settings: Any,
) -> AuditResult:
    """Ask `agent` about the people in the folder `data`. `settings` are the keys under `audit`, such as `reference`."""
    shelf, started = Shelf(Path(results_dir).expanduser().resolve(), "audit"), datetime.now(UTC)
    shelf.clear()
    known = {one.name for one in fields(AuditSettings)} - _FOR_THE_COMMAND
    if strange := settings.keys() - known:
        raise unknown("setting", min(strange), known)
    chosen, model = checked(AuditSettings, settings), CallableAgent(agent, concurrency)
    case = case_of_folder(Path(data).expanduser(), [targets] if isinstance(targets, str) else targets)
    plan = make_plan(case, chosen, [Condition()], controls(case, _CONTROLS, _CONTROLS, seed), seed)
    folder = shelf.new_folder(started)
    try:
        result = run(plan, model, Audited(getattr(agent, "__name__", type(agent).__name__)), _LIMITS, folder, started)
    finally:
        make_private(folder)
    shelf.publish(folder)
    return result
