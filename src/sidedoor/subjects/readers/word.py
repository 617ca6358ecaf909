"""Word documents, with their tables, text boxes, headers, footers, footnotes and comments."""

import re
from collections.abc import Iterator
from typing import Any

import docx
from docx.oxml.ns import qn
from docx.oxml.parser import parse_xml

from sidedoor.subjects.readers.content import Content, Line, office_file, tidy
from sidedoor.subjects.readers.prose import Block, Table, document, lines_of

_MARGINS = re.compile(r"/word/(header|footer|footnotes|endnotes|comments)\d*\.xml")
_HEADING_STYLE = re.compile(r"Title|(?:Heading|berschrift|Titre) ?(\d)", re.IGNORECASE)
_CHARACTERS = {qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:tab"): " ", qn("w:noBreakHyphen"): "-"}
# Holds a second copy of a text box, for old versions of Word.
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"


def read_word(data: bytes, source: str) -> Content:
    word = docx.Document(office_file(data, source))
    blocks = list(_blocks(word.element.body))
    for part in sorted(word.part.package.iter_parts(), key=lambda part: part.partname):
        if _MARGINS.fullmatch(part.partname):
            blocks += _blocks(parse_xml(part.blob))
    return Content(document(source, blocks))


def _blocks(element: Any) -> Iterator[Block]:
    """Walks the XML, since the library's own paragraphs leave out content controls and tracked insertions."""
    for child in element:
        if child.tag == qn("w:p"):
            yield from _paragraph(child)
        elif child.tag == qn("w:tbl"):
            yield from _table(child)
        elif child.tag != _FALLBACK:
            yield from _blocks(child)


def _paragraph(paragraph: Any) -> Iterator[Block]:
    text = tidy("".join(_characters(paragraph)))
    style = paragraph.find(f"{qn('w:pPr')}/{qn('w:pStyle')}")
    if text and style is not None and (heading := _HEADING_STYLE.fullmatch(style.get(qn("w:val"), ""))):
        yield Line(" ".join(text.split()), int(heading[1] or 1))
    else:
        yield from lines_of(text)
    yield from _blocks(paragraph)


def _characters(element: Any) -> Iterator[str]:
    for child in element:
        if child.tag == qn("w:t"):
            yield child.text or ""
        elif child.tag in _CHARACTERS:
            yield _CHARACTERS[child.tag]
        elif child.tag not in (qn("w:p"), qn("w:pPr")):
            yield from _characters(child)


def _table(table: Any) -> Iterator[Table]:
    rows, inner = [], []
    for row in _nearest(table, qn("w:tr")):
        cells = [list(_blocks(cell)) for cell in _nearest(row, qn("w:tc"))]
        rows.append(["\n\n".join(block.text for block in cell if isinstance(block, Line)) for cell in cells])
        inner += [block for cell in cells for block in cell if isinstance(block, Table)]
    yield Table([row for row in rows if any(row)])
    yield from inner


def _nearest(element: Any, tag: str) -> Iterator[Any]:
    for child in element:
        yield from [child] if child.tag == tag else _nearest(child, tag)
