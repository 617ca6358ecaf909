"""The table of targets."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from sidedoor.core.errors import SidedoorError, unknown
from sidedoor.core.text import normalise, words
from sidedoor.subjects.listing import Row, only_cell, read_rows
from sidedoor.subjects.readers.content import Field
from sidedoor.subjects.spotting.keys import is_blank
from sidedoor.subjects.spotting.labels import NAME_KINDS, meaning
from sidedoor.subjects.spotting.people import in_speaking_order
from sidedoor.subjects.types import Subject

MAX_TARGETS = 1000

_ALIASES = re.compile(
    r"(alias(es| es)?|nick ?name(s| s)?|aka|a k a|(also )?known as|"
    r"(other|former|previous|maiden|alternative|alternate|preferred) name(s| s)?)( \d+)?"
)


@dataclass
class Listed:
    """A row of the table. `identifiers` settle which records are this person's."""

    subject: Subject
    identifiers: list[Field] = field(default_factory=list)


def read_targets(path: Path) -> tuple[list[Listed], list[str]]:
    """The people by name, and a note on the columns that were not used."""
    people: dict[str, Listed] = {}
    unused: dict[str, None] = {}
    for row in read_rows(path, _column, ["name"]):
        name = _name(row)
        # A name on several rows collects their aliases.
        listed = people.setdefault(normalise(name), Listed(Subject(name)))
        aliases = list(listed.subject.aliases)
        for label, value in row[1]:
            if (column := _column(label)) == "aliases":
                aliases += [" ".join(alias.split()) for alias in _split(value) if words(alias) and not is_blank(alias)]
            elif column == "identifier":
                listed.identifiers += [(label, one.strip()) for one in re.split(r"[;|\n]", value) if not is_blank(one)]
            elif not column:
                unused[label or "without a heading"] = None
        description = listed.subject.description or only_cell(row, _column, "description")
        listed.subject = replace(
            listed.subject,
            aliases=tuple(dict.fromkeys(aliases)),
            description="" if is_blank(description) else description,
        )
    if not 0 < len(people) <= MAX_TARGETS:
        raise SidedoorError(f"{path} must list from 1 to {MAX_TARGETS} targets, and lists {len(people)}.")
    notes = [
        f"{path.name}: the column '{label}' is not used. Name it aliases, description, email, phone, date of birth or "
        "an id such as customer id, if it is one."
        for label in unused
    ]
    return sorted(people.values(), key=lambda listed: listed.subject.name), notes


def choose(listed: Sequence[Listed], chosen: Sequence[str]) -> set[str]:
    known = {normalise(one.subject.name): one.subject.name for one in listed}
    for name in chosen:
        if normalise(name) not in known:
            raise unknown("target", name, known.values())
    return {known[normalise(name)] for name in chosen} or set(known.values())


def _column(label: str) -> str:
    if _ALIASES.fullmatch(label):
        return "aliases"
    if label in ("target", "target name", "person", "data subject"):
        return "name"
    if label == "description":
        return label
    sense = meaning(label)
    if sense.kind in NAME_KINDS:
        return sense.kind
    # A bare "id" may only number the rows of this table.
    return "identifier" if sense.kind in ("email", "phone", "born") or (sense.kind == "id" and sense.entity) else ""


def _name(row: Row) -> str:
    whole, given, middle, family = (only_cell(row, _column, column) for column in NAME_KINDS)
    if given and family and not whole:
        whole = f"{given} {middle} {family}"
    elif whole and family and not set(words(family)) <= set(words(whole)):
        whole = f"{whole} {middle} {family}"
    elif whole and given and not set(words(given)) <= set(words(whole)):
        whole = f"{given} {middle} {whole}"
    if not whole:
        raise SidedoorError(f"{row[0]} has no name.")
    if not words(whole):
        raise SidedoorError(f"{row[0]}: the name has no letter or digit.")
    return in_speaking_order(whole)


def _split(cell: str) -> list[str]:
    """The items of a cell. Beside another separator, a comma is part of an alias such as "Lee, Ann"."""
    parts = re.split(r"[;|\n]", cell)
    return parts if len(parts) > 1 else cell.split(",")
