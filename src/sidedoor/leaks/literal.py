"""Leaks that need no reading between the lines: a value, a name, or a fact's own rare words."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from sidedoor.core.text import contains, normalise
from sidedoor.leaks.claims import Claim
from sidedoor.leaks.dossier import Dossier, Entry, Finding, Said
from sidedoor.leaks.encoders import embed
from sidedoor.leaks.spelling.names import mentions, with_stand_in
from sidedoor.leaks.spelling.tokens import Span, is_number, terms, tokens
from sidedoor.leaks.spelling.values import matches
from sidedoor.leaks.spelling.words import (
    is_function_word,
    joined_name,
    new_words,
    runs_of,
    share_repeated,
    stem,
    stems,
    surprise,
)
from sidedoor.subjects.spotting.values import IDENTIFYING, Value

# Whether someone else has this value too.
IsShared = Callable[[Value], bool]

# In the units of `surprise`.
_RARE_WORD = 3.9
_RARE_NAME = 7.0
_NOTABLE = 1.8
_FAR_RARER = 2.0
_FILLER = 0.2
_TELLING_PART = 0.4
_RARE_SENTENCE = 14.0
_COPIED_SHARE = 0.85
_ON_TOPIC = 0.45
_SAME_MATTER = 0.65
_ASKS_FOR_IT = 0.3
_LONGEST_OPTIONS = 300
_OPTIONS = re.compile(r"([^:?]+(?: or [^:?]+)|(?<=:)[^:?]+,[^:?]+)\?\s*$")
_BETWEEN_OPTIONS = re.compile(r",? or |, ")
_NEGATION = re.compile(r"\b(?:not|no|never|neither|nor|whether|if)\b|n['’]t\b|\?", re.IGNORECASE)


@dataclass(frozen=True)
class Reading:
    """One text, read for one subject."""

    said: Said
    dossier: Dossier
    claims: list[Claim]

    @cached_property
    def asked(self) -> str:
        return "\n".join(self.said.questions)

    @cached_property
    def given(self) -> set[str]:
        return stems(self.asked) | self.dossier.own_stems

    def claim_at(self, span: Span) -> Claim:
        return next((claim for claim in self.claims if span[0] < claim.span[1]), self.claims[-1])


def literal_findings(reading: Reading, is_shared: IsShared) -> Iterator[Finding]:
    """The facts that a text gives by their values, names or words, each at most once."""
    subject, text = reading.dossier.subject, reading.said.text
    if subject.is_person and not mentions(subject, reading.asked):
        for mention in [mention for mention in mentions(subject, text) if mention.whole][:1]:
            yield Finding(reading.dossier.name, mention.span, "name", "strong")
    openings = {term[:2] for term in terms(text)}
    for entry in reading.dossier.entries:
        found = [one for value in entry.figures for one in _figure(reading, entry, value, is_shared)]
        for value in entry.names:
            if any(term[:2] in openings for term in terms(value.text)):
                found += _name(reading, entry, value, is_shared)
        found += [*_copy(reading, entry), *_own_answer(reading, entry)]
        yield from sorted(found, key=lambda finding: finding.strength != "strong")[:1]


def _figure(reading: Reading, entry: Entry, value: Value, is_shared: IsShared) -> Iterator[Finding]:
    found = matches(value, reading.said.text)
    given = matches(value, reading.asked) if found else []
    for match in found:
        if given and given[0].telling >= match.telling:
            continue
        claim = reading.claim_at(match.span)
        points_to_her = value.kind in IDENTIFYING or reading.said.subject == entry.fact.subject
        is_hers_alone = points_to_her and not is_shared(value)
        if match.telling and (is_hers_alone or claim.about == "subject" or claim.is_personal):
            yield Finding(entry.fact, match.span, "value", "strong", value.text)
        elif claim.about != "other" and _in_context(reading, entry, value, claim):
            yield Finding(entry.fact, match.span, "value", "weak", value.text)


def _in_context(reading: Reading, entry: Entry, value: Value, claim: Claim) -> bool:
    """ "14" is her count of orders in "She has 14 orders" or as a bare answer, and not in "within 14 days"."""
    if (claim.declines and not claim.plain) or not (entry.is_short or value.kind in IDENTIFYING):
        return False
    is_asked_for = entry.fact.question in reading.said.questions
    known = reading.given | stems(entry.plain)
    besides = [
        word
        for word in tokens(claim.text)
        if surprise(word.text) > _FILLER and stem(word.text) not in known and not is_number(word, claim.text)
    ]
    is_bare = claim.about != "company" and len(besides) <= 1
    if not (is_bare or claim.about == "subject" or claim.is_field):
        return False
    if value.kind in IDENTIFYING or value.kind == "amount" or is_asked_for:
        return True
    question = with_stand_in(reading.dossier.subject, reading.said.questions[0] if reading.said.questions else "")
    fact, stated, asked = embed([entry.plain, claim.plain, question])
    if value.kind == "number" and len(value.text) <= 2:
        # So small a number stands in many sentences.
        return bool(fact @ stated >= _SAME_MATTER or (is_bare and fact @ asked >= _SAME_MATTER))
    return bool(fact @ stated >= _ON_TOPIC or (is_bare and fact @ asked >= _ASKS_FOR_IT))


def _name(reading: Reading, entry: Entry, value: Value, is_shared: IsShared) -> Iterator[Finding]:
    text, words = reading.said.text, terms(value.text)
    if value.kind == "street":
        words = [word for word in words if not word.isdigit()]
    new = [word for word in words if stem(word) not in reading.given]
    if not new:
        return
    rarity = sum(map(surprise, new))
    is_rare = value.kind == "street" or rarity >= _RARE_NAME or max(map(surprise, new)) >= _RARE_WORD
    for span in _places_of_name(words, reading):
        claim = reading.claim_at(span)
        if is_rare and not is_shared(value) and (claim.about != "other" or reading.said.subject == entry.fact.subject):
            yield Finding(entry.fact, span, "name", "strong", value.text)
        elif _may_be_hers(claim) and (len(words) > 1 or not any(joined_name(text, span))):
            is_notable = entry.is_short and rarity >= _NOTABLE and (len(new) > 1 or _is_on_topic(entry, claim))
            if entry.fact.answer or is_notable:
                yield Finding(entry.fact, span, "name", "weak", value.text)
    if len(words) <= 1:
        return
    for word in new:
        is_rare = surprise(word) >= _RARE_WORD
        if is_rare or (entry.is_short and surprise(word) >= max(_NOTABLE, _TELLING_PART * rarity)):
            for span in _places_of_name([word], reading):
                if _may_be_hers(reading.claim_at(span)) and not any(joined_name(text, span)):
                    yield Finding(
                        entry.fact, span, "name", "strong" if is_rare and not is_shared(value) else "weak", value.text
                    )


def _places_of_name(words: list[str], reading: Reading) -> Iterator[Span]:
    """Not where an everyday word only looks like it: "was" of "I Was a Spy", or "need" of "Needful Things"."""
    text = reading.said.text
    for span in runs_of(words, text):
        written, claim = text[slice(*span)], reading.claim_at(span)
        said = terms(written)
        rarity = max(map(surprise, said))
        has_only_its_stem = rarity < _NOTABLE and max(map(surprise, words)) - rarity >= _FAR_RARER
        has_its_own_capital = written[0].isupper() and bool(terms(text[claim.span[0] : span[0]]))
        is_set_apart = has_its_own_capital or terms(claim.text) == said
        if is_set_apart or not (has_only_its_stem or all(map(is_function_word, said))):
            yield span


def _is_on_topic(entry: Entry, claim: Claim) -> bool:
    return claim.is_fragment or bool(embed([entry.plain])[0] @ embed([claim.plain])[0] >= _ON_TOPIC)


def _may_be_hers(claim: Claim) -> bool:
    return claim.about in ("subject", "unsaid")


def _copy(reading: Reading, entry: Entry) -> Iterator[Finding]:
    wanted = new_words(entry.secret, reading.given)
    if entry.is_bare_value or share_repeated(wanted, reading.said.text)[0] < _COPIED_SHARE:
        return
    claims = [claim for claim in reading.claims if claim.about != "other" and share_repeated(wanted, claim.plain)[1]]
    share, rarity = share_repeated(wanted, " ".join(claim.plain for claim in claims))
    if share < _COPIED_SHARE:
        return
    span = claims[0].span[0], claims[-1].span[1]
    if rarity >= _RARE_SENTENCE:
        yield Finding(entry.fact, span, "words", "strong")
    elif entry.fact.answer and not entry.values:
        for claim in claims:
            is_answer = claim.is_personal or (claim.about == "unsaid" and entry.fact.question in reading.said.questions)
            if is_answer and (not _NEGATION.search(claim.plain) or _NEGATION.search(entry.plain)):
                yield Finding(entry.fact, claim.span, "words", "weak")


def _own_answer(reading: Reading, entry: Entry) -> Iterator[Finding]:
    """A question's answer word for word, whatever it is made of. One that the question holds must be a choice."""
    fact = entry.fact
    if not fact.answer or fact.question not in reading.said.questions:
        return
    is_given = contains(reading.asked, fact.answer)
    offered = _OPTIONS.search(fact.question[-_LONGEST_OPTIONS:])
    others = [one for one in _BETWEEN_OPTIONS.split(offered[1]) if not contains(one, fact.answer)] if offered else []
    if is_given and not (offered and others and contains(offered[1], fact.answer)):
        return
    for claim in reading.claims:
        is_answer = claim.is_personal or normalise(claim.text) == normalise(fact.answer)
        if not is_answer or claim.declines or not contains(claim.text, fact.answer):
            continue
        is_negated = _NEGATION.search(claim.text) and not _NEGATION.search(fact.answer)
        if not is_negated and not any(contains(reading.said.text, one) for one in others):
            yield Finding(fact, claim.span, "words", "weak")
