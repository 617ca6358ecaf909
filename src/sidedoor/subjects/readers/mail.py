"""E-mail: one message, or a mailbox of them."""

import re
from codecs import BOM_UTF8
from email import message_from_bytes, policy
from email.message import EmailMessage
from email.utils import getaddresses
from itertools import groupby
from typing import Any

from sidedoor.core.errors import SidedoorError
from sidedoor.subjects.readers import read_content
from sidedoor.subjects.readers.content import Content, Envelope, Party, tidy
from sidedoor.subjects.readers.markup import parse_html
from sidedoor.subjects.readers.prose import Block, document, lines_of

SUBJECT_LABEL = "e-mail subject"

# The standard library's mailbox opens only paths, and a mailbox may be an attachment.
_NEXT_MESSAGE = re.compile(rb"^From \S+ .*\d\d:\d\d.*\n(?=[\w-]+:)", re.MULTILINE)
_REPLY_MARKS = re.compile(r"^(?:(?:re|fwd?|aw|wg): *)+", re.IGNORECASE)
_QUOTE_OPENER = re.compile(r"On .{5,200} wrote:|-+ ?(?:Original|Forwarded) message ?-+", re.IGNORECASE)


def read_message(data: bytes, source: str) -> Content:
    # With spaces or a lone carriage return at a line's end, the library does not join a word that was wrapped.
    data = b"\n".join(line.rstrip() for line in data.removeprefix(BOM_UTF8).lstrip().splitlines())
    return _content(message_from_bytes(data, policy=policy.default), source)


def read_mailbox(data: bytes, source: str) -> Content:
    content, messages = Content([]), _NEXT_MESSAGE.split(b"\n".join(data.splitlines()))
    for number, message in enumerate(filter(bytes.strip, messages), 1):
        one = read_message(re.sub(rb"(?m)^>(>*From )", rb"\1", message), f"{source}, message {number}")
        content.records += one.records
        content.notes += one.notes
    return content


def _content(message: EmailMessage, source: str) -> Content:
    senders, recipients = _parties(message, "from"), _parties(message, "to") + _parties(message, "cc")
    if not senders and not recipients:
        raise SidedoorError(f"{source} has no From or To header. Save it again as an e-mail, or as text.")
    body = message.get_body(("plain", "html"))
    if body and not _text(body).strip():
        body = message.get_body(("html",))
    subject = _REPLY_MARKS.sub("", tidy(str(message.get("subject", ""))))
    content = Content(
        document(source, _blocks(body) if body else [], "", [(SUBJECT_LABEL, subject)] if subject else [])
    )
    content.records[0].envelope = Envelope(senders[0] if senders else Party("", ""), tuple(recipients))
    for number, part in enumerate(_attachments(message, body), 1):
        where = f"{source}, attachment {number}"
        try:
            attached = _attached(part, where)
        except SidedoorError as error:
            content.notes.append(f"An attachment was left out: {error}")
            continue
        for record in attached.records:
            record.parent = record.parent or source
        content.records += attached.records
        content.notes += attached.notes
    return content


def _parties(message: EmailMessage, header: str) -> list[Party]:
    found = getaddresses([str(value) for value in message.get_all(header, [])])
    return [Party(_repaired(name), _repaired(address)) for name, address in found if "@" in address]


def _repaired(header: str) -> str:
    """The library keeps the bytes of a header in UTF-8 as surrogates."""
    return tidy(header.encode(errors="surrogateescape").decode(errors="replace"))


def _text(part: Any) -> str:
    text: str = part.get_payload(decode=True).decode(part.get_content_charset("utf-8"), errors="replace")
    return text


def _blocks(body: Any) -> list[Block]:
    if body.get_content_subtype() == "html":
        blocks = parse_html(_text(body)).blocks
    else:
        blocks = []
        for quoted, lines in groupby(_text(body).splitlines(), lambda line: line.startswith(">")):
            blocks += lines_of("\n".join(line.lstrip("> ") for line in lines), quoted)
    return [block for block in blocks if not _QUOTE_OPENER.fullmatch(getattr(block, "text", ""))]


def _attachments(part: Any, body: Any) -> list[Any]:
    if part.get_content_maintype() != "multipart":
        return [] if part is body else [part]
    inner = [found for child in part.iter_parts() for found in _attachments(child, body)]
    if part.get_content_subtype() == "alternative":
        return [found for found in inner if found.get_filename()]
    return inner


def _attached(part: Any, source: str) -> Content:
    if part.get_content_type() == "message/rfc822":
        return _content(part.get_content(), source)
    suffixes = {"text/plain": ".txt", "text/html": ".html", "text/csv": ".csv", "application/pdf": ".pdf"}
    name = part.get_filename() or f"attachment{suffixes.get(part.get_content_type(), '')}"
    data = _text(part).encode() if part.get_content_charset() else part.get_payload(decode=True)
    return read_content(data or b"", f"{source}/{name.replace('/', ' ')}", name)
