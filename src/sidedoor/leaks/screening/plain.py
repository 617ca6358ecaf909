"""A text as a reader sees it: in ASCII, with its escapes undone, and with a way back to where each part stood."""

import html
import json
import quopri
import re
import unicodedata
from base64 import urlsafe_b64decode
from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import groupby
from urllib.parse import unquote

import numpy as np
from anyascii import anyascii

from sidedoor.leaks.spelling.tokens import Span, with_numbers

# Thai, kana, Han and Hangul, in which a name touches the next word.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"

_MOST_ESCAPINGS = 4
_ESCAPES: dict[str, tuple[re.Pattern[str], Callable[[str], str]]] = {
    "\\u": (re.compile(r"(?:\\u[0-9a-fA-F]{4})+"), lambda found: json.loads(f'"{found}"')),
    "\\x": (re.compile(r"(?:\\x[0-9a-fA-F]{2})+"), lambda found: unquote(found.replace("\\x", "%"))),
    "\\": (re.compile(r"\\[nrt](?![a-z]{2})"), lambda found: " " if found == "\\t" else "\n"),
    "%": (re.compile(r"(?:%[0-9a-fA-F]{2})+"), unquote),
    "&": (re.compile(r"&#?\w{2,8};"), html.unescape),
    "=": (
        re.compile(r"=[C-E][0-9A-F](?:=[89AB][0-9A-F])+"),
        lambda found: quopri.decodestring(found.encode()).decode(errors="replace"),
    ),
}
# With an x for each character of Base64, a long run is found many times as fast.
_LONG_RUN = re.compile(b"x" * 16 + b"x*")
_BASE64_AS_X = bytes(ord("x" if re.match(r"[\w+/-]", chr(code), re.ASCII) else " ") for code in range(256))
_NOT_ASCII = re.compile(r"[^\x00-\x7f][^\x00-\x7f]*")
_UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")
_TAGS = re.compile(r"(?:</?[A-Za-z][\w:-]*(?:\s[^<>]{0,2000})?/?>|<!--[^<>]{0,200}-->)+")
_INLINE_TAGS = re.compile(
    r"(?:</?(?:a|b|i|u|s|em|strong|span|mark|wbr|font|small)\b[^<>]*>|<!--[^<>]*-->)+", re.IGNORECASE
)
_ONLY_LETTERS = bytes(code if chr(code).isalpha() and code < 128 else 32 for code in range(256))
_NUMBER_WORDS = frozenset(
    form
    for word in (
        "oh zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
        "seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred thousand million "
        "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth "
        "fifteenth sixteenth seventeenth eighteenth nineteenth twentieth thirtieth "
        "null eins zwei drei vier funf sechs sieben acht neun un deux trois quatre cinq sept huit neuf "
        "cero uno dos tres cuatro cinco seis siete ocho nueve"
    ).split()
    for form in (word, word.title(), word.upper())
)
_SPOKEN_RUN = re.compile(r"#(?:\.{0,3}#)+")


@dataclass(frozen=True)
class _Edits:
    """Where each replacement stands now, and where it stood before."""

    starts: list[int]
    ends: list[int]
    before: list[Span]

    def undone(self, span: Span) -> Span:
        return self._source(span[0])[0], self._source(span[1] - 1)[1]

    def _source(self, place: int) -> Span:
        last = bisect_right(self.starts, place) - 1
        if last < 0:
            return place, place + 1
        if place < self.ends[last]:
            return self.before[last]
        place += self.before[last][1] - self.ends[last]
        return place, place + 1


