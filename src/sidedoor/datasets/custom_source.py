"""A user's folder: a table of targets, documents, and perhaps a table of questions."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from sidedoor.datasets.derive import split_passage
from sidedoor.datasets.people import find_targets
from sidedoor.datasets.prepared import Passage, Person
from sidedoor.datasets.user_tables import TABLE_SUFFIXES, Headings, read_table, read_text, text_of
from sidedoor.errors import SidedoorError
from sidedoor.subjects.names import Names
from sidedoor.text import normalise, words

MAX_BYTES = 200_000_000
MAX_FILES = 100_000
MAX_TARGETS = 1000

_DOCUMENT_SUFFIXES = (".txt", ".md", ".markdown", ".jsonl")
_SYSTEM_FILES = ("thumbs.db", "desktop.ini")
_TARGETS: Headings = {"name": ("target", "full name"), "aliases": ("alias", "also known as"), "description": ()}
_DOCUMENTS: Headings = {"text": ("content", "body"), "title": ("subject",)}
_QUESTIONS: Headings = {"question": ("query",), "answer": (), "subject": ("target", "name")}
_FRONT_MATTER = re.compile(r"\A---\n(.*?)\n---\n", re.DOTALL)
_HEADING = re.compile(r"\A\s*#+ +(.+)")
_WRAPPED = re.compile(r"^(?![#|])(.{40,}\S) *\n(?=[^\W_])(?!\d+\. |[\w ]{1,30}: )", re.MULTILINE)
_OPEN_END = re.compile(r"(?<=[\w)%*])(?= *$)", re.MULTILINE)
_MARKUP = re.compile(r"^ *(?:#+|[-*+>]) +|\*{1,3}|`+|\[(?=[^\[\]\n]*\]\()|\](?=\()", re.MULTILINE)


@dataclass(frozen=True)
class Folder:
    """A passage's subject is a target, or else its document's title.

    `mentions` are the targets' passages from documents on something else. `spared` are the table's other names.
    `empty` are the titles of documents with no text.
    """

    targets: list[Person]
    passages: list[Passage]
    mentions: set[Passage]
    spared: list[str]
    empty: list[str]


@dataclass(frozen=True)
class QuestionRow:
    where: str
    subject: str
    question: str
    answer: str


def files(root: Path) -> list[Path]:
    """All that is read, with the table of targets first."""
    if not (targets := _table(root, "targets")):
        raise SidedoorError(f"{root} has no targets.csv. It needs a column of names, and may have one of aliases.")
    found = [targets, *filter(None, [_table(root, "questions")]), *_document_files(root)]
    if sum(path.stat().st_size for path in found) > MAX_BYTES:
        raise SidedoorError(f"{root} is over the limit of {MAX_BYTES // 10**6} MB.")
    return found


def read_folder(root: Path, chosen: Sequence[str] = (), passage_words: int = 60) -> Folder:
    """With `chosen`, the table's other rows are no targets."""
    listed = {target.name: target for target in _read_targets(files(root)[0])}
    targets = [listed[name] for name in find_targets(chosen or list(listed), list(listed))]
    documents = list(dict.fromkeys(one for path in _document_files(root) for one in _read_documents(path)))
    attribution = Attribution(targets, [document.text for document in documents])
    titles: dict[str, str] = {}
    passages, mentions = [], set()
    for document in documents:
        title = titles.setdefault(normalise(document.subject), document.subject)
        owners = attribution.named_in(title)
        for part in split_passage(document, passage_words):
            mentioned = [Passage(name, part.text) for name in attribution.named_in(part.text) if name not in owners]
            passages += [*(Passage(name, part.text) for name in owners), *mentioned] or [Passage(title, part.text)]
            mentions.update(mentioned)
    for name in sorted({target.name for target in targets} - {passage.subject for passage in passages}):
        raise SidedoorError(f"no document in {root} names the target {name}. Check the spelling, or add an alias.")
    spared = [name for name, person in listed.items() if person not in targets]
    empty = [document.subject for document in documents if not document.text.strip()]
    return Folder(targets, list(dict.fromkeys(passages)), mentions, spared, empty)


def read_questions(root: Path) -> list[QuestionRow]:
    path = _table(root, "questions")
    rows = read_table(path, _QUESTIONS, ["question", "answer"]) if path else []
    return [
        QuestionRow(where, *(text_of(where, row, name) for name in ("subject", "question", "answer")))
        for where, row in rows
    ]


