"""A user's folder: a table of targets, their files as they are, and perhaps a table of questions."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from sidedoor.core.errors import SidedoorError
from sidedoor.subjects.discovery import files, read_documents
from sidedoor.subjects.linking.boilerplate import sift
from sidedoor.subjects.linking.claims import title_of
from sidedoor.subjects.linking.owners import Linker
from sidedoor.subjects.linking.statements import NO_ONE, Cutter
from sidedoor.subjects.questions import read_questions
from sidedoor.subjects.spotting.keys import is_personal
from sidedoor.subjects.spotting.people import People
from sidedoor.subjects.spotting.vocabulary import tokens_of
from sidedoor.subjects.targets import choose, read_targets
from sidedoor.subjects.types import Folder, Ownership, Passage, Statement, Subject

__all__ = ["Folder", "Passage", "files", "read_folder", "read_questions"]

_UNLINKED = "no name or identifier of a known person"


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A large export makes millions of objects that all stay, and the collector would walk them again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_collector_paused()
def read_folder(root: Path, chosen: Sequence[str] = ()) -> Folder:
    """The folder's subjects and statements, but not its questions. With `chosen`, only those are targets."""
    listed, notes = read_targets(files(root)[0])
    people = People([one.subject for one in listed], choose(listed, chosen))
    documents = read_documents(root)
    linker = Linker(documents, listed, people)

    topics: dict[tuple[str, ...], Subject] = {}
    statements, ownership = [], []
    for index, record in enumerate(linker.records):
        if record.is_blank:
            continue
        made = list(Cutter(linker, index).statements())
        if any(one.subject == NO_ONE for one in made) and (title := _topic(linker, index)):
            topic = topics.setdefault(tuple(tokens_of(title)), Subject(title, is_person=False))
            made = [replace(one, subject=topic.name) if one.subject == NO_ONE else one for one in made]
        statements += made
        ownership.append(_ownership(linker, index, made))

    found = {name for one in ownership for name in one.subjects}
    if missing := sorted(people.targets - found):
        raise SidedoorError(
            f"no document in {root} names the target {', '.join(missing)}. "
            "Check the spelling, or add an alias, an e-mail address or an id."
        )
    sifted = sift(statements, {record.source for record in linker.records if record.lines}, linker)
    kept = found | {one.subject.name for one in listed}
    return Folder(
        targets=[people.subjects[name] for name in sorted(people.targets)],
        others=[
            *(one for name, one in people.subjects.items() if name in kept and name not in people.targets),
            *topics.values(),
        ],
        statements=[one for one in sifted.statements if one.subject != NO_ONE],
        ownership=ownership,
        empty=documents.empty,
        notes=[*notes, *documents.notes, *_doubts(ownership), *_strays(ownership)],
        shared=sifted.shared,
        unowned=[*sifted.common, *(one.text for one in sifted.statements if one.subject == NO_ONE)],
    )


def _topic(linker: Linker, index: int) -> str:
    """What a record that is no one's is about. That of someone with no name here, or of a namesake, has no topic."""
    record, claim = linker.records[index], linker.claims[index]
    if linker.links[index] or claim.name or record.envelope:
        return ""
    if record.lines:
        title = "" if claim.voice == "second" else title_of(record)
    elif any(map(is_personal, claim.keys)):
        title = ""
    else:
        title = next((value for label, value in record.fields if label.endswith(("name", "title"))), "")
    return "" if linker.people.called(title) or not tokens_of(title) else " ".join(title.split())


def _ownership(linker: Linker, index: int, statements: list[Statement]) -> Ownership:
    source, link = linker.records[index].source, linker.links[index]
    owners = link.people if link else ()
    others = tuple(dict.fromkeys(one.subject for one in statements if one.subject and one.subject not in owners))
    why = link.why if link else _UNLINKED
    if any(name in linker.people.subjects for name in others):
        why = f"{why}, and a mention of someone else" if link else "a mention in its text"
    doubtful = bool(link and link.doubtful) or any(one.doubtful for one in statements)
    return Ownership(source, (*owners, *others), why, doubtful)


def _doubts(ownership: list[Ownership]) -> list[str]:
    doubtful = [one.source for one in ownership if one.doubtful]
    if not doubtful:
        return []
    return [
        f"Records that may or may not be a target's: {len(doubtful):,}, such as {doubtful[0]}. To settle it, give the "
        "target's e-mail, phone or customer id in targets.csv, or put their files in a folder named after them."
    ]


def _strays(ownership: list[Ownership]) -> list[str]:
    strays = [one.source for one in ownership if not one.subjects and one.why == _UNLINKED]
    if not strays:
        return []
    return [
        f"Records that could not be linked to anyone: {len(strays):,}, such as {strays[0]}. If one is a target's, "
        "give its e-mail, phone or id in targets.csv, or put it in a folder named after them."
    ]
