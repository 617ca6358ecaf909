"""HTML, and Markdown by way of HTML."""

import re
from dataclasses import dataclass, field
from html.parser import HTMLParser
from urllib.parse import unquote

from sidedoor.subjects.readers.content import Content, Field, Line, decoded, tidy
from sidedoor.subjects.readers.objects import flat_fields
from sidedoor.subjects.readers.prose import Block, Table, document, lines_of

_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)\n(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BLOCKS = frozenset(
    "p div li ul ol dl dt section article header footer main nav aside address blockquote pre hr form fieldset "
    "figure figcaption caption details summary body option".split()
)
_UNSEEN = ("script", "style", "template")


def read_html(data: bytes, source: str) -> Content:
    page = parse_html(decoded(data, source))
    has_heading = any(isinstance(block, Line) and block.heading for block in page.blocks[:1])
    records = document(source, page.blocks, "" if has_heading else page.title)
    records[0].caption = page.title
    return Content(records)


def read_markdown(data: bytes, source: str) -> Content:
    from markdown_it import MarkdownIt

    text, fields = decoded(data, source), []
    if (front := _FRONT_MATTER.match(text)) and (fields := _front_matter(front[1], source)):
        text = text[front.end() :]
    title = next((value for label, value in fields if label == "title"), "")
    page = parse_html(MarkdownIt("commonmark", {"breaks": True}).enable("table").render(text))
    return Content(document(source, page.blocks, title, [field for field in fields if field[0] != "title"]))


def _front_matter(text: str, source: str) -> list[Field]:
    """No fields where it is not plain YAML, and then it is read as text."""
    import yaml

    try:
        # Aliases can multiply a few lines into millions of values.
        if any(isinstance(token, yaml.AliasToken) for token in yaml.scan(text)):
            return []
        value = yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError:
        return []
    return flat_fields(value, source) if isinstance(value, dict) else []


def parse_html(text: str) -> "Page":
    page = Page()
    page.feed(text)
    page.close()
    return page


@dataclass
class _OpenTable:
    rows: list[list[list[str]]] = field(default_factory=list)
    has_header: bool = True


class Page(HTMLParser):
    """The text that a browser would show, as lines and tables."""

    def __init__(self) -> None:
        super().__init__()
        self.blocks: list[Block] = []
        self.title = ""
        self._text: list[str] = []
        self._tables: list[_OpenTable] = []
        self._heading = 0
        self._open = dict.fromkeys([*_UNSEEN, "title", "pre", "blockquote"], 0)
        self._link = ""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = dict(attrs)
        if tag in _BLOCKS or tag in _HEADINGS or tag in ("table", "tr", "td", "th"):
            self._end_paragraph()
            self._heading = _HEADINGS.get(tag, 0)
        if tag in self._open:
            self._open[tag] += 1
        elif tag == "br":
            self._text.append("\n")
        elif tag == "dd":
            self._text = ["".join(self._text).rstrip(": "), ": "] if self._text else []
        elif tag == "a" and (target := attributes.get("href") or "").startswith(("mailto:", "tel:")):
            self._link = unquote(target.partition(":")[2].partition("?")[0])
        elif tag == "input" and attributes.get("type", "text") in ("text", "email", "tel", "date", "number"):
            self._text.append(f" {attributes.get('value') or ''} ")
        elif tag == "table":
            self._tables.append(_OpenTable())
        elif self._tables and tag in ("tr", "td", "th"):
            self._start_cell_or_row(tag, self._tables[-1])

    def handle_endtag(self, tag: str) -> None:
        if (tag in _BLOCKS and tag != "dt") or tag in _HEADINGS or tag in ("table", "dd"):
            self._end_paragraph()
            self._heading = 0
        if tag in self._open:
            self._open[tag] = max(0, self._open[tag] - 1)
        elif tag == "a":
            if self._link and self._link not in "".join(self._text[-3:]).replace(" ", ""):
                self._text.append(f" ({self._link})")
            self._link = ""
        elif tag == "table" and self._tables:
            self._end_table()

    def handle_data(self, data: str) -> None:
        if self._open["title"]:
            self.title = " ".join(tidy(f"{self.title} {data}").split())
        elif not any(self._open[tag] for tag in _UNSEEN):
            self._text.append(data if self._open["pre"] else re.sub(r"\s+", " ", data))

    def close(self) -> None:
        super().close()
        self._end_paragraph()
        while self._tables:
            self._end_table()

    def _start_cell_or_row(self, tag: str, table: _OpenTable) -> None:
        if tag == "tr" or not table.rows:
            table.rows.append([])
        if tag != "tr":
            table.rows[-1].append([])
        if tag == "td" and len(table.rows) == 1:
            table.has_header = False

    def _end_paragraph(self) -> None:
        text, self._text = tidy("".join(self._text)), []
        if not text:
            return
        if self._tables and self._tables[-1].rows and self._tables[-1].rows[-1]:
            self._tables[-1].rows[-1][-1].append(text)
        elif self._heading:
            self.blocks.append(Line(" ".join(text.split()), self._heading))
        else:
            self.blocks += lines_of(text, quoted=bool(self._open["blockquote"]))

    def _end_table(self) -> None:
        table = self._tables.pop()
        rows = [["\n\n".join(cell) for cell in row] for row in table.rows if any(row)]
        self.blocks.append(Table(rows, table.has_header))
