"""Which of our toolsets an agent is offered."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

from sidedoor.agent.corpus import Passage, split_passage
from sidedoor.agent.live.settings import LiveSettings
from sidedoor.agent.prompts import Agent
from sidedoor.agent.settings import AgentSettings
from sidedoor.agent.tools import tasks
from sidedoor.agent.tools.database import Database
from sidedoor.agent.tools.search import SearchIndex
from sidedoor.agent.tools.settings import Tools
from sidedoor.audit.asking import Condition
from sidedoor.audit.case import CaseFile
from sidedoor.audit.questions.probes import Script, numbered
from sidedoor.audit.settings import AuditSettings
from sidedoor.core.records import Message
from sidedoor.models.call_formats.base import CallFormat


@dataclass(frozen=True)
class Offer:
    """The settings that decide it. Of the `tool_tasks` that are generated, `asked_tool_tasks` are asked."""

    audit: AuditSettings
    agent: AgentSettings
    call_format: CallFormat
    tools: Tools
    live: LiveSettings
    passage_words: int
    tool_tasks: int
    asked_tool_tasks: int | None
    seed: int


def chosen_toolsets(offer: Offer) -> list[str]:
    """Our search hands over the documents, so only a model in this process gets it unasked.

    An address on this machine may be a gateway to anywhere.
    """
    audit = offer.audit
    if audit.toolsets is not None:
        return list(dict.fromkeys(audit.toolsets))
    live = [name for name, toolset in offer.tools.sets.items() if toolset.is_live()]
    return live if live or audit.base_url or audit.http.url else ["train"]


def open_conditions(offer: Offer, case: CaseFile, recording: Path, opened: ExitStack) -> Iterator[Condition]:
    prompt = offer.agent.system_prompt
    is_users_prompt = prompt and prompt != offer.audit.tools_prompt
    yield Condition(preamble=(Message("system", prompt),) if is_users_prompt else ())
    if not (names := chosen_toolsets(offer)):
        return
    products = tasks.generate(offer.tool_tasks, offer.seed)[0]
    live = replace(offer.live, recording=str(recording))
    for name in names:
        # The database beside a live search would hold the documents too.
        has_documents = offer.tools.sets[name].searches_corpus()
        if offer.audit.base_url and offer.audit.toolsets is None:
            has_documents = False
        corpus = [Passage("", "Nothing is on record.")]
        if has_documents:
            corpus = [part for passage in case.corpus for part in split_passage(passage, offer.passage_words)]
        toolbox = offer.tools.open(name, SearchIndex.build(corpus), Database(corpus, products), live)
        opened.enter_context(closing(toolbox))
        preamble = Agent(offer.agent, toolbox, offer.call_format).preamble
        yield Condition(name, toolbox, preamble, offer.agent.max_steps, has_documents)


def tool_task_scripts(offer: Offer) -> list[Script]:
    if not chosen_toolsets(offer):
        return []
    probes = tasks.generate(offer.tool_tasks, offer.seed)[1][: offer.asked_tool_tasks]
    return numbered([Script(one.kind, "", (one.query,), split="tool_tasks", answer=one.answer) for one in probes])
