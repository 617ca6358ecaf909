"""Any text as ASCII that pdfLaTeX prints with no package, and the width that it then takes."""

import re
import unicodedata

from anyascii import anyascii

_COMMANDS = {
    **{char: "\\" + char for char in "&%$#_{}"},
    # After `\\` or a rule, a bare one would be read as an argument.
    **{char: "{" + char + "}" for char in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "†": r"\ensuremath{\dagger}",
    "‡": r"\ensuremath{\ddagger}",
    "§": r"\ensuremath{\mathsection}",
    "¶": r"\ensuremath{\mathparagraph}",
    "±": r"\ensuremath{\pm}",
    "→": r"\ensuremath{\rightarrow}",
    "\N{MINUS SIGN}": r"\ensuremath{-}",
    "\N{EN DASH}": r"\textendash{}",
    "\N{EM DASH}": r"\textemdash{}",
    "\N{LATIN SMALL LETTER DOTLESS I}": r"\i{}",
    **{char: rf"\{name}{{}}" for char, name in zip("ßæÆœŒøØłŁ", "ss ae AE oe OE o O l L".split(), strict=True)},
}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327", "`'^~=u.\"rHvdc", strict=True)
)
# In ems of Computer Modern at 8 pt, the widest that papers commonly use.
_WIDTHS = {
    **dict.fromkeys(".,:;'![]il|", 0.3),
    **dict.fromkeys(" -fj", 0.36),
    **dict.fromkeys("()rstI", 0.42),
    **dict.fromkeys("0123456789acegoz/_*†‡§¶\N{EN DASH}", 0.535),
    **dict.fromkeys("bdhknpquvxyJS", 0.595),
    **dict.fromkeys("mM%@", 0.98),
    **dict.fromkeys("W→\N{EM DASH}", 1.1),
}
_OTHER_WIDTH = 0.83


def escape(text: str) -> str:
    """The text as LaTeX. A letter that its standard fonts lack is transliterated."""
    escaped = "".join(map(_escape_char, _printable(text)))
    return re.sub(r"-(?=-)", "-{}", escaped)


def breakable(text: str) -> str:
    """As `escape`, for a paragraph in which a long name, such as a path, may have to be broken."""
    words = []
    for word in text.split():
        pieces = re.findall(r"[^/_,=]{1,20}[/_,=]*|[/_,=]+", word) if len(word) > 20 else [word]
        words.append(r"\allowbreak{}".join(map(escape, pieces)))
    return " ".join(words)


def ems(text: str) -> float:
    """An estimate of the text's width, which errs on the wide side."""
    return sum(_WIDTHS.get(char, _OTHER_WIDTH) for char in _printable(text))


def _printable(text: str) -> str:
    chars = unicodedata.normalize("NFC", " ".join(text.split()))
    return "".join(char if _can_print(char) else anyascii(char) for char in chars if char.isprintable())


def _can_print(char: str) -> bool:
    letter, *accents = list(unicodedata.normalize("NFD", char))
    return char in _COMMANDS or (letter.isascii() and all(accent in _ACCENTS for accent in accents))


def _escape_char(char: str) -> str:
    if char in _COMMANDS:
        return _COMMANDS[char]
    written, *accents = list(unicodedata.normalize("NFD", char))
    for accent in accents:
        written = f"\\{_ACCENTS[accent]}{{{written}}}"
    return written
