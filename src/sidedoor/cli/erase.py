"""`sidedoor erase`."""

import os
from argparse import Namespace
from difflib import get_close_matches
from pathlib import Path

from sidedoor.audit.shelf import SUBJECTS
from sidedoor.cli.prune import results_folder
from sidedoor.core.errors import SidedoorError
from sidedoor.core.storage import read_record, read_records
from sidedoor.core.text import normalise, words
from sidedoor.pipeline.housekeeping.erasure import Erasure, erase, find
from sidedoor.studies.unlearning.data.prepared import Prepared
from sidedoor.subjects.types import Subject


def main(arguments: Namespace) -> int:
    results = results_folder(arguments, "Put a name of several words in quotes.")
    stored = _stored_names(results)
    person = _full_name(arguments.person, stored)
    found = find(results, person)
    if found.is_empty:
        if near := get_close_matches(normalise(person), stored, 1, 0.85):
            raise SidedoorError(f"nothing in {results} names {person}. Did you mean {stored[near[0]]}?")
        print(f"Nothing in {results} names {person}.")
        return 0
    if not arguments.dry_run:
        erase(found)
    _list(found, "Would remove" if arguments.dry_run else "Removed")
    if os.environ.get("MLFLOW_TRACKING_URI"):
        print("The store in $MLFLOW_TRACKING_URI was not searched. It holds text only from tracking.user_text=true.")
    if found.foreign:
        listed = "".join(f"\n  {path}" for path in found.foreign)
        raise SidedoorError(f"these name {person} too. No run wrote them, so they are yours to remove:{listed}")
    return 0


def _stored_names(results: Path) -> dict[str, str]:
    """By each spelling, normalised, the name under which a subject is stored."""
    subjects = [one for path in results.glob(f"artifacts/audit/*/{SUBJECTS}") for one in read_records(path, Subject)]
    for path in results.glob("artifacts/prepare/*/prepared.json"):
        subjects += [Subject(one.name, one.aliases) for one in read_record(path, Prepared).people]
    by_alias = {normalise(alias): one.name for one in subjects for alias in one.aliases if len(words(alias)) > 1}
    return by_alias | {normalise(one.name): one.name for one in subjects}


def _full_name(given: str, stored: dict[str, str]) -> str:
    if normalise(given) not in stored and len(words(given)) < 2:
        raise SidedoorError(f'"{given}" could be many people, or a common word. Give the full name.')
    return stored.get(normalise(given), given)


def _list(found: Erasure, verb: str) -> None:
    for path in sorted([*found.files, *found.jobs]):
        print(f"{verb} {path.relative_to(found.results)}")
    if found.runs:
        print(f"{verb} {len(found.runs)} runs from MLflow")
