"""Steps that prepare data."""

from dataclasses import replace

from sidedoor.agent.database import Database
from sidedoor.agent.search import SearchIndex
from sidedoor.agent.toolbox import Toolbox
from sidedoor.datasets import prepare as preparation
from sidedoor.datasets.prepared import Prepared
from sidedoor.pipeline.jobs import Order
from sidedoor.pipeline.steps.compliance import Access, open_model
from sidedoor.settings import DataSettings, LiveSettings, QuerySettings, Tools, WriterSettings
from sidedoor.storage import read_record, read_records, write_records
from sidedoor.unlearning.queries import Query, write_queries
from sidedoor.unlearning.question_writer import rewrite_questions

_PREPARED = "prepared.json"
_QUERIES = "queries.jsonl"


def read_data(order: Order) -> Prepared:
    return read_record(order.inputs["data"] / _PREPARED, Prepared)


def read_queries(order: Order) -> list[Query]:
    return read_records(order.inputs["queries"] / _QUERIES, Query)


def read_index(order: Order, for_training: bool) -> SearchIndex:
    return SearchIndex.load(order.inputs["index"] / ("training" if for_training else "evaluation"))


def open_toolbox(
    data: Prepared, index: SearchIndex, tools: Tools, toolset: str = "train", live: LiveSettings | None = None
) -> Toolbox:
    return Toolbox(tools, toolset, index, Database(index.passages, data.products, data.is_muse), live)


def prepare(order: Order, data: DataSettings, path: str | None, seed: int) -> None:
    prepared = preparation.prepare(replace(data, path=path), seed)
    write_records(order.folder / _PREPARED, [prepared])
    for note in prepared.notes:
        print(note)


def questions(order: Order, writer: WriterSettings, count: int, seed: int, access: Access) -> None:
    rewritten = rewrite_questions(open_model(order, access), read_data(order), writer, count, seed)
    write_records(order.folder / _PREPARED, [rewritten])
    print(rewritten.notes[-1])


def index(order: Order) -> None:
    data = read_data(order)
    SearchIndex.build(data.corpus).save(order.folder / "evaluation")
    SearchIndex.build(data.training_corpus).save(order.folder / "training")


def queries(order: Order, queries: QuerySettings, seed: int, incidental: bool = False, associate: bool = False) -> None:
    on_demand = ["incidental"] * incidental + ["associate"] * associate
    write_records(order.folder / _QUERIES, write_queries(read_data(order), queries, seed, on_demand))