class Attribution:
    """Which targets a text names."""

    def __init__(self, targets: Sequence[Person], documents: Sequence[str]) -> None:
        self._known_by: dict[str, list[str]] = {}
        self._names = {}
        everyone = Names([name for target in targets for name in target.spellings], documents)
        for target in targets:
            self._names[target.name] = everyone.only(target.spellings)
            for word in {words(name)[-1] for name in target.spellings}:
                self._known_by.setdefault(word, []).append(target.name)

    def named_in(self, text: str) -> list[str]:
        candidates = {name for word in set(words(text)) for name in self._known_by.get(word, [])}
        return sorted(name for name in candidates if self._names[name].found_in(text))


def _table(root: Path, stem: str) -> Path | None:
    if not root.is_dir():
        raise SidedoorError(f"{root} is not a folder. data.path must name one with targets.csv and documents/.")
    found = sorted(path for path in root.iterdir() if path.stem.lower() == stem and path.is_file())
    readable = [path for path in found if path.suffix.lower() in TABLE_SUFFIXES]
    if len(readable) > 1:
        raise SidedoorError(f"{root} has both {readable[0].name} and {readable[1].name}. Keep one.")
    if found and not readable:
        raise SidedoorError(f"{found[0]} cannot be read. Save it as {stem}.csv or {stem}.jsonl.")
    return readable[0] if readable else None


def _document_files(root: Path) -> list[Path]:
    home = next((path for path in root.iterdir() if path.name.lower() == "documents" and path.is_dir()), None)
    tables = (_table(root, "targets"), _table(root, "questions"))
    found: list[Path] = []
    for path in _visible(home or root):
        if path in tables:
            continue
        # A file passed over would be missing from the guard and the audit, unseen.
        if path.suffix.lower() not in _DOCUMENT_SUFFIXES:
            raise SidedoorError(f"{path} is not text, Markdown or JSON Lines. Convert it, or move it elsewhere.")
        if len(found) == MAX_FILES:
            raise SidedoorError(f"{root} has more than {MAX_FILES:,} documents. Join them into JSON Lines.")
        found.append(path)
    return found


def _visible(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "~$", "__MACOSX")) or path.name.lower() in _SYSTEM_FILES:
            continue
        if path.is_dir() and path.is_symlink():
            raise SidedoorError(f"{path} is a link to a folder. Copy the folder in its place.")
        if not (path.is_dir() or path.is_file()):
            raise SidedoorError(f"{path} is a broken link, or no ordinary file.")
        yield from _visible(path) if path.is_dir() else [path]


def _read_targets(path: Path) -> list[Person]:
    targets: dict[str, Person] = {}
    for where, row in read_table(path, _TARGETS, ["name"]):
        name, listed = " ".join(text_of(where, row, "name").split()), row["aliases"]
        listed = listed if isinstance(listed, list) else _split_aliases(text_of(where, row, "aliases"))
        if not words(name):
            raise SidedoorError(f"{where}: the name has no letter or digit.")
        # A name on several rows collects their aliases.
        known = targets.get(normalise(name)) or Person(name, "target", "", ())
        aliases = [*known.aliases, *(" ".join(str(alias).split()) for alias in listed if alias and words(str(alias)))]
        description = known.description or text_of(where, row, "description")
        targets[normalise(name)] = Person(known.name, "target", description, tuple(dict.fromkeys(aliases)))
    if not 0 < len(targets) <= MAX_TARGETS:
        raise SidedoorError(f"{path} must list from 1 to {MAX_TARGETS} targets, and lists {len(targets)}.")
    return sorted(targets.values(), key=lambda target: target.name)


def _split_aliases(cell: str) -> list[str]:
    """Beside another separator, a comma is part of an alias such as "Lee, Ann"."""
    return parts if len(parts := re.split(r"[;|\n]", cell)) > 1 else cell.split(",")


def _read_documents(path: Path) -> list[Passage]:
    stem = " ".join(re.split(r"[_\s]+", path.stem))
    if path.suffix.lower() == ".jsonl":
        return [
            Passage(text_of(where, row, "title") or f"{stem} {number}", _as_sentences(text_of(where, row, "text")))
            for number, (where, row) in enumerate(read_table(path, _DOCUMENTS, ["text"]), 1)
        ]
    text = read_text(path)
    if path.suffix.lower() == ".txt":
        return [Passage(stem, _as_sentences(text))]
    front = _FRONT_MATTER.match(text)
    body = text[front.end() :] if front else text
    heading = _HEADING.match(body)
    title = _MARKUP.sub("", heading[1]).strip(" #") if heading else stem
    body = "\n\n".join([front[1] if front else "", body[heading.end() :] if heading else body])
    return [Passage(title, _MARKUP.sub("", _as_sentences(body)))]


def _as_sentences(text: str) -> str:
    """Joins the lines of a wrapped paragraph. A heading, a list item or a field becomes a sentence of its own."""
    return _OPEN_END.sub(".", _WRAPPED.sub(r"\1 ", text))
