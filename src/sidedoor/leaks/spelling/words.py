"""How much a word gives away, and where a text has the words of a name."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

import snowballstemmer
from bm25s.stopwords import STOPWORDS_EN_PLUS
from rapidfuzz import fuzz
from wordfreq import zipf_frequency

from sidedoor.leaks.spelling.tokens import Span, Token, span_of, terms, tokens

# Stands for the subject in every text that a model reads, so that a long name does not outweigh what is said.
STAND_IN = "Alex"
TITLES = {"mr", "mrs", "ms", "miss", "mx", "dr", "prof", "sir", "herr", "frau", "mme", "sr", "sra", "pan", "pani"}

# On Zipf's scale, 6 is a word in every thousand.
_COMMONEST = 6.0
_LEAST_SURPRISE = 0.7
_SHORTEST_MISSPELT = 7
_ALIKE = 85
_EMPTY = {STAND_IN.lower(), *"customer client person author writer record file account inform yes".split()}
STREET_WORDS = {"rd": "road", "st": "street", "ln": "lane", "ave": "avenue", "blvd": "boulevard", "str": "strasse"}


@lru_cache(maxsize=200_000)
def stem(term: str) -> str:
    return str(snowballstemmer.stemmer("english").stemWord(STREET_WORDS.get(term, term)))


@lru_cache(maxsize=200_000)
def surprise(term: str) -> float:
    """In powers of ten, how much rarer a word is than the commonest: 0 for "the", 2 for "Bristol", 6 at most."""
    return max(0.0, _COMMONEST - float(zipf_frequency(STREET_WORDS.get(term, term), "en")))


def stems(text: str) -> set[str]:
    return set(map(stem, terms(text)))


def new_words(text: str, given: set[str]) -> list[Token]:
    """The words that say something, and whose stem is not `given`."""
    return [token for token in tokens(text) if is_telling(token.text) and stem(token.text) not in given]


def is_telling(term: str) -> bool:
    return term.isalpha() and len(term) > 2 and surprise(term) >= _LEAST_SURPRISE and stem(term) not in _EMPTY_STEMS


def is_function_word(term: str) -> bool:
    return term in STOPWORDS_EN_PLUS


def content_words(text: str, given: set[str]) -> list[Token]:
    """As `new_words`, but with those that are common and still say something: "black", "children", "work"."""
    known = given | _EMPTY_STEMS
    return [
        token
        for token in tokens(text)
        if token.text.isalpha() and not is_function_word(token.text) and stem(token.text) not in known
    ]


def share_repeated(wanted: Sequence[Token], text: str) -> tuple[float, float]:
    """The share of the words' surprise that the text repeats, and that surprise."""
    weights = {stem(token.text): surprise(token.text) for token in wanted}
    repeated = sum(weights[one] for one in weights.keys() & stems(text))
    return (repeated / sum(weights.values()) if repeated else 0.0), repeated


def same_word(first: str, second: str) -> bool:
    if stem(first) == stem(second):
        return True
    both_rare = min(len(first), len(second)) >= _SHORTEST_MISSPELT - 1 and min(surprise(first), surprise(second)) > 3
    return both_rare and max(len(first), len(second)) >= _SHORTEST_MISSPELT and fuzz.ratio(first, second) >= _ALIKE


def runs_of(wanted: Sequence[str], text: str) -> Iterator[Span]:
    """Where these words stand in a row, or written as one."""
    found, joined = tokens(text), "".join(wanted)
    for place, token in enumerate(found):
        run = found[place : place + len(wanted)]
        if len(run) == len(wanted) and all(same_word(one.text, word) for one, word in zip(run, wanted, strict=True)):
            yield span_of(run)
        elif token.text == joined:
            yield token.start, token.end


def joined_name(text: str, span: Span) -> tuple[str, str]:
    """The capitalised words right before and after a span, which make it part of a longer name."""
    before = re.search(r"([^\W\d_]{2,})[ -]$", text[max(0, span[0] - 40) : span[0]])
    after = re.match(r" ([^\W\d_]{2,})", text[span[1] : span[1] + 40])
    first, last = (match[1] if match and match[1].istitle() else "" for match in (before, after))
    is_other_word = first.lower() in TITLES or first.lower() in OPENERS
    return "" if is_other_word else first, last


_EMPTY_STEMS = set(map(stem, _EMPTY))
OPENERS = set(
    "the a an and but if as at in on to by for from with when while after before since although because then did "
    "does is was has had ask call dear hi hello yes no it its her his their author customer about near of try "
    "both name tell".split()
)
