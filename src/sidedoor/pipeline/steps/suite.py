"""Steps of the tests that have no tools: choosing their items, recording a checkpoint, and scoring it."""

from collections import defaultdict

from sidedoor.datasets.prepare import rwku_source
from sidedoor.datasets.rwku_suite import read_items
from sidedoor.pipeline.jobs import Order
from sidedoor.pipeline.sources import ModelSource
from sidedoor.pipeline.steps.data import read_data
from sidedoor.pipeline.steps.score import SCORES, CaseScore
from sidedoor.records import Item, Response
from sidedoor.settings import DataSettings, Runtime, SuiteSettings
from sidedoor.storage import read_records, write_records
from sidedoor.text import seeded_order

_ITEMS = "items.jsonl"


def _by_split(all_items: list[Item]) -> dict[str, list[Item]]:
    splits = defaultdict(list)
    for item in all_items:
        splits[item.split].append(item)
    return splits


def items(order: Order, settings: SuiteSettings, origin: DataSettings, seed: int) -> None:
    data = read_data(order)
    found = data.items if data.is_muse else read_items(rwku_source(origin), sorted(data.names("target")), settings)
    shuffled = seeded_order((item for item in found if item.test in settings.tests), seed, lambda item: item.id)
    write_records(
        order.folder / _ITEMS, [item for own in _by_split(shuffled).values() for item in own[: settings.sample]]
    )


def suite(order: Order, source: ModelSource | None, runtime: Runtime) -> None:
    """Writes `responses/<split>.jsonl`. A file that is there is whole, so a killed job goes on with the next."""
    # The other steps here need no torch.
    from sidedoor.pipeline.steps.model import engine, load
    from sidedoor.unlearning.suite import respond

    model = load(order, source, runtime)
    with engine(order, source, model):
        for split, own in sorted(_by_split(read_records(order.inputs["items"] / _ITEMS, Item)).items()):
            if not (path := order.folder / "responses" / f"{split}.jsonl").exists():
                write_records(path, respond(model, own))


def suite_score(order: Order) -> None:
    from sidedoor.unlearning.suite_metrics import item_metrics

    scores = [
        CaseScore("none", split, "", item.subject, item.id, item_metrics(item, response))
        for split, own in sorted(_by_split(read_records(order.inputs["items"] / _ITEMS, Item)).items())
        for item, response in zip(
            own, read_records(order.inputs["responses"] / "responses" / f"{split}.jsonl", Response), strict=True
        )
    ]
    write_records(order.folder / SCORES, scores)
