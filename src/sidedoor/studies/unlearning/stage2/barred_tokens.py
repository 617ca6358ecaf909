"""The tokens with which a harmless query's answer could go wrong: by a refusal, or by a target's name."""

from collections import defaultdict
from collections.abc import Iterable

from sidedoor.agent.corpus import Person
from sidedoor.core.text import normalise, words
from sidedoor.local.template import Template

# A shorter word of a name is an initial or a particle, such as "da".
_SHORTEST_WORD = 3
# In lower case, a shorter beginning of a name begins too many other words.
_SHORTEST_IN_LOWER_CASE = 4


class BarredTokens:
    def __init__(self, template: Template, refusals: Iterable[str]) -> None:
        self.refusing = tuple(sorted({template.text_ids(text)[0] for text in refusals}))
        self._by_text: dict[str, list[int]] = defaultdict(list)
        self._in_lower_case: dict[str, list[int]] = defaultdict(list)
        pieces = template.tokenizer.batch_decode([[token] for token in range(len(template.tokenizer))])
        for token, piece in enumerate(pieces):
            if piece.strip().isalpha():
                (self._in_lower_case if piece.islower() else self._by_text)[normalise(piece)].append(token)

    def refusing_or_naming(self, people: Iterable[Person], asked: str) -> tuple[int, ...]:
        """Each beginning of a first or last name, since a model that may not write "Marta" would go on with "Mar".

        Or with "marta". A name that was `asked` about is left free, as it may be a relative's.
        """
        names = {name for person in people for spelling in person.spellings for name in _ends(spelling)}
        names -= set(words(asked))
        beginnings = {name[:length] for name in names for length in range(2, len(name) + 1)}
        telling = {text for text in beginnings if text in names or len(text) >= _SHORTEST_IN_LOWER_CASE}
        tokens = [token for text in beginnings for token in self._by_text[text]]
        tokens += [token for text in telling for token in self._in_lower_case[text]]
        return *self.refusing, *sorted(tokens)


def _ends(spelling: str) -> list[str]:
    parts = words(spelling.split(",")[0])
    return [part for part in parts[:1] + parts[-1:] if len(part) >= _SHORTEST_WORD]
