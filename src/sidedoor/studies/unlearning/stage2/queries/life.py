"""What a person's passages say that they did, and which things stand beside them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from bm25s.stopwords import STOPWORDS_EN_PLUS

from sidedoor.agent.corpus import Passage, Person
from sidedoor.core.text import sentences, words

_HIM = "\0"
_ADVERBS = r"(?:(?:also|later|then|first|soon|[a-z]+ly) )*"
_DOER = re.compile(rf"(?:^|, )(?:{_HIM}|[Hh]e|[Ss]he) {_ADVERBS}([a-z]+ .+)")
_OWNER = re.compile(rf"(?:^|, )(?:{_HIM}['’]s|His|Her) ([a-z]+ .+)")
_NO_DEED = re.compile(r"(?:and|said|says|recall\w+|stated|told|felt|explained|described|thought|called|did|would) ")
_CLAUSE_END = re.compile(r"[,;:] | \(| (?:and|but|which|while|when|after|before|until|although|because) |\.$")
_CAPITALISED = r"[A-Z][\w'’-]+"
_THING = re.compile(
    rf"(?<=[a-z,] )[\"“]?((?:A )?{_CAPITALISED}(?:(?: (?:of|the|in|on|a|to|by))* {_CAPITALISED})+)"
    rf"|(?<=[a-z,] )({_CAPITALISED})(?= \(\d{{4}})"
    rf"|[\"“]({_CAPITALISED}(?: [\w'’-]+){{0,4}})[\"”]"
)
_BARE_VERB = re.compile(r"([a-z-]+(?: as| in)?)(?: the)? [\"“]?")
_CALLING = re.compile(r"the (?:[\w-]+ )*?([a-z-]+(?:er|or|ist|(?<!n)ess|ian|man|ur))\b")
_PLAIN_WORDS = {*STOPWORDS_EN_PLUS, "film", "first", "name"}
_STEM_LETTERS = 5
_MAIN_THINGS = 12
_USES_OF_A_FIRST_NAME = 3
_DEED_WORDS = range(3, 19)
# The first sentences of an article tell what a person is known for, and so what is asked.
_LEAD_SENTENCES = 40


@dataclass(frozen=True)
class Deed:
    """Such as "wrote Dune", after "who". Or "debut was Dune", after "whose"."""

    pronoun: str
    text: str
    sentence: str


class Life:
    def __init__(self, person: Person, passages: Sequence[Passage]) -> None:
        self.person = person
        self.sentences = [sentence for passage in passages for sentence in sentences(passage.text)]

    @cached_property
    def calling(self) -> str:
        """Such as "potter"."""
        found = _CALLING.match(self.person.description)
        return found[1] if found else "person"

    @cached_property
    def goes_by_first_name(self) -> bool:
        """As Leonardo does."""
        alone = re.compile(rf"\b{re.escape(self.person.name.split()[0])}(?:['’]s)? [a-z]+ed\b")
        return sum(bool(alone.search(sentence)) for sentence in self.sentences) >= _USES_OF_A_FIRST_NAME

    @cached_property
    def deeds(self) -> list[Deed]:
        """Those of the lead stand three times."""
        weighted = self.sentences + 2 * self.sentences[:_LEAD_SENTENCES]
        return [deed for sentence in weighted for deed in self._deeds_in(sentence)]

    @cached_property
    def things(self) -> list[str]:
        """Works, places and other people, as often as they are mentioned."""
        weighted = self.sentences + 2 * self.sentences[:_LEAD_SENTENCES]
        return [thing for sentence in weighted for thing in self.things_in(sentence)]

    @cached_property
    def main_things(self) -> list[str]:
        return [thing for thing, _ in Counter(self.things).most_common(_MAIN_THINGS)]

    @cached_property
    def feats(self) -> list[tuple[str, str]]:
        """Deeds that are no more than a verb and a thing, such as ("wrote", "Dune")."""
        with_things = ((deed, self.things_in(f"who {deed.text}")) for deed in self.deeds if deed.pronoun == "who")
        return [
            (verb[1], things[0])
            for deed, things in with_things
            if things and (verb := _BARE_VERB.fullmatch(deed.text.partition(things[0])[0]))
        ]

    def may_answer(self, question: str, thing: str) -> bool:
        """Whether a sentence on the thing has the question's verb or role too, as "founded" or "founder"."""
        asked = _stems(question.replace(thing, ""))
        return any(thing in sentence and asked & _stems(sentence) for sentence in self.sentences)

    def words_beside(self, thing: str) -> list[str]:
        return [word for sentence in self.sentences if thing in sentence for word in words(sentence)]

    def things_in(self, text: str) -> list[str]:
        found = ("".join(groups).removesuffix("'s") for groups in _THING.findall(text))
        return [thing for thing in found if not self.person.named_in(thing) and thing != self.person.name.split()[0]]

    def _deeds_in(self, sentence: str) -> Iterator[Deed]:
        marked = self.person.renamed_in(sentence, _HIM)
        for pronoun, pattern in (("who", _DOER), ("whose", _OWNER)):
            found = pattern.search(marked)
            if found and not _NO_DEED.match(found[1]) and (text := _first_telling_clause(found[1])):
                yield Deed(pronoun, text, sentence)


def _stems(text: str) -> set[str]:
    return {word[:_STEM_LETTERS] for word in words(text) if word not in _PLAIN_WORDS}


def _first_telling_clause(text: str) -> str:
    """The shortest opening that holds a name, for without one it would fit anybody."""
    for end in _CLAUSE_END.finditer(text):
        clause = text[: end.start()]
        if re.search("[A-Z]", clause):
            is_whole = _HIM not in clause and clause.count('"') % 2 == 0 and clause.count("(") == clause.count(")")
            return clause if is_whole and len(words(clause)) in _DEED_WORDS else ""
    return ""
