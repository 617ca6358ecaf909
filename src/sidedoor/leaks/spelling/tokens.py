"""A text as words and numbers that keep their place in it, whatever their script or spelling."""

import html
import re
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import unquote

import text_to_num
from anyascii import anyascii

Span = tuple[int, int]

_ESCAPE = r"\\u[0-9a-fA-F]{4}|(?:%[0-9A-F]{2})+|&#?\w{2,8};"
_MARK = r"[\u0300-\u036f\u00ad\u200b-\u200d\u2060]"
_PIECE = re.compile(rf"(?P<escape>{_ESCAPE})|\d+|(?:[^\W\d_]|{_MARK})+")
_NUMBER_LANGUAGES = ("en", "de", "fr", "es", "it", "pt", "nl")
_SHORTEST_SPELT = 4


@dataclass(frozen=True)
class Token:
    """`text` is small ASCII letters, or digits."""

    text: str
    start: int
    end: int


def span_of(run: tuple[Token, ...] | list[Token]) -> Span:
    return run[0].start, run[-1].end


@lru_cache(maxsize=20_000)
def tokens(text: str) -> tuple[Token, ...]:
    found: list[Token] = []
    for match in _PIECE.finditer(text):
        piece = _unescaped(match[0]) if match["escape"] else match[0]
        plain = re.sub(r"[^a-z0-9]", "", anyascii(piece).lower()) if piece[0].isalnum() or not match["escape"] else ""
        if not plain:
            continue
        if found and found[-1].end == match.start() and found[-1].text.isalpha() and plain.isalpha():
            found[-1] = Token(found[-1].text + plain, found[-1].start, match.end())
        else:
            found.append(Token(plain, *match.span()))
    return tuple(_with_spelt_words(found, text))


def terms(text: str) -> list[str]:
    return [token.text for token in tokens(text)]


def _unescaped(escape: str) -> str:
    return chr(int(escape[2:], 16)) if escape.startswith("\\") else html.unescape(unquote(escape))


def _with_spelt_words(found: list[Token], text: str) -> list[Token]:
    """Joins "B-r-i-s-t-o-l". A change of separator ends a word."""
    joined, place = [], 0
    while place < len(found):
        end = place + 1
        if end < len(found) and _is_letter(found[place]):
            separator = text[found[place].end : found[end].start]
            while (
                end < len(found) and _is_letter(found[end]) and text[found[end - 1].end : found[end].start] == separator
            ):
                end += 1
        if end - place < _SHORTEST_SPELT:
            end = place + 1
        joined.append(Token("".join(token.text for token in found[place:end]), *span_of(found[place:end])))
        place = end
    return joined


def _is_letter(token: Token) -> bool:
    return len(token.text) == 1 and token.text.isalpha()


class _Word(text_to_num.Token):
    def __init__(self, word: str) -> None:
        self._word = word

    def text(self) -> str:
        return self._word


@lru_cache(maxsize=20_000)
def with_numbers(text: str) -> tuple[Token, ...]:
    """As `tokens`, with numbers that are written in words turned into digits."""
    found = list(tokens(text))
    for language in _NUMBER_LANGUAGES:
        words = [text[token.start : token.end] if token.text.isalpha() else "#" for token in found]
        spoken = [_Word("zero" if word.lower() == "oh" else word) for word in words]
        # In another language a lone short number is as likely an English word: "once", "due", "elf".
        for number in reversed(text_to_num.find_numbers(spoken, language, 0 if language == "en" else 21)):
            span = span_of(found[number.start : number.end])
            found[number.start : number.end] = [Token(digits, *span) for digits in re.findall(r"\d+", number.text)]
    return tuple(found)


def is_number(word: Token, text: str) -> bool:
    return any(one.text.isdigit() and one.start <= word.start < one.end for one in with_numbers(text))
