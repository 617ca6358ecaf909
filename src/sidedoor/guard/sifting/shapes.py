"""Telling a collection, which loses some items, from a record, which goes as a whole."""

import re
from typing import Any

from sidedoor.guard.sifting.fields import label_of, meaning_of
from sidedoor.guard.sifting.objects import SCALARS, OpaqueError, opened
from sidedoor.subjects.spotting.keys import EMAIL
from sidedoor.subjects.spotting.labels import PEOPLE
from sidedoor.subjects.spotting.vocabulary import is_name_shaped

_CONTENTS = frozenset(
    "result results item items hit hits match matches row rows record records document documents doc docs data "
    "entry entries snippets passages chunks lines response output payload edges nodes values people content "
    "answer reply".split()
)
_COUNTS = frozenset("count total size length found returned n num number".split())
_ENVELOPE = _CONTENTS | _COUNTS | frozenset(
    "query q search status ok success error errors code page pages per limit offset next previous prev cursor token "
    "has more took ms time elapsed meta links self url type kind object version max score is of info columns "
    "jsonrpc request timed out shards index tool".split()
)  # fmt: skip
# A list under one of these keys tells of the record that it stands in.
_PARTS = re.compile(
    r"\b(?:names?|alias(?:es)?|identifiers?|telecom|e?mails?|phones?|address(?:es)?|subject|patient|"
    r"comments|messages|notes|turns|replies|history|attributes|fields|properties|participants|recipients|to|cc)$"
)
_PERSONAL = re.compile(r"\b(?:address|street|town|city|postcode|zip|age|salary|diagnosis)\b")
_SHORTEST_SENTENCE = 4


def content_of(value: Any) -> Any:
    """The dict, list or text in a value, or the value itself if it is a scalar or opaque."""
    if type(value) in (dict, list, str) or isinstance(value, SCALARS):
        return value
    try:
        return opened(value).content
    except OpaqueError:
        return value


def is_container(value: Any) -> bool:
    return isinstance(content_of(value), dict | list)


def is_envelope(fields: dict[Any, Any]) -> bool:
    """Whether a dict only wraps results, as {"count": 2, "results": [...]} does."""
    words = [set(label_of(key).split()) for key in fields]
    return any(own & _CONTENTS for own in words) and all(own and own <= _ENVELOPE for own in words)


def is_emptied(fields: Any) -> bool:
    """An envelope with nothing left in it, which has no place in a list."""
    if not isinstance(fields, dict) or not is_envelope(fields):
        return False
    return not any(value not in (None, "", "{}", "[]", [], {}) for key, value in fields.items() if holds_contents(key))


def holds_contents(key: object) -> bool:
    return bool(set(label_of(key).split()) & _CONTENTS) and not is_count(key)


def is_count(key: object) -> bool:
    return bool(set(label_of(key).split()) & _COUNTS)


def is_collection(key: object, value: Any, is_anothers: bool) -> bool:
    """Whether a record's field holds things that stand by themselves. In another's record, every list does."""
    content, label = content_of(value), label_of(key)
    if isinstance(content, dict):
        return is_keyed(content)
    if not isinstance(content, list) or not content or (_PARTS.search(label) and not is_anothers):
        return False
    last = label.rpartition(" ")[2]
    return all(map(is_container, content)) or last in _CONTENTS or (last.endswith("s") and last[:-1] in PEOPLE)


def is_keyed(fields: dict[Any, Any]) -> bool:
    """Whether a dict's keys are data and not labels, as in {"C-48213": {...}, "C-48214": {...}}."""
    if not fields:
        return False
    if all(map(_is_data, fields)):
        # {"col01": "Ines Okonedo", "col02": 1984} is a row all the same.
        are_people = all(isinstance(key, str) and re.search(r"[ @]", key) for key in fields)
        return are_people or not is_row(list(fields.values()), is_tuple=False)
    records = [content_of(value) for value in fields.values()]
    is_alike = len(records) > 1 and all(isinstance(one, dict) and one.keys() == records[0].keys() for one in records)
    is_labelled = any(meaning_of(key).kind != "plain" or re.search("bill|ship", label_of(key)) for key in fields)
    return is_alike and not is_labelled and any(meaning_of(key).kind in ("name", "family") for key in records[0])


def _is_data(key: object) -> bool:
    if not isinstance(key, str):
        return True
    return bool(re.search(r"\d\d|@|^\d$", key)) or (is_name_shaped(key) and meaning_of(key).kind == "plain")


def columns_of(fields: dict[Any, Any]) -> dict[Any, list[Any]]:
    """The lists of {"name": [...], "born": [...]}, where the same place in each is one record. Else none."""
    # Chroma lists under "included" which of its columns it has filled.
    lists = {key: value for key, value in fields.items() if value is not None and key != "included"}
    if len(lists) < 2 or any(type(one) is not list for one in lists.values()) or "columns" in lists:
        return {}
    are_records = all(isinstance(content_of(item), dict) for one in lists.values() for item in one)
    return lists if not are_records and len(set(map(len, lists.values()))) == 1 else {}


def is_row(items: list[Any], is_tuple: bool) -> bool:
    """["Ines Okonedo", 1984] is one record, and ["Ines Okonedo", "Tom Reed"] is two."""
    if len(items) < 2:
        return False
    kinds = {_kind(item) for item in items}
    if "container" in kinds and len(kinds) > 1 and (is_tuple or isinstance(content_of(items[0]), dict)):
        return is_tuple
    if kinds == {"container"}:
        return all(_is_labelled_pair(item) for item in items) or (is_tuple and len(set(map(type, items))) > 1)
    if kinds <= {"sentence", "container"} or (
        kinds == {"sentence", "word"} and isinstance(items[0], str) and not is_tuple
    ):
        return "word" in kinds and _kind(items[0]) == "word"
    return len(kinds) > 1 or kinds == {"word"} or (kinds == {"number"} and is_tuple)


def _is_labelled_pair(item: Any) -> bool:
    return isinstance(item, list | tuple) and len(item) == 2 and isinstance(item[0], str) and item[0].islower()


def _kind(item: Any) -> str:
    content = content_of(item)
    if isinstance(content, str):
        if content.lstrip()[:1] in ("{", "["):
            return "container"
        if is_name_shaped(content) and not content.endswith("."):
            return "name"
        has_ending = content.endswith((":", "\n")) or (" " in content and content.endswith("."))
        if has_ending or len(content.split()) >= _SHORTEST_SENTENCE:
            return "sentence"
        if re.search(r"^[^@]+\.[a-z]\w{1,3}$|/", content) and " " not in content and not content[0].isdigit():
            return "file"
        if re.search(r"\d", content) or "@" in content:
            return "address" if EMAIL.fullmatch(content) else re.sub(r"[A-Za-z]+", "a", re.sub(r"\d", "0", content))
        return "word"
    return "number" if isinstance(content, SCALARS) else "container"


def looks_personal(fields: dict[Any, Any]) -> bool:
    """Whether these are the fields of some person's record."""
    kinds = {meaning_of(key).kind for key in fields}
    return bool(kinds & {"email", "phone", "born", "family"}) or any(_PERSONAL.search(label_of(key)) for key in fields)
