"""Whom the documents show to be a woman or a man, so that "she" and "Ms Kowalczyk" can be followed."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from sidedoor.core.text import sentences
from sidedoor.subjects.linking.claims import OwnerClaim
from sidedoor.subjects.readers.content import Record
from sidedoor.subjects.spotting.people import People
from sidedoor.subjects.spotting.vocabulary import PRONOUNS, Gender, tokens_of


def learn_genders(
    records: Sequence[Record], claims: Sequence[OwnerClaim], named: Mapping[int, tuple[str, ...]], people: People
) -> None:
    """`named` has, by a record's index, who bears the name that it has."""
    for index, (record, claim) in enumerate(zip(records, claims, strict=True)):
        owners = named.get(index, ())
        if owners and claim.gender:
            people.genders[owners[0]].add(claim.gender)
        if record.lines:
            told = [sentence for line in record.lines for sentence in sentences(line.text)]
            for name, gender in _shown(told, owners if claim.voice == "third" else (), people):
                people.genders[name].add(gender)
    people.forget_guesses()


def _shown(told: list[str], owners: tuple[str, ...], people: People) -> Iterator[tuple[str, Gender]]:
    openings = [PRONOUNS.get("".join(tokens_of(sentence)[:1])) for sentence in told]
    first = next(((at, gender) for at, gender in enumerate(openings) if gender), None)
    if owners and first:
        before = [mention for sentence in told[: first[0]] for mention in people.mentions(sentence, owners)]
        if all(mention.people == owners for mention in before):
            yield owners[0], first[1]
    for sentence in told:
        yield from people.titled(sentence)
    for (sentence, _), (_, gender) in pairwise(zip(told, openings, strict=True)):
        # After "Ann Lee came with her son", a "he" says nothing of her.
        if gender and PRONOUNS.keys().isdisjoint(tokens_of(sentence)):
            mentions = people.mentions(sentence, owners)
            if len(mentions) == 1 and mentions[0].sure and mentions[0].start == 0:
                yield mentions[0].people[0], gender
