"""The step that writes the queries of Stage 2, and how the later ones read them."""

from sidedoor.core.storage import read_records, write_records
from sidedoor.studies.jobs import Workspace
from sidedoor.studies.unlearning.data.steps import read_data
from sidedoor.studies.unlearning.stage2.queries import Query
from sidedoor.studies.unlearning.stage2.queries.writer import write_queries
from sidedoor.studies.unlearning.stage2.settings import QuerySettings

_QUERIES = "queries.jsonl"


def queries(work: Workspace, settings: QuerySettings, seed: int) -> None:
    write_records(work.folder / _QUERIES, write_queries(read_data(work), settings, seed))


def read_queries(work: Workspace) -> list[Query]:
    return read_records(work.inputs["queries"] / _QUERIES, Query)
