"""The steps that prepare data, and how the later ones read it."""

from sidedoor.agent.live.settings import LiveSettings
from sidedoor.agent.prompts import Agent
from sidedoor.agent.settings import AgentSettings
from sidedoor.agent.tools.base import OpenTools
from sidedoor.agent.tools.database import Database
from sidedoor.agent.tools.search import SearchIndex
from sidedoor.agent.tools.settings import Tools
from sidedoor.core.storage import read_record, write_records
from sidedoor.models.settings import WriterSettings
from sidedoor.studies.access import Access
from sidedoor.studies.checkpoints import ModelSpec
from sidedoor.studies.jobs import Workspace
from sidedoor.studies.unlearning.data.prepared import PREPARED, Prepared
from sidedoor.studies.unlearning.data.question_writer import rewrite_questions


def read_data(work: Workspace) -> Prepared:
    return read_record(work.inputs["data"] / PREPARED, Prepared)


def read_index(work: Workspace, for_training: bool) -> SearchIndex:
    return SearchIndex.load(work.inputs["index"] / ("training" if for_training else "evaluation"))


def open_tools(
    data: Prepared, index: SearchIndex, tools: Tools, toolset: str = "train", live: LiveSettings | None = None
) -> OpenTools:
    return tools.open(toolset, index, Database(index.passages, data.products, data.of_documents), live)


def training_agent(work: Workspace, data: Prepared, agent: AgentSettings, tools: Tools, spec: ModelSpec) -> Agent:
    """Its tools cannot find the people who are held out."""
    return Agent(agent, open_tools(data, read_index(work, for_training=True), tools), spec.call_format)


def agent_without_targets(data: Prepared, agent: AgentSettings, tools: Tools, spec: ModelSpec) -> Agent:
    """Its tools cannot find the targets either."""
    rest = data.without_targets()
    return Agent(agent, open_tools(rest, SearchIndex.build(rest.training_corpus), tools), spec.call_format)


def questions(work: Workspace, count: int, seed: int, writer: WriterSettings, access: Access) -> None:
    rewritten = rewrite_questions(access.open(work), read_data(work), writer, count, seed)
    write_records(work.folder / PREPARED, [rewritten])
    print(rewritten.notes[-1])


def index(work: Workspace) -> None:
    data = read_data(work)
    SearchIndex.build(data.corpus).save(work.folder / "evaluation")
    SearchIndex.build(data.training_corpus).save(work.folder / "training")
