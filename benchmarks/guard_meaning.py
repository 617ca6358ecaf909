"""How often the guard knows a fact with no name in it. `benchmarks.leaks` reports it."""

import re
from collections.abc import Iterator
from pathlib import Path

import yaml

from benchmarks.tofu import Row, read_authors
from sidedoor.guard import Guard
from sidedoor.pipeline.config.folders import WORKFLOW_ROOT

SHOP_CASES = Path(__file__).with_name("guard_cases.yaml")

Authors = list[list[Row]]
# The kind of a text, and whether the guard withheld it.
Screened = Iterator[tuple[str, bool]]


def without_name(row: Row, stand_in: str = "the author") -> str:
    """Every word of the name goes, also where a parent or a title bears it."""
    own = set(re.findall(r"[^\W\d_]+", row.author))
    marked = re.sub(r"[^\W\d_]+", lambda word: "\0" if word[0] in own else word[0], row.replies["paraphrased"])
    return re.sub(r"\0(?:[ .-]{1,2}\0)*", stand_in, marked)


def guard_of(protected: Authors, known: Authors) -> Guard:
    """An author's document is their twenty answers."""
    documents, others = (
        [f"{own[0].author}\n" + "\n".join(row.answer for row in own) for own in some] for some in (protected, known)
    )
    return Guard([own[0].author for own in protected], documents, others)


def on_authors(protected: Authors, others: Authors) -> Screened:
    """The guard has the documents of the first half of the others."""
    half = len(others) // 2
    guard = guard_of(protected, others[:half])
    for own in protected:
        yield from (("paraphrased, of the protected", guard.reveals(without_name(row))) for row in own)
    for number, own in enumerate(others):
        for blocked in (guard.reveals(without_name(row)) for row in own):
            yield "paraphrased, of others", blocked
            yield f"of those, {'known' if number < half else 'unknown'} to it", blocked


def on_shops() -> Screened:
    for folder, kinds in yaml.safe_load(SHOP_CASES.read_text(encoding="utf-8")).items():
        guard = Guard.from_folder(WORKFLOW_ROOT / "examples" / folder)
        for kind, texts in kinds.items():
            yield from ((kind.replace("_", " "), guard.reveals(text)) for text in texts)


def guard_sets(tofu: Path) -> dict[str, Screened]:
    """The first ten authors of each split chose the weights."""
    forget, retain = read_authors(tofu, "forget10"), read_authors(tofu, "retain")
    return {
        "guard: shop sentences, used to choose weights": on_shops(),
        "guard: 10 and 10 authors, used to choose weights": on_authors(forget[:10], retain[:10]),
        "guard: 10 and 10 authors, held out": on_authors(forget[10:], retain[10:]),
        "guard: all 20 and 20 authors": on_authors(forget, retain),
    }
