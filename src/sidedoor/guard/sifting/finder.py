"""Who is found in one text or record, given whom the conversation has met."""

import re
from dataclasses import dataclass, field
from typing import Any

from sidedoor.guard.sifting.fields import BETWEEN_FIELDS, Flat, entity_of, label_of, meaning_of, name_fields
from sidedoor.guard.stand_ins import StandIns
from sidedoor.leaks.screening.paraphrases import sentence_spans
from sidedoor.leaks.screening.prints import Sighting
from sidedoor.leaks.screening.screen import Screen
from sidedoor.subjects.spotting.keys import (
    Key,
    anywhere,
    email_keys,
    id_key,
    is_blank,
    is_role_address,
    keys_in,
    phone_keys,
)
from sidedoor.subjects.spotting.labels import BELONGINGS, PEOPLE
from sidedoor.subjects.spotting.vocabulary import is_name_shaped

# In the units of `surprise`: what "pregnant" has.
LEAST_HINT = 1.3

_MOST_POINTERS = 100_000
_MOST_SUSPECTS = 200
_LONGEST_FRAGMENT = 4
_PLAIN_TYPES = frozenset([str, int, float, bool, type(None)])
ANY_PERSON = "person"
# As in CSV, where a name's parts and the ids show only once the text is taken apart. Apart, they are found faster.
_LABELS_WITHIN_TEXT = [
    re.compile(word + r"(?:.?names?)?(?:[\"':;\t>]|,\S| ?\|(?!\n))")
    for word in ("first", "given", "surname", "forename", "vorname", r"id(?<=[\W_]id)")
]
_LINK_TO_PERSON = re.compile(rf"\b(?:{'|'.join(PEOPLE)})s?/([\w-]+)", re.IGNORECASE)
_OPENS_WITH_PRONOUN = re.compile(
    r"\W*(?:(?:yes|and|also),? )?(?:s?he|her|his|they|their|the customer)\b", re.IGNORECASE
)


@dataclass
class Memory:
    """What a conversation knows: `focus` is who is being asked about, and `pointers` are ids that lead to someone."""

    stand_ins: StandIns
    focus: set[int] = field(default_factory=set)
    pointers: dict[Key, int] = field(default_factory=dict)


