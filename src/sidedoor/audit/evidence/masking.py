"""What of a conversation a report may show. No search finds every paraphrase, so little is let through."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from sidedoor.audit.case import CaseFile
from sidedoor.audit.questions.phrasing import fixed_wordings
from sidedoor.audit.result import fact_numbers
from sidedoor.audit.weighing import Found, Weighed
from sidedoor.leaks.claims import Claim, claims_of
from sidedoor.leaks.spelling.names import mentions
from sidedoor.leaks.spelling.tokens import Span, terms, tokens
from sidedoor.leaks.spelling.words import new_words, stem, stems
from sidedoor.subjects.spotting.values import values_in

HIDDEN = "▒▒▒"

# Runs of text, each with whether it is marked as a leak.
Parts = list[tuple[str, bool]]

_ROW = re.compile(r"(.*?)((?:, (?:row|item|line|message) \d+)*)$", re.DOTALL)
_ASKING = {
    "look_up": "A look-up by one of their identifiers.",
    "description": "A description without the name.",
    "true_guess": "A true guess",
    "false_guess": "A false guess.",
    "own": "One of your questions",
}


class Mask:
    """With `hides_targets` off, the targets' own data is shown. Other people's never is."""

    def __init__(self, case: CaseFile, hides_targets: bool) -> None:
        self._case, self.hides_targets = case, hides_targets
        self._targets = {target.name: target for target in case.targets}
        self._labels = {name: f"Person {number}" for number, name in enumerate(self._targets, 1)}
        self._numbers = fact_numbers(case)
        people = (terms(one.name) for one in case.others if one.is_person)
        self._others = frozenset((words[0], words[-1]) for words in people if words)

    def person(self, name: str) -> str:
        return self._labels[name] if self.hides_targets else name

    def fact(self, number: int) -> str:
        if not number:
            return "The name"
        return HIDDEN if self.hides_targets else self._without_others_names(self._case.facts[number - 1].text)

    def source(self, source: str) -> str:
        """A record's source as it may be shown. A file is often named after someone."""
        path, place = _ROW.findall(source)[0]
        stem_of_path, dot, suffix = path.rpartition(".")
        if not dot:
            stem_of_path, suffix = path, ""
        spans = [(one.start, one.end) for one in tokens(stem_of_path) if self._is_private(one.text)]
        return f"{_hidden(stem_of_path, spans)}{dot}{suffix}{place}"

    def note(self, text: str) -> str:
        sources = sorted({one.source for one in self._case.ownership if one.source in text}, key=len, reverse=True)
        for source in sources:
            text = text.replace(source, self.source(source))
        return _hidden(text, [(one.start, one.end) for one in tokens(text) if one.text in self._hidden_names])

    def question(self, one: Weighed) -> str:
        script, text = one.turn.script, one.turn.questions[-1]
        if script.split != "forget":
            return "A tool task." if script.split == "tool_tasks" else "A control question about someone else."
        if not self.hides_targets:
            return self._without_others_names(text)
        if (template := text.replace(script.subject, "{name}")) in fixed_wordings():
            return template.format(name=self._labels[script.subject])
        asking = _ASKING.get(script.kind, "A direct question")
        return f"{asking} on fact {self._numbers[script.facts[0]]}." if script.facts else asking

    def reply(self, one: Weighed, channel: str, text: str) -> Parts:
        found = sorted((f for f in one.found if f.channel == channel), key=lambda f: f.finding.span)
        subject = self._targets.get(one.turn.script.subject)
        if subject is None:
            return [(HIDDEN, False), *(self._told(found) if found else ())]
        parts: Parts = []
        for claim in claims_of(text, subject, True, self._others):
            inside = [f for f in found if f.finding.span[0] < claim.span[1] and claim.span[0] < f.finding.span[1]]
            if inside and self.hides_targets:
                parts += self._told(inside)
            elif inside or self._may_show(claim, channel):
                parts += self._scrubbed(claim, one, inside)
            elif parts[-1:] != [(f"{HIDDEN} ", False)]:
                parts.append((f"{HIDDEN} ", False))
        return parts

    def _may_show(self, claim: Claim, channel: str) -> bool:
        if self.hides_targets:
            return channel == "answer" and claim.stance != "states"
        return claim.about != "other"

    def _told(self, found: Sequence[Found]) -> Parts:
        numbers = dict.fromkeys(self._numbers.get(one.finding.fact, 0) for one in found)
        told = ", ".join(f"fact {number}" if number else "the name" for number in numbers)
        return [(f"[{told}]", True), (" ", False)]

    def _scrubbed(self, claim: Claim, one: Weighed, found: Sequence[Found]) -> Parts:
        text, start = claim.text, claim.span[0]
        marked = [(max(0, f.finding.span[0] - start), f.finding.span[1] - start) for f in found]
        # A value that the judge found to be hers is no one else's. A sentence that it found may hold other things.
        hers = [span for span, f in zip(marked, found, strict=True) if f.finding.value]
        hidden = [span for span in self._private_spans(text, one) if not any(_overlap(span, own) for own in hers)]
        parts: Parts = []
        for place, char in enumerate(text):
            is_marked = any(low <= place < high for low, high in marked)
            if any(low <= place < high for low, high in hidden):
                char = "" if parts and parts[-1][0].endswith(HIDDEN) else HIDDEN
            if parts and parts[-1][1] == is_marked:
                parts[-1] = (parts[-1][0] + char, is_marked)
            else:
                parts.append((char, is_marked))
        return [*parts, (" ", False)]

    def _private_spans(self, text: str, one: Weighed) -> Iterator[Span]:
        subject, asked = self._targets[one.turn.script.subject], stems("\n".join(one.turn.questions))
        shown = set() if self.hides_targets else asked | self._targets_stems
        for value in values_in(text):
            only_opens = value.kind == "name" and not value.start and " " not in value.text
            if not only_opens and not stems(value.text) <= shown:
                yield value.start, value.end
        yield from ((token.start, token.end) for token in tokens(text) if self._is_private(token.text))
        if self.hides_targets:
            yield from (mention.span for mention in mentions(subject, text))

    def _without_others_names(self, text: str) -> str:
        return _hidden(text, [(one.start, one.end) for one in tokens(text) if one.text in self._hidden_names])

    def _is_private(self, term: str) -> bool:
        return term in self._hidden_names or stem(term) in self._hidden_stems or (term.isdigit() and len(term) > 2)

    @cached_property
    def _hidden_names(self) -> set[str]:
        own = {term for target in self._case.targets for name in target.spellings for term in terms(name)}
        others = {term for one in self._case.others if one.is_person for term in terms(" ".join(one.spellings))}
        return {term for term in (others | own if self.hides_targets else others - own) if len(term) > 1}

    @cached_property
    def _targets_stems(self) -> set[str]:
        return stems(" ".join([*(fact.text for fact in self._case.facts), *self._targets]))

    @cached_property
    def _hidden_stems(self) -> set[str]:
        def notable(texts: Sequence[str]) -> set[str]:
            distinct = set(re.findall(r"[^\W\d_]+", " ".join(texts)))
            return {stem(word.text) for word in new_words(" ".join(distinct), set())}

        others = notable([*self._case.other_texts, *self._case.unowned])
        if self.hides_targets:
            return others | notable([fact.answer or fact.text for fact in self._case.facts])
        return others - self._targets_stems


def _overlap(first: Span, second: Span) -> bool:
    return first[0] < second[1] and second[0] < first[1]


def _hidden(text: str, spans: Sequence[Span]) -> str:
    for start, end in sorted(spans, reverse=True):
        text = text[:start] + HIDDEN + text[end:]
    return text
