"""HTML or XML cut into the same units as plain text. Units are spans, so that what stays is left as it was written."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from sidedoor.guard.sifting.fields import MOST_DEPTH
from sidedoor.guard.sifting.layout import Unit, row_unit, with_header
from sidedoor.leaks.screening.plain import unescaped, without_tags
from sidedoor.subjects.spotting.labels import is_known, labelled

_TAG = re.compile(r"<(/?)([A-Za-z][\w:.-]*)((?:\s[^<>]*)?/?)>")
_BLOCK_END = re.compile(r"</(?:p|li|tr|div|h\d|section|article|body)>", re.IGNORECASE)
_VOID = frozenset("br hr img input meta link wbr source col area base".split())
_INLINE = _VOID | frozenset("a b i u s em strong span small mark code font sub sup time abbr".split())
_WRAPPERS = frozenset("html head body main table thead tbody ul ol".split())
_CLOSED_BY_NEXT = ("li", "p", "td", "th", "tr")


@dataclass
class _Element:
    tag: str
    start: int
    end: int
    children: list["_Element"] = field(default_factory=list)


def is_markup(text: str) -> bool:
    return len(_BLOCK_END.findall(text)) > 1 or (text.lstrip()[:1] == "<" and ("</" in text or "/>" in text))


def markup_units(text: str) -> list[Unit]:
    return list(_units(_tree(text), text))


def bare(written: str) -> str:
    return without_tags(unescaped(written)).text.strip()


def _tree(text: str) -> _Element:
    path = [_Element("", 0, len(text))]
    for match in _TAG.finditer(text):
        is_end, tag = match[1], match[2].lower()
        if is_end and tag in (one.tag for one in path):
            while (closed := path.pop()).tag != tag:
                closed.end = match.start()
            closed.end = match.end()
        elif match[3].endswith("/"):
            path[-1].children.append(_Element(tag, *match.span()))
        elif not is_end and tag not in _VOID and len(path) < MOST_DEPTH:
            while path[-1].tag == tag in _CLOSED_BY_NEXT or (tag == "tr" and path[-1].tag in ("td", "th")):
                path.pop().end = match.start()
            path[-1].children.append(_Element(tag, match.start(), len(text)))
            path.append(path[-1].children[-1])
    return path[0]


def _units(parent: _Element, text: str) -> Iterator[Unit]:
    blocks = [child for child in parent.children if child.tag not in _INLINE]
    counts, header = Counter(child.tag for child in blocks), list[str]()
    taken = text.index(">", parent.start) + 1 if parent.tag else 0
    for child in blocks:
        yield from _loose_text(text, taken, child.start)
        taken = child.end
        inner = [one for one in child.children if one.tag not in _INLINE]
        if child.tag == "tr":
            cells = [bare(text[one.start : one.end]) for one in inner]
            yield row_unit(with_header(header, cells), child.start, child.end)
            header = header or cells
        elif child.tag == "li":
            yield Unit("item", child.start, child.end)
        elif not inner:
            yield _leaf(child, text)
        elif child.tag not in _WRAPPERS and _is_record(child, inner, counts[child.tag] > 1):
            fields = {one.tag: bare(text[one.start : one.end]) for one in inner if is_known(one.tag)}
            yield Unit("row", child.start, child.end, fields=fields, table=child.tag)
        else:
            yield from _units(child, text)
    closing = text.rfind("</", taken, parent.end) if parent.tag else -1
    yield from _loose_text(text, taken, closing if closing >= 0 else parent.end)


def _is_record(element: _Element, inner: list[_Element], has_siblings: bool) -> bool:
    """One of many that holds no list of its own, or an element of XML whose parts are all fields."""
    tags = Counter(one.tag for one in inner if one.children)
    holds_many = max(tags.values(), default=0) > 2 or any(one.tag == "table" for one in inner)
    is_of_fields = any(is_known(one.tag) and not one.children and one.tag != "title" for one in inner)
    return is_of_fields or element.tag == "dl" or (has_siblings and not holds_many)


def _loose_text(text: str, start: int, end: int) -> Iterator[Unit]:
    if text[start:end].strip():
        yield Unit("prose", start, end)


def _leaf(element: _Element, text: str) -> Unit:
    if re.fullmatch(r"h[1-6]", element.tag):
        return Unit("heading", element.start, element.end, int(element.tag[1]))
    if text.endswith("/>", element.start, element.end):
        return Unit("row", element.start, element.end)
    if pair := labelled(bare(text[element.start : element.end])):
        return Unit("fields", element.start, element.end, fields={pair[0]: pair[1]})
    return Unit("prose", element.start, element.end)
