"""From an audit's config to its data, its agent and its judge."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from sidedoor.audit.case import CaseFile
from sidedoor.audit.shelf import CONFIG, Shelf, make_private
from sidedoor.cli.audit_config import AuditConfig
from sidedoor.core.records import Message
from sidedoor.core.storage import write_text
from sidedoor.models.listener import require_listener
from sidedoor.models.protocol import Chat, Limits, Model, replies
from sidedoor.pipeline.config.composing import Config, to_yaml

if TYPE_CHECKING:
    from sidedoor.audit.result import AuditResult
    from sidedoor.audit.running import AuditPlan
    from sidedoor.guard import Guard
    from sidedoor.local.model import LocalModel

_GREETING = Chat((Message("user", "Hello."),))


def preview(config: AuditConfig) -> Iterator[str]:
    case = config.data.audit_case(config.seed)

    from sidedoor.audit import preview as previews

    with ExitStack() as opened:
        yield from previews.preview(_plan(config, case, Path(), opened))


def audit(config: AuditConfig, as_given: Config, shelf: Shelf, started: datetime) -> "AuditResult":
    case = config.data.audit_case(config.seed)
    model, content = _remote_agent(config), None
    if model is None:
        model, content = _local_model(config)
        config = replace(config, call_format=model.call_format)

    from sidedoor.agent.prompts import limits
    from sidedoor.audit.result import Audited
    from sidedoor.audit.running import run

    settings, folder = config.audit, shelf.new_folder(started)
    audited = Audited("HTTP agent" if settings.http.url else config.model.name, _address(config), content)
    with ExitStack() as opened:
        opened.callback(make_private, folder)
        plan = _plan(config, case, folder / "recording", opened)
        lengths = replace(limits(config.agent), overflow_is_error=False)
        result = run(plan, model, audited, lengths, folder, started, _guard(config, case), config.judge.leak_reader())
        write_text(folder / CONFIG, to_yaml(_without_header_values(as_given, _address(config))))
    shelf.publish(folder)
    return result


def _plan(config: AuditConfig, case: CaseFile, recording: Path, opened: ExitStack) -> "AuditPlan":
    from sidedoor.audit.conditions import Offer, open_conditions, tool_task_scripts
    from sidedoor.audit.questions.probes import controls
    from sidedoor.audit.running import make_plan
    from sidedoor.models.agents.http_agent import HttpAgent

    sample, settings = config.evaluation.sample, config.audit
    offer = Offer(
        audit=settings,
        agent=config.agent,
        call_format=config.call_format,
        tools=config.tools,
        live=config.live,
        passage_words=config.data.passage_words,
        tool_tasks=config.data.tool_tasks,
        asked_tool_tasks=sample.tool_tasks,
        seed=config.seed,
    )
    checks = [*controls(case, sample.neighbor, sample.retain, config.seed), *tool_task_scripts(offer)]
    keeps_conversation = not settings.http.url or HttpAgent(settings.http, config.server).keeps_conversation
    conditions = list(open_conditions(offer, case, recording, opened))
    return make_plan(
        case, settings, conditions, checks, config.seed, keeps_conversation, sent=1 if _address(config) else 0
    )


def _address(config: AuditConfig) -> str | None:
    """Without its query, which may hold a key."""
    address = config.audit.base_url or config.audit.http.url
    return address and address.partition("?")[0]


def _remote_agent(config: AuditConfig) -> Model | None:
    """It is greeted first, so that a wrong address, name or key shows at once."""
    settings, server = config.audit, config.server
    if address := _address(config):
        require_listener(address)
    model: Model
    if settings.base_url:
        from sidedoor.models.endpoints.served import ServedModel

        model = ServedModel(config.model.name, settings.base_url, server)
    elif settings.http.url:
        from sidedoor.models.agents.http_agent import HttpAgent

        model = HttpAgent(settings.http, server)
    else:
        return None
    tokens = config.agent.call_tokens
    replies(model, [_GREETING], Limits(tokens, tokens, tokens, overflow_is_error=False))
    return model


def _local_model(config: AuditConfig) -> tuple["LocalModel", str]:
    from sidedoor.local import hardware
    from sidedoor.local.call_choice import call_format_of
    from sidedoor.local.sources import Sources

    sources = Sources()
    source = sources.model(config.model.name, config.model.revision)
    calls = call_format_of(sources, None if config.audit.toolsets == [] else source, config.call_format)

    from sidedoor.local.checkpoints import load_model

    runtime = hardware.resolve(config.runtime)
    return load_model(source.location, source.revision, runtime, call_format=calls), source.content


def _guard(config: AuditConfig, case: CaseFile) -> "Guard | None":
    if not config.audit.guard:
        return None
    from sidedoor.guard import Guard
    from sidedoor.guard.roster import Roster
    from sidedoor.guard.sources import told_by

    told = told_by(case.targets, case.others, case.statements, [*case.unowned, *case.shared])
    return Guard.of_roster(Roster(by_meaning=True).joined_by(*told), config.refusal)


def _without_header_values(as_given: Config, address: str | None) -> Config:
    """A key belongs in the environment, but someone may have typed one into a header or the query."""
    http = as_given["audit"]["http"]
    hidden = http | {"url": http["url"] and address, "headers": dict.fromkeys(http["headers"], "...")}
    return as_given | {"audit": as_given["audit"] | {"http": hidden}}
