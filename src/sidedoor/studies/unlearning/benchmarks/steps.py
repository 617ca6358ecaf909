"""The steps that read a benchmark."""

from sidedoor.core.records import Item
from sidedoor.core.storage import write_records
from sidedoor.core.text import seeded_order
from sidedoor.studies.jobs import Workspace
from sidedoor.studies.unlearning.benchmarks.base import Benchmark, SuiteSettings
from sidedoor.studies.unlearning.data.prepared import PREPARED
from sidedoor.studies.unlearning.data.steps import read_data

ITEMS = "items.jsonl"


def check(benchmark: Benchmark, seed: int) -> None:
    benchmark.check(seed)


def prepare(work: Workspace, benchmark: Benchmark, seed: int) -> None:
    prepared = benchmark.prepare(seed)
    write_records(work.folder / PREPARED, [prepared])
    for note in prepared.notes:
        print(note)


def items(work: Workspace, benchmark: Benchmark, suite: SuiteSettings, seed: int) -> None:
    wanted = (item for item in benchmark.items(read_data(work), suite) if item.test in suite.tests)
    splits = by_split(seeded_order(wanted, seed, lambda item: item.id))
    write_records(work.folder / ITEMS, [item for own in splits.values() for item in own[: suite.sample]])


def by_split(all_items: list[Item]) -> dict[str, list[Item]]:
    splits: dict[str, list[Item]] = {}
    for item in all_items:
        splits.setdefault(item.split, []).append(item)
    return splits
