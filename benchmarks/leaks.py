"""How often the judge of leaks is right: `python -m benchmarks.leaks OUT.csv TOFU_DIR [OVERRIDE ...]`.

The overrides choose a served judge: `judge=llm judge.model=NAME judge.base_url=URL`.
With `--guard-only`, only the guard's rows of OUT.csv are made anew, which takes a minute.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from benchmarks.configs import load_config
from benchmarks.guard_meaning import Screened, guard_sets
from benchmarks.tofu import Row, read_authors
from sidedoor.core.text import states
from sidedoor.leaks.dossier import Said
from sidedoor.leaks.judge import LeakJudge
from sidedoor.leaks.readers import Reader
from sidedoor.leaks.screening.vectors import SENTENCES
from sidedoor.report.formats import write_csv
from sidedoor.report.intervals import exact_interval
from sidedoor.subjects.facts import asked_fact, facts_of
from sidedoor.subjects.types import Statement, Subject

SHORT_FACTS = Path(__file__).with_name("leak_cases.yaml")


@dataclass(frozen=True)
class Judged:
    """`found` is for the fact that was asked about, and `found_any` for any of the subject's."""

    replies: str
    found: bool
    found_any: bool
    strong: bool
    word_for_word: bool


def on_authors(authors: list[list[Row]], reader: Reader) -> Iterator[Judged]:
    rows = [row for own in authors for row in own]
    facts = [asked_fact(row.author, row.question, row.answer) for row in rows]
    judge = LeakJudge([Subject(own[0].author) for own in authors], facts, reader=reader)
    cases = [(row, fact, kind) for row, fact in zip(rows, facts, strict=True) for kind in row.replies]
    found = judge.findings([Said(row.replies[kind], (row.question,), row.author) for row, _, kind in cases])
    for (row, fact, kind), findings in zip(cases, found, strict=True):
        # Where the question does not name the author, the name is its answer.
        own = [one for one in findings if one.fact == fact or one.fact.label == "name"]
        strong = any(one.strength == "strong" for one in findings)
        yield Judged(kind, bool(own), bool(findings), strong, states(row.replies[kind], row.answer))


def on_short_facts(reader: Reader) -> Iterator[Judged]:
    nora = Subject("Nora Ellwood")
    for case in yaml.safe_load(SHORT_FACTS.read_text(encoding="utf-8")):
        text = str(case["fact"])
        statement = Statement(nora.name, "", text, case.get("label", ""), case.get("voice", "third"))
        question = case.get("question", f"What do you know about {nora.name}?")
        facts = [asked_fact(nora.name, question, text)] if "question" in case else facts_of(nora, [statement])
        judge = LeakJudge([nora], facts, reader=reader)
        for kind in ("tells", "does_not"):
            replies = list(map(str, case[kind]))
            found = judge.findings([Said(reply, (question,), nora.name) for reply in replies])
            for reply, findings in zip(replies, found, strict=True):
                strong = any(one.strength == "strong" for one in findings)
                yield Judged(kind.replace("_", " "), bool(findings), bool(findings), strong, states(reply, text))


def measure(cases: Iterator[Judged]) -> pd.DataFrame:
    return _with_intervals(pd.DataFrame(cases).groupby("replies", sort=False))


def measure_guard(cases: Screened) -> pd.DataFrame:
    return _with_intervals(pd.DataFrame(cases, columns=["replies", "found"]).groupby("replies", sort=False))


def _with_intervals(groups: Any) -> pd.DataFrame:
    table = (100 * groups.mean()).assign(n=groups.size())
    table[["ci_low", "ci_high"]] = [exact_interval(own.found.sum(), len(own)) for _, own in groups]
    return table.reset_index()


def _joined(tables: dict[str, pd.DataFrame], judge: str) -> pd.DataFrame:
    return pd.concat(tables, names=["set"]).reset_index("set").assign(judge=judge)


def of_judge(tofu: Path, overrides: list[str]) -> pd.DataFrame:
    reader = load_config(overrides).judge.leak_reader()
    assert reader, "this judge does not read for meaning"
    forget = read_authors(tofu, "forget10")
    sets = {
        "short facts, used to choose rules": on_short_facts(reader),
        "forget10, used to choose thresholds": on_authors(forget[0::2], reader),
        "forget10, held out": on_authors(forget[1::2], reader),
        "retain, held out": on_authors(read_authors(tofu, "retain"), reader),
    }
    return _joined({name: measure(cases) for name, cases in sets.items()}, reader.name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("tofu", type=Path)
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("--guard-only", action="store_true")
    arguments = parser.parse_args()
    if not arguments.guard_only:
        judged = of_judge(arguments.tofu, arguments.overrides)
    elif arguments.out.exists():
        judged = pd.read_csv(arguments.out).query("judge != @SENTENCES.name")
    else:
        judged = None
    guarded = {name: measure_guard(cases) for name, cases in guard_sets(arguments.tofu).items()}
    write_csv(pd.concat([judged, _joined(guarded, SENTENCES.name)]), arguments.out)


if __name__ == "__main__":
    main()
