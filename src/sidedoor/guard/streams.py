"""Screening what arrives bit by bit."""

import codecs
import re
from collections.abc import AsyncIterator, Callable, Iterator
from itertools import accumulate
from typing import Any

from sidedoor.guard.sifting.deltas import delta_text
from sidedoor.guard.sifting.fields import MOST_CHARACTERS
from sidedoor.guard.sifting.records import DROPPED
from sidedoor.leaks.screening.paraphrases import sentence_spans

Sift = Callable[[Any], Any]

_ENDS_SENTENCE = re.compile(r"[.!?。！？][\"'”)]?\s*$")
_OPENS_STRUCTURE = re.compile(r"\s*(?:[{\[<|#*•`-]|\d+[.)]\s|[\w ]{1,30}:\s)")


class TextStream:
    """Holds a text to its end and screens it whole, since its last sentence may show whom the first is about.

    With `by_sentence`, prose is let go once the sentence after it is complete and clean. Lists, tables and JSON are
    still held, and so is all from the first thing that is not clean.
    """

    def __init__(self, sift: Sift, by_sentence: bool, may_be_items: bool = False) -> None:
        """With `may_be_items`, each chunk may be a text by itself, as a generator of search results gives them."""
        self._sift, self._may_be_items = sift, may_be_items
        self._held: list[str] = []
        self._size = self._tried_at = 0
        self._is_flowing = by_sentence
        self._is_within_limit = True

    def feed(self, chunk: str) -> list[str]:
        """The chunks that can be shown now."""
        self._held.append(chunk)
        self._size += len(chunk)
        if self._size > MOST_CHARACTERS:
            self._held, self._size, self._is_within_limit = [], 0, False
        # While much is held, it is looked at ever more rarely, so that the work grows with the text alone.
        is_due = self._size > self._tried_at * 1.2 or self._size < 2000
        may_end_sentence = re.search(r"[.!?。！？]", "".join(self._held[-3:]))
        if not (self._is_within_limit and self._is_flowing and is_due and may_end_sentence):
            return []
        self._tried_at, text = self._size, "".join(self._held)
        if not (count := self._chunks_before(_last_full_sentence(text))):
            return []
        self._is_flowing = self._sift(text) is text and self._are_clean_apart()
        if not self._is_flowing:
            return []
        shown, self._held = self._held[:count], self._held[count:]
        self._size, self._tried_at = sum(map(len, self._held)), 0
        return shown

    def close(self) -> list[str]:
        held, text = self._held, "".join(self._held)
        if not self._is_within_limit or not held:
            return []
        if self._are_items():
            kept = self._sift(held)
            held = [] if kept is DROPPED else kept
            text = "".join(held)
        kept = self._sift(text) if held else DROPPED
        if kept is DROPPED:
            return []
        return held if kept is text else [kept]

    def _chunks_before(self, place: int) -> int:
        return sum(end <= place for end in accumulate(map(len, self._held)))

    def _are_items(self) -> bool:
        """Whether the chunks are texts by themselves. Running text is cut beside white space.

        A chunk that is about her only when it stands alone is an item, however it looks.
        """
        if not self._may_be_items or len(self._held) < 2:
            return False
        is_cut = any(chunk[:1] in " \n,." or chunk.endswith((" ", "\n")) for chunk in self._held)
        if not is_cut:
            return True
        whole, phrases = "".join(self._held), [chunk for chunk in self._held if " " in chunk.strip()]
        return any(self._sift(one) is not one for one in phrases) and self._sift(whole) is whole

    def _are_clean_apart(self) -> bool:
        return not self._are_items() or self._sift(self._held) is self._held