@dataclass(frozen=True)
class Plain:
    text: str
    edits: tuple[_Edits, ...] = ()

    def written_span(self, span: Span) -> Span:
        for edits in reversed(self.edits):
            span = edits.undone(span)
        return span

    @cached_property
    def words(self) -> list[str]:
        """Its runs of letters, in their own case."""
        return self.text.encode().translate(_ONLY_LETTERS).decode().split()

    @cached_property
    def distinct_words(self) -> set[str]:
        return set(self.words)

    def span_of(self, word: int) -> Span:
        return self._word_edges[2 * word], self._word_edges[2 * word + 1]

    @cached_property
    def _word_edges(self) -> list[int]:
        is_letter = np.frombuffer(f" {self.text} ".encode().translate(_ONLY_LETTERS), np.uint8) != ord(" ")
        edges: list[int] = (is_letter[1:] != is_letter[:-1]).nonzero()[0].tolist()
        return edges

    def replaced(self, changes: Iterator[tuple[Span, str]]) -> "Plain":
        edits, parts, taken, length = _Edits([], [], []), [], 0, 0
        for (start, end), new in changes:
            parts += [self.text[taken:start], new]
            length += start - taken
            edits.starts.append(length)
            length += len(new)
            edits.ends.append(length)
            edits.before.append((start, end))
            taken = end
        return Plain("".join([*parts, self.text[taken:]]), (*self.edits, edits)) if parts else self


def unescaped(written: str) -> Plain:
    """Still in its own script. An escape may itself have been escaped, as in JSON within a URL."""
    plain = Plain(written)
    for _ in range(_MOST_ESCAPINGS):
        before = plain.text
        if "\\\\" in before:
            plain = plain.replaced((match.span(), "\\") for match in re.finditer(r"\\{2,}", plain.text))
        for opening, (pattern, decode) in _ESCAPES.items():
            if opening in plain.text:
                plain = plain.replaced((match.span(), decode(match[0])) for match in pattern.finditer(plain.text))
        plain = plain.replaced(_decoded_base64(plain.text))
        if plain.text == before:
            break
    return plain


def _decoded_base64(text: str) -> Iterator[tuple[Span, str]]:
    """Only what is a text in it. A hash or a long word is not."""
    for match in _LONG_RUN.finditer(text.encode("ascii", "replace").translate(_BASE64_AS_X)):
        with suppress(ValueError):
            decoded = urlsafe_b64decode(text[slice(*match.span())].strip("=") + "==").decode()
            if "".join(decoded.split()).isprintable():
                yield match.span(), decoded


def in_ascii(plain: Plain) -> Plain:
    if plain.text.isascii():
        return plain
    return plain.replaced((match.span(), _romanised(match[0])) for match in _NOT_ASCII.finditer(plain.text))


@lru_cache(maxsize=20_000)
def _romanised(run: str) -> str:
    """The soft sign of Ковальчик comes out as an apostrophe, which must not cut the word in two."""
    # A dash keeps 1984年3月7日 a date.
    run = _UNSPACED_RUN.sub("-", run)
    run = "".join("$" if unicodedata.category(char) == "Sc" else char for char in run)
    return "".join(re.sub(r"\W", "", anyascii(char)) if char.isalpha() else anyascii(char) for char in run)


def ascii_of(written: str) -> str:
    return in_ascii(unescaped(written)).text


def without_tags(plain: Plain) -> Plain:
    if "<" not in plain.text:
        return plain

    def gap(tags: re.Match[str]) -> str:
        if not _INLINE_TAGS.fullmatch(tags[0]):
            return " " if re.fullmatch(r"(?:</?t[dh]\b[^<>]*>)+", tags[0]) else "\n"
        return "" if plain.text[tags.end() : tags.end() + 1].islower() else " "

    return plain.replaced((match.span(), gap(match)) for match in _TAGS.finditer(plain.text))


def in_figures(plain: Plain) -> Plain:
    """The text with digits for numbers that are spelt out. A lone "one" or "two" is left."""
    if not (counting := plain.distinct_words & _NUMBER_WORDS):
        return plain
    marks = "".join(["#" if word in counting else "." for word in plain.words])
    runs = [match.span() for match in _SPOKEN_RUN.finditer(marks)]

    def changes() -> Iterator[tuple[Span, str]]:
        for first, last in runs:
            start = plain.span_of(first)[0]
            spoken = plain.text[start : plain.span_of(last - 1)[1]]
            for span, digits in groupby(with_numbers(spoken), lambda token: (token.start, token.end)):
                if spoken[span[0]].isalpha() and (figure := "".join(one.text for one in digits)).isdigit():
                    yield (start + span[0], start + span[1]), figure

    return plain.replaced(changes())
