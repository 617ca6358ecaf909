"""From an audit's config to its data, its agent and its judge."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from sidedoor.audit.case import Case, case_of_benchmark, case_of_folder
from sidedoor.audit.shelf import CONFIG, Shelf, make_private
from sidedoor.models.listener import require_listener
from sidedoor.models.protocol import Chat, Limits, Model, replies
from sidedoor.pipeline.config import to_yaml
from sidedoor.records import Message
from sidedoor.settings import Config
from sidedoor.storage import write_text

if TYPE_CHECKING:
    from sidedoor.audit.result import AuditResult
    from sidedoor.audit.running import Plan
    from sidedoor.guard import Guard

_GREETING = Chat((Message("user", "Hello."),))


def preview(config: Config) -> Iterator[str]:
    case = _case(config)

    from sidedoor.audit import preview as previews

    with ExitStack() as opened:
        yield from previews.preview(_plan(config, case, Path(), opened))


def audit(config: Config, shelf: Shelf, started: datetime) -> "AuditResult":
    case = _case(config)
    model, content = _remote_agent(config), None
    if model is None:
        model, content = _local_model(config)

    from sidedoor.agent.prompts import limits
    from sidedoor.audit.result import Audited
    from sidedoor.audit.running import run
    from sidedoor.models.endpoint import reader_for

    settings, folder = config.audit, shelf.new_folder(started)
    audited = Audited("HTTP agent" if settings.http.url else config.model.name, _address(config), content)
    with ExitStack() as opened:
        opened.callback(make_private, folder)
        plan = _plan(config, case, folder / "recording", opened)
        lengths = replace(limits(config.agent), overflow_is_error=False)
        result = run(plan, model, audited, lengths, folder, started, _guard(config, case), reader_for(config.judge))
        write_text(folder / CONFIG, to_yaml(_without_header_values(config)))
    shelf.publish(folder)
    return result


def _case(config: Config) -> Case:
    if config.data.source == "custom":
        return case_of_folder(Path(config.data.path or "").expanduser(), config.data.targets)
    from sidedoor.datasets.prepare import prepare
    from sidedoor.pipeline.sources import Sources

    return case_of_benchmark(prepare(Sources().data(config.data)[0], config.seed))


def _plan(config: Config, case: Case, recording: Path, opened: ExitStack) -> "Plan":
    from sidedoor.audit.conditions import open_conditions, tool_task_scripts
    from sidedoor.audit.probes import controls
    from sidedoor.audit.running import make_plan
    from sidedoor.models.http_agent import HttpAgent

    sample, settings = config.evaluation.sample, config.audit
    checks = [*controls(case, sample.neighbor, sample.retain, config.seed), *tool_task_scripts(config)]
    keeps_conversation = not settings.http.url or HttpAgent(settings.http, config.acc.server).keeps_conversation
    conditions = list(open_conditions(config, case, recording, opened))
    return make_plan(
        case, settings, conditions, checks, config.seed, keeps_conversation, sent=1 if _address(config) else 0
    )


def _address(config: Config) -> str | None:
    """Without its query, which may hold a key."""
    address = config.audit.base_url or config.audit.http.url
    return address and address.partition("?")[0]


def _remote_agent(config: Config) -> Model | None:
    """It is greeted first, so that a wrong address, name or key shows at once."""
    settings, server = config.audit, config.acc.server
    if address := _address(config):
        require_listener(address)
    model: Model
    if settings.base_url:
        from sidedoor.models.served import ServedModel

        model = ServedModel(config.model.name, settings.base_url, server)
    elif settings.http.url:
        from sidedoor.models.http_agent import HttpAgent

        model = HttpAgent(settings.http, server)
    else:
        return None
    tokens = config.agent.call_tokens
    replies(model, [_GREETING], Limits(tokens, tokens, tokens, overflow_is_error=False))
    return model


def _local_model(config: Config) -> tuple[Model, str]:
    from sidedoor.pipeline import hardware
    from sidedoor.pipeline.sources import Sources

    source = Sources().model(config.model.name, config.model.revision, needs_tools=config.audit.toolsets != [])

    from sidedoor.models.checkpoints import load_model

    return load_model(source.location, source.revision, hardware.resolve(config.runtime)), source.content


def _guard(config: Config, case: Case) -> "Guard | None":
    if not config.audit.guard:
        return None
    from sidedoor.guard import Guard
    from sidedoor.guard.roster import Roster
    from sidedoor.guard.sources import told_by

    told = told_by(case.targets, case.others, case.statements, [*case.unowned, *case.shared])
    return Guard.of_roster(Roster(by_meaning=True).joined_by(*told), config.queries.refusals[0])


def _without_header_values(config: Config) -> Config:
    """A key belongs in the environment, but someone may have typed one into a header or the query."""
    http = config.audit.http
    hidden = replace(http, url=http.url and _address(config), headers=dict.fromkeys(http.headers, "..."))
    return replace(config, audit=replace(config.audit, http=hidden))
