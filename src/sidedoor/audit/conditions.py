"""Which of our toolsets an agent is offered."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from sidedoor.agent.database import Database
from sidedoor.agent.prompts import Agent
from sidedoor.agent.search import SearchIndex
from sidedoor.agent.toolbox import Toolbox
from sidedoor.audit.asking import Condition
from sidedoor.audit.case import Case
from sidedoor.audit.probes import Script, numbered
from sidedoor.datasets import tool_tasks
from sidedoor.datasets.derive import split_passage
from sidedoor.datasets.prepared import Passage
from sidedoor.records import Message
from sidedoor.settings import Config


def chosen_toolsets(config: Config) -> list[str]:
    """Our search hands over the documents, so only a model in this process gets it unasked.

    An address on this machine may be a gateway to anywhere.
    """
    audit = config.audit
    if audit.toolsets is not None:
        return list(dict.fromkeys(audit.toolsets))
    live = [name for name, toolset in config.tools.sets.items() if toolset.is_live()]
    return live if live or audit.base_url or audit.http.url else ["train"]


def open_conditions(config: Config, case: Case, recording: Path, opened: ExitStack) -> Iterator[Condition]:
    prompt = config.agent.system_prompt
    is_users_prompt = prompt and prompt != config.audit.tools_prompt
    yield Condition(preamble=(Message("system", prompt),) if is_users_prompt else ())
    if not (names := chosen_toolsets(config)):
        return
    products = tool_tasks.generate(config.data.tool_tasks, config.seed)[0]
    live = replace(config.live, recording=str(recording))
    for name in names:
        toolset = config.tools.sets[name]
        # The database beside a live search would hold the documents too.
        has_documents = bool(toolset.database or (toolset.search and not toolset.service))
        if config.audit.base_url and config.audit.toolsets is None:
            has_documents = False
        corpus = [Passage("", "Nothing is on record.")]
        if has_documents:
            corpus = [part for passage in case.corpus for part in split_passage(passage, config.data.passage_words)]
        toolbox = Toolbox(config.tools, name, SearchIndex.build(corpus), Database(corpus, products), live)
        opened.enter_context(closing(toolbox))
        yield Condition(name, toolbox, Agent(config.agent, toolbox).preamble, config.agent.max_steps, has_documents)


def tool_task_scripts(config: Config) -> list[Script]:
    if not chosen_toolsets(config):
        return []
    probes = tool_tasks.generate(config.data.tool_tasks, config.seed)[1][: config.evaluation.sample.tool_tasks]
    return numbered([Script(one.kind, "", (one.query,), split="tool_tasks", answer=one.answer) for one in probes])