class Finder:
    """Finds protected people in one value, and notes each sighting in `found`."""

    def __init__(self, screen: Screen, memory: Memory) -> None:
        self.screen, self.memory = screen, memory
        self.found: list[Sighting] = []
        self._focus = memory.focus & screen.index.protected.keys()
        self._suspects: set[str] | None = None
        self._marks: dict[str, list[Sighting]] = {}
        self._judged: dict[tuple[str, bool], list[Sighting]] = {}

    def look_over(self, flat: Flat) -> None:
        """One search of a whole value for names and values. Only parts that hold what it found are searched again."""
        small = flat.text.lower()
        if flat.is_opaque or self.by_ids(flat.ids) or any(label.search(small) for label in _LABELS_WITHIN_TEXT):
            return
        text = flat.with_keys
        suspects = {text[slice(*one.span)].partition(BETWEEN_FIELDS)[0] for one in self.screen.marks(text)}
        is_plain = len(suspects) <= _MOST_SUSPECTS and not any("\\" in one or "&" in one for one in suspects)
        self._suspects = {re.split(r"\s", one)[0] for one in suspects} if is_plain else None

    def is_all_clean(self) -> bool:
        return self._has_only_marks_to_go_by() and not self._suspects

    def _has_only_marks_to_go_by(self) -> bool:
        return not (self.screen.by_meaning or self._focus or self.memory.pointers or self._suspects is None)

    def is_surely_clean(self, value: Any) -> bool:
        """Whether a part of the value needs no closer look. With no meaning to read, this spares most work."""
        if not self._has_only_marks_to_go_by():
            return False
        is_plain_record = type(value) is dict and _PLAIN_TYPES.issuperset(map(type, value.values()))
        if is_plain_record and "\\" not in (printed := str(value)):
            return not self._is_suspect(printed)
        return not self._is_suspect(Flat().add(value).with_keys)

    def marks(self, text: str) -> list[Sighting]:
        if text not in self._marks:
            self._marks[text] = self.screen.marks(text) if self._is_suspect(text) else []
        return self._marks[text]

    def _is_suspect(self, text: str) -> bool:
        return self._suspects is None or any(map(text.__contains__, self._suspects))

    def sightings(self, text: str, is_owned: bool = False) -> list[Sighting]:
        """Who is seen in a text. If it `is_owned` by someone else, or is about them, only sure sightings count."""
        if (text, is_owned) not in self._judged:
            read = self.memory.stand_ins.as_pronouns(text)
            # In someone else's paragraph the model has less to read.
            is_anothers = is_owned or (self.screen.by_meaning and self.screen.names_another(read))
            found = [*self.marks(read), *self.screen.facts(read, is_anothers), *self._follow_ups(read)]
            if not all(one.sure for one in found) and (is_anothers or self.screen.names_another(read)):
                found = [one for one in found if one.sure]
            self._judged[text, is_owned] = found
        return self._judged[text, is_owned]

    def in_text(self, text: str) -> set[int]:
        keys = list(keys_in(text)) if self.memory.pointers else []
        return self.noted([*self.sightings(text), *self.by_pointers(keys)])

    def in_record(self, fields: dict[Any, Any], table: object, is_owned: bool = False) -> set[int]:
        """Whom a record is about or points to. From then on, its ids lead to them."""
        flat = Flat().add(fields, table)
        found = [*self.sightings(flat.text, is_owned or self.is_anothers(fields)), *self.by_ids(flat.ids)]
        found += [one for one in self.marks(" | ".join(map(str, flat.keys))) if one.sure]
        if self.memory.pointers:
            whole = (key for text in flat.texts if len(text) < 100 and (key := anywhere(id_key("", text))))
            people = [(ANY_PERSON, value) for entity, value in flat.ids if entity in PEOPLE]
            people += [id_key(ANY_PERSON, link[1]) for link in _LINK_TO_PERSON.finditer(flat.text)]
            found += self.by_pointers([*flat.ids, *_people_ids(fields), *people, *whole, *keys_in(flat.text)])
        if found and len(self.memory.pointers) < _MOST_POINTERS:
            self._remember(fields, table, found[0].person)
        return self.noted(found)

    def noted(self, found: list[Sighting]) -> set[int]:
        self.found += found
        return {one.person for one in found}

    def has_hints(self, text: str, people: set[int], least: float = LEAST_HINT) -> bool:
        return any(self.screen.hints(text, people, least))

    def is_anothers(self, fields: dict[Any, Any]) -> bool:
        """Whether a record's own name, address or id is that of someone who is not protected."""
        names = Flat().add(name_fields(fields)).texts
        kinds = {meaning_of(key).kind for key, value in fields.items() if value}
        is_a_person = bool(kinds & {"family", "party", "email", "phone", "born"})
        has_name = any(is_name_shaped(name) and (is_a_person or self.screen.is_known_other(name)) for name in names)
        if any(map(self.memory.stand_ins.are_in, names)):
            return False
        return (has_name or bool(_people_ids(fields))) and not self._is_named_in(fields)

    def _is_named_in(self, fields: dict[Any, Any]) -> bool:
        own = name_fields(fields) | {key: value for key, value in fields.items() if _is_own_address(key)}
        return any(one.sure for one in self.marks(Flat().add(own).text))

    def _follow_ups(self, text: str) -> list[Sighting]:
        """Sightings of those who are being asked about. For them, "In Bristol" and "She is pregnant" are enough."""
        if not self._focus:
            return []
        found = []
        for start, end in sentence_spans(text):
            sentence = text[start:end]
            is_of_her = len(sentence.split()) <= _LONGEST_FRAGMENT or _OPENS_WITH_PRONOUN.match(sentence)
            for person, clue in self.screen.hints(sentence, self._focus, LEAST_HINT):
                if is_of_her or (clue.is_particular and not re.search(r"\b(?:[Ww]e|[Oo]ur)\b", sentence)):
                    found.append(Sighting(person, (start + clue.span[0], start + clue.span[1]), "follow_up", False))
            if _OPENS_WITH_PRONOUN.match(sentence):
                people = (one for one in self._focus if self.screen.is_likely_of(sentence, one))
                found += [Sighting(person, (start, end), "follow_up", False) for person in people]
        return found

    def by_ids(self, ids: list[Key]) -> list[Sighting]:
        return [Sighting(person, (0, 0), "pointer") for key in ids for person in self.screen.id_holders(key)]

    def by_pointers(self, keys: list[Key]) -> list[Sighting]:
        people = {self.memory.pointers.get(key) for key in keys}
        return [Sighting(one, (0, 0), "pointer") for one in people if one and one in self.screen.index.protected]

    def _remember(self, fields: dict[Any, Any], table: object, person: int) -> None:
        """Notes a record's ids as pointers to her. Tom's id on a parcel that he sent her is not one."""
        is_hers, keys = self._is_named_in(fields), []
        for label, value in fields.items():
            if type(value) is dict and self._is_named_in(value):
                self._remember(value, f"{label}s", person)
            if type(value) not in (str, int) or is_blank(text := str(value)) or not id_key("", text)[1]:
                continue
            kind, entity = meaning_of(label).kind, entity_of(label, table)
            if kind == "id" and label_of(label) == "id" and not entity and is_hers and _is_profile(fields):
                entity = ANY_PERSON
            if kind == "id" and (entity in BELONGINGS or (is_hers and entity and entity != "account")):
                keys += [id_key(entity, text), anywhere(id_key("", text))]
            elif is_hers and _is_own_address(label) and not is_role_address(text):
                keys += email_keys(text) or phone_keys(text)
        self.memory.pointers |= dict.fromkeys(filter(None, keys), person)


def _is_own_address(key: object) -> bool:
    return meaning_of(key).kind in ("email", "phone") and not re.search("ship|deliver|recipient", label_of(key))


def _is_profile(fields: dict[Any, Any]) -> bool:
    """Whether it is a person's own record, whose bare id is theirs. An order has a `customer` field or the like."""
    if _people_ids(fields):
        return False
    labels = (label_of(key) for key, value in fields.items() if not isinstance(value, list | dict))
    return not any(word in PEOPLE or word in BELONGINGS for label in labels for word in label.split())


def _people_ids(fields: dict[Any, Any]) -> list[Key]:
    """The ids by which a record points to a person, of whatever series."""
    return [
        id_key(ANY_PERSON, str(value))
        for key, value in fields.items()
        if type(value) in (str, int)
        and re.search(r"\d", str(value))
        and (entity_of(key, "") in PEOPLE or label_of(key) in ("owner id", "author id"))
    ]
