"""Asking about no one in place of a protected person, so that the answer is the one for an unknown person.

Words become invented words and digits become zeros, since a random number might be someone else's. What the answer
repeats of them is put back as the caller wrote it.
"""

import re
from collections.abc import Iterable

from sidedoor.leaks.screening.figures import dates_in
from sidedoor.leaks.screening.names.spellings import PARTICLES
from sidedoor.leaks.screening.plain import Plain, ascii_of
from sidedoor.leaks.screening.prints import Hasher
from sidedoor.leaks.spelling.tokens import Span
from sidedoor.leaks.spelling.words import STREET_WORDS, TITLES
from sidedoor.subjects.spotting.keys import EMAIL

_CONSONANTS, _VOWELS = "bdfgklmnprstv", "aeiou"
_KEPT_WORDS = {*PARTICLES, *TITLES, *STREET_WORDS, *STREET_WORDS.values(), *"name first last given family".split()}
_TAG_OR_WORD = re.compile(r"<[^<>]*>|[A-Za-z]{2,}")
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_NO_ONES_YEAR = "1887"
# Just below the largest 32-bit integer, which no table has counted up to.
_NO_ONES_NUMBER = 2_147_000_000
_SHORTEST_ZEROS = 6
_MOST_REMEMBERED = 10_000
_NO_ONES_FIGURES = (_NO_ONES_YEAR, "0" * _SHORTEST_ZEROS)


class StandIns:
    def __init__(self, hasher: Hasher) -> None:
        self._hasher = hasher
        self._written: dict[str, str] = {}
        self._names: set[str] = set()
        self._numbers: dict[int, int] = {}

    def __bool__(self) -> bool:
        return bool(self._written)

    def disguised(self, text: str, spans: Iterable[tuple[Span, bool]]) -> str:
        """The text with a stand-in for each span. Each span comes with whether it is a name."""
        addresses = [match.span() for match in EMAIL.finditer(text)] if "@" in text else []
        widened = {
            (next((one for one in addresses if one[0] <= span[0] < one[1]), span), is_name) for span, is_name in spans
        }
        parts, taken = [], 0
        for (start, end), is_name in sorted(widened, key=lambda one: (one[0][0], -one[0][1], not one[1])):
            if end > taken:
                start = max(start, taken)
                parts += [text[taken:start], self._stand_in(text[start:end], is_name)]
                taken = end
        return "".join([*parts, text[taken:]])

    def number(self, written: int) -> int:
        stand_in = _NO_ONES_NUMBER + self._hasher(f"stand-in|{written}") % 400_000
        self._numbers[stand_in] = written
        self._note(str(stand_in), str(written))
        return stand_in

    def restored_number(self, number: int) -> int:
        return self._numbers.get(number, number)

    def restored(self, text: str) -> str:
        pattern = self._pattern_for(text)
        return pattern.sub(self._as_written, text) if pattern else text

    def spans_in(self, text: str) -> list[Span]:
        pattern = self._pattern_for(text)
        return [found.span() for found in pattern.finditer(text)] if pattern else []

    def are_repeated_in(self, text: str) -> bool:
        """Whether a text holds any stand-in. A date or a phone number counts in another layout too."""
        given, written = _unspaced("|".join(self._written)), _unspaced(text)
        return bool(self.spans_in(text)) or any(one in given and one in written for one in _NO_ONES_FIGURES)

    def _pattern_for(self, text: str) -> re.Pattern[str] | None:
        small = text.lower()
        present = sorted((one for one in list(self._written) if one in small), key=len, reverse=True)
        return re.compile("|".join(map(_as_a_whole, present)), re.IGNORECASE | re.ASCII) if present else None

    def are_in(self, text: str) -> bool:
        return bool(self._names) and any(map(text.lower().__contains__, list(self._names)))

    def as_pronouns(self, text: str) -> str:
        """The text with "she" for each invented name, so that what is said of it does not pass as someone else's."""
        if not self.are_in(text):
            return text
        name = f"(?:{'|'.join(self._names)})"
        return re.sub(rf"\b{name}(?: {name})*\b", lambda found: "she".rjust(len(found[0])), text, flags=re.IGNORECASE)

    def _as_written(self, found: re.Match[str]) -> str:
        written = self._written[found[0].lower()]
        if found[0].isupper() and re.search("[A-Z]{3}", found[0]):
            return written.upper()
        if found[0].islower() and written.isalpha():
            return written.lower()
        return written.title() if found[0].istitle() and written.islower() and "@" not in written else written

    def _stand_in(self, written: str, is_name: bool) -> str:
        plain = ascii_of(written)
        if "@" in plain:
            stand_in = f"{self._invented(plain)}@example.org"
        elif plain.isdigit() and len(plain) < _SHORTEST_ZEROS and not _YEAR.fullmatch(plain):
            stand_in = str(self.number(int(plain)))
        elif _YEAR.fullmatch(plain) or any(span == (0, len(plain)) for span, _ in dates_in(Plain(plain))):
            stand_in = _YEAR.sub(_NO_ONES_YEAR, plain) if _YEAR.search(plain) else _zeros(plain)
        elif not is_name and re.search(r"\d", plain) and not re.search(r"(?<![\w-])[A-Za-z][a-z]{3,}(?![\w-])", plain):
            stand_in = _zeros(plain)
        elif re.search("[A-Za-z]{2}", plain):
            stand_in = self._in_other_words(written, plain, is_name)
        else:
            stand_in = self._invented(written).title()
        if "%20" in written:
            stand_in = stand_in.replace(" ", "%20")
        self._note(stand_in, written)
        return stand_in

    def _in_other_words(self, written: str, plain: str, is_name: bool) -> str:
        own_spelling = {ascii_of(word): word for word in re.findall(r"[^\W\d_]+", written)}
        is_one_word = plain.isalpha()

        def other_word(found: re.Match[str]) -> str:
            word = found[0]
            if word[0] == "<" or (word.lower() in _KEPT_WORDS and not is_one_word):
                return word
            invented = self._invented(word)
            self._note(invented, own_spelling.get(word, word))
            if is_name and invented in self._written:
                self._names.add(invented)
            if word.isupper():
                return invented.upper()
            return invented if word.islower() else invented.title()

        return _YEAR.sub(_NO_ONES_YEAR, _TAG_OR_WORD.sub(other_word, plain))

    def _invented(self, word: str) -> str:
        """An invented word. It is the same each time, so that it holds through a conversation of many requests."""
        number, letters = self._hasher(f"stand-in|{word.lower()}"), ""
        for choices in (_CONSONANTS, _VOWELS, "lnr", _CONSONANTS, _VOWELS, _CONSONANTS, _VOWELS, "klnrs"):
            number, chosen = divmod(number, len(choices))
            letters += choices[chosen]
        return letters

    def _note(self, stand_in: str, written: str) -> None:
        if len(stand_in) > 3 and (len(self._written) < _MOST_REMEMBERED or stand_in.lower() in self._written):
            self._written[stand_in.lower()] = written


def _unspaced(text: str) -> str:
    return re.sub(r"[ ().-]", "", text)


def _zeros(text: str) -> str:
    return re.sub(r"\d", "0", text)


def _as_a_whole(stand_in: str) -> str:
    """A pattern that finds a stand-in, but not as a part of a longer number."""
    before = ""
    if stand_in.isdigit():
        before = r"(?<![1-9.,:])(?<!00)" if stand_in[0] == "0" else r"(?<!\d)"
    after = r"(?!\d)" if stand_in[-1].isdigit() else ""
    return before + re.escape(stand_in) + after
