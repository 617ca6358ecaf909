"""What every reader gives, whatever the file's type."""

import io
import unicodedata
import zipfile
from dataclasses import dataclass, field

from sidedoor.core.errors import SidedoorError

MAX_UNPACKED_BYTES = 200_000_000

# A label in plain words, and its value as written.
Field = tuple[str, str]


@dataclass(frozen=True, slots=True)
class Line:
    """A paragraph, a list item or a line of a form. `heading` is its level, or 0."""

    text: str
    heading: int = 0
    quoted: bool = False


@dataclass(frozen=True)
class Party:
    name: str
    address: str


@dataclass(frozen=True)
class Envelope:
    sender: Party
    recipients: tuple[Party, ...]


@dataclass(slots=True)
class Record:
    """A row, an object, a message or a document.

    `table` names the list that it stands in, and `caption` is the text above that list. `parent` is the source of the
    record that holds it. A `nested` one is a part of that record, as a comment is of a ticket.
    """

    source: str
    fields: list[Field] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    title: str = ""
    table: str = ""
    caption: str = ""
    parent: str = ""
    nested: bool = False
    envelope: Envelope | None = None
    file: str = ""

    @property
    def is_blank(self) -> bool:
        return not (self.fields or self.lines or self.envelope)


@dataclass
class Content:
    records: list[Record]
    notes: list[str] = field(default_factory=list)


def decoded(data: bytes, source: str) -> str:
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig").read()
    except UnicodeDecodeError:
        raise SidedoorError(f"{source} is not UTF-8. Save it as UTF-8.") from None
    if "\0" in text:
        raise SidedoorError(f"{source} is not UTF-8 text. Save it as UTF-8.")
    return text


def tidy(text: str) -> str:
    """The text with accents composed, and without the spaces that only look like spaces."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_INVISIBLE)
    return text.strip()


_INVISIBLE = {0xA0: " ", 0x202F: " ", 0x200B: None, 0xFEFF: None, 0xAD: None}


def office_file(data: bytes, source: str) -> io.BytesIO:
    """Word and Excel files are zip archives, and a small one can unpack to more than memory holds."""
    if not zipfile.is_zipfile(stream := io.BytesIO(data)):
        raise SidedoorError(f"{source} is damaged, has a password or is of an older format. Save it again without one.")
    with zipfile.ZipFile(stream) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise SidedoorError(f"{source} unpacks to over {MAX_UNPACKED_BYTES // 10**6} MB. Split it.")
    return stream