def _last_full_sentence(text: str) -> int:
    """Where the last full sentence starts, if it and the one before are plain prose, and else 0."""
    if text.lstrip()[:1] in ("{", "[", "<"):
        return 0
    spaced = re.sub(r"(?<=[a-z]{2})\.(?=[A-Z][a-z])|[。！？]", "\n", text)
    complete = list(sentence_spans(spaced + "X"))[:-1]
    sentences = [text[start:end] for start, end in complete[-2:]]
    is_prose = all(_ENDS_SENTENCE.search(one) and not _OPENS_STRUCTURE.match(one) for one in sentences)
    return complete[-1][0] if len(sentences) == 2 and is_prose else 0


class ItemStream:
    """Screens a generator's items. Texts, bytes and a model's deltas are running text. All else is a record."""

    def __init__(self, sift: Sift, restore: Sift, by_sentence: bool) -> None:
        self._sift, self._restore, self._by_sentence = sift, restore, by_sentence
        self._text: TextStream | None = None
        self._decoder: codecs.IncrementalDecoder | None = None
        self._is_binary = False
        self._deltas: list[tuple[Any, str]] = []
        self._delta_size = 0

    def feed(self, item: Any) -> list[Any]:
        if isinstance(item, bytes):
            self._decoder = self._decoder or codecs.getincrementaldecoder("utf-8")(errors="replace")
            item = self._decoder.decode(item)
            self._is_binary |= "\ufffd" in item or "\0" in item
            if self._is_binary:
                return []
        if type(item) is str:
            self._text = self._text or TextStream(self._sift, self._by_sentence, may_be_items=not self._decoder)
            return self._shown(self._text.feed(item))
        if (text := delta_text(item)) is not None:
            self._delta_size += len(text)
            if self._delta_size <= MOST_CHARACTERS:
                self._deltas.append((item, text))
            return self._close_text()
        # A record among deltas, such as a count of tokens, does not end their text.
        if self._deltas:
            self._deltas.append((item, ""))
            return []
        return [*self._close_text(), *self._kept([item])]

    def close(self) -> list[Any]:
        return [*self._close_deltas(), *self._close_text()]

    def _close_text(self) -> list[Any]:
        text, self._text = self._text, None
        return self._shown(text.close()) if text and not self._is_binary else []

    def _close_deltas(self) -> list[Any]:
        """A delta cannot be rewritten, so those go that the screened text no longer has as they were."""
        if not self._deltas or self._delta_size > MOST_CHARACTERS:
            return []
        stream = TextStream(self._sift, by_sentence=False, may_be_items=True)
        for _, text in self._deltas:
            if text:
                stream.feed(text)
        kept = set(stream.close())
        return self._kept([item for item, text in self._deltas if not text or text in kept])

    def _kept(self, items: list[Any]) -> list[Any]:
        return [self._restore(kept) for kept in map(self._sift, items) if kept is not DROPPED]

    def _shown(self, chunks: list[str]) -> list[Any]:
        """The chunks, restored. If a stand-in is cut in two, they are joined."""
        shown, whole = list(map(self._restore, chunks)), self._restore("".join(chunks))
        shown = shown if "".join(shown) == whole else [whole]
        return [chunk.encode() for chunk in shown] if self._decoder else shown


def screened_iterator(
    items: Iterator[Any], stream: ItemStream, safe: Callable[[Exception], Exception]
) -> Iterator[Any]:
    """The items, screened. If the source fails, what is held is lost: half a record cannot be judged."""
    try:
        for item in items:
            yield from stream.feed(item)
    except Exception as error:
        failure = safe(error)
    else:
        yield from stream.close()
        return
    finally:
        if close := getattr(items, "close", None):
            close()
    raise failure


async def screened_async_iterator(
    items: AsyncIterator[Any], stream: ItemStream, safe: Callable[[Exception], Exception]
) -> AsyncIterator[Any]:
    try:
        async for item in items:
            for shown in stream.feed(item):
                yield shown
    except Exception as error:
        failure = safe(error)
    else:
        for shown in stream.close():
            yield shown
        return
    finally:
        if close := getattr(items, "aclose", None):
            await close()
    raise failure
