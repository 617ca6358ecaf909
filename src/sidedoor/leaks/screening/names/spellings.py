"""The keys under which a name is known: its words by their sound, in pairs, and written as one."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import product

from anyascii import anyascii

from sidedoor.leaks.screening.plain import UNSPACED, ascii_of
from sidedoor.leaks.screening.squeezed import squeeze
from sidedoor.leaks.spelling.words import TITLES, surprise
from sidedoor.subjects.spotting.people import in_speaking_order

PARTICLES = frozenset("van von de der den del della di da dos du la le bin bint ibn al el ter ten y of the".split())
# In the units of `surprise`: rarer than Marta or Jansen, and rarer than any word of everyday use.
RARE, VERY_RARE = 3.05, 3.5
FOREIGN_WORD = re.compile(r"[\u30a1-\u30fa\u30fc]+|[\u0370-\u0963\u0971-\u0dff\u10a0-\u10ff\uac00-\ud7af]+")

_SUFFIXES = {"jr", "sr", "ii", "iii", "phd", "md", "esq"}
_LONGEST_WORD = 40
_SHORTEST_NEAR = 4
_SHORTEST_SKELETON = 5
_ALIKE_GROUPS = {
    **dict.fromkeys(["tsch", "tch"], "k"),
    **dict.fromkeys(["sch", "sz"], "s"),
    **dict.fromkeys(["ou", "oo", "ue"], "u"),
    **{"cz": "k", "ee": "i", "ph": "f", "oe": "o", "ae": "a", "kh": "h", "x": "ks"},
}
_ALIKE_LETTERS = str.maketrans("cqzyjw", "kksiiv")
_DOUBLED = re.compile(r"(.)(?=\1)")
_CONSONANTS = str.maketrans("rfpbdgs", "lvvvtkk", "aeiouh")
_IS_UNSPACED = re.compile(rf"[{UNSPACED}\s]+")


def sound(word: str) -> str:
    """The same for Kowalczyk and Kovalchik, and for Muller and Mueller."""
    key = word[:_LONGEST_WORD].lower()
    for group, alike in _ALIKE_GROUPS.items():
        if group in key:
            key = key.replace(group, alike)
    return _DOUBLED.sub("", (key[:1] + key[1:].replace("h", "")).translate(_ALIKE_LETTERS))


def shortened(key: str) -> set[str]:
    """Two words are one slip apart if they agree once a letter is taken from either or both."""
    if len(key) < _SHORTEST_NEAR:
        return {key}
    return {key, *(key[:place] + key[place + 1 :] for place in range(len(key)))}


@lru_cache(maxsize=50_000)
def skeleton(word: str) -> str:
    """Its consonants by their kind, which is all that survives between Arabic, kana and Latin letters."""
    letters = re.sub(r"[^a-z]", "", anyascii(word).lower())
    return re.sub(r"(.)(?=\1)|t(?=k)", "", sound(re.sub(r"(?<=.)w(?![aeiou])", "", letters)).translate(_CONSONANTS))


def skeleton_key(first: str, second: str) -> str:
    parts = sorted([skeleton(first), skeleton(second)])
    return f"skeleton|{parts[0]} {parts[1]}" if all(parts) and len("".join(parts)) >= _SHORTEST_SKELETON else ""


def words_of(name: str) -> list[str]:
    """A name's words in small letters, without titles. 林美玲 gives lin and meiling."""
    if _IS_UNSPACED.fullmatch(name) and len(name.split()) == 1 and not "\u3040" <= name[0] <= "\u30ff":
        return [word for part in (name[0], name[1:]) if (word := squeeze(anyascii(part)))]
    spoken = in_speaking_order(name)
    plain = anyascii(spoken) if re.search(f"[{UNSPACED}]", name) else ascii_of(spoken)
    words = re.findall(r"[a-z]+", plain.lower())
    return [word for word in words if word not in TITLES | _SUFFIXES] or words


def exact_key(words: list[str]) -> str:
    return f"name|{' '.join(sorted(words))}"


def listed_key(name: str) -> str:
    """The key by which a person is found, to be added to or removed."""
    spelling = "".join(name.split()) if _IS_UNSPACED.fullmatch(name) else "".join(re.findall(r"\d", name))
    return f"listed|{exact_key(words_of(name))}|{spelling}"


def name_keys(name: str) -> Iterator[str]:
    words = words_of(name)
    yield from (listed_key(name), exact_key(words), *(f"part|{word}" for word in words))
    yield from _script_keys(name)
    main = [word for word in words if len(word) > 1 and word not in PARTICLES]
    if re.search(r"\d|@", name):
        yield f"joined|{squeeze(ascii_of(name))}"
    elif len(words) == 1:
        yield from (f"word|{sound(words[0])}", f"alone|{words[0]}", f"spelt|{words[0]}", "script|single")
        yield from (f"nearly|{key}" for key in shortened(sound(words[0])) if surprise(words[0]) >= VERY_RARE)
    elif len(main) > 1:
        yield from _full_name_keys(words, main, "-" in name)
    elif main:
        yield from (f"word|{sound(main[0])}", f"joined|{''.join(words)}", f"phrase|{''.join(words)}")


def _full_name_keys(words: list[str], main: list[str], has_hyphen: bool) -> Iterator[str]:
    given, family = main[0], main[-1]
    after_given = words[words.index(given) + 1 :]
    families = {family, "".join(after_given)}
    if len(main) > 2 and (has_hyphen or len(main) > 3 or surprise(main[-2]) >= RARE):
        families.add(main[-2])
    for first, last in product({given, "".join(main[:-1])}, families):
        yield from (f"word|{sound(first)}", f"word|{sound(last)}", f"pair|{sound(first)} {sound(last)}")
        yield from (f"near|{key}" for word in (first, last) for key in shortened(sound(word)))
        yield from (f"before|{key} {sound(last)}" for key in shortened(sound(first)))
        yield from (f"after|{sound(first)} {key}" for key in shortened(sound(last)))
        yield from (f"joined|{first}{last}", f"joined|{last}{first}", skeleton_key(first, last))
    yield from (f"family|{family}", f"initial|{given[0]} {family}", f"given|{given}")
    if surprise(family) >= VERY_RARE:
        yield f"joined|{given[0]}{family}"


def _script_keys(name: str) -> Iterator[str]:
    if _IS_UNSPACED.fullmatch(name):
        parts = re.split(r"[\s・]+", name.strip())
        for characters in {"".join(parts), "".join(reversed(parts))}:
            yield from (f"opens|{characters[:2]}", f"characters|{characters}", "script|unspaced")
            yield from (f"character|{character}" for character in characters)
    if FOREIGN_WORD.search(name):
        yield "script|foreign"
