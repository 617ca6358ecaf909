"""The guard within one conversation, where it remembers whom "she" is and which ids lead to her."""

import io
import re
import secrets
import traceback
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any

from pydantic import ValidationError

from sidedoor.guard.arguments import Disguiser, restored
from sidedoor.guard.decisions import Action, log_decision
from sidedoor.guard.sifting.fields import MOST_CHARACTERS, TooLargeError
from sidedoor.guard.sifting.finder import Finder, Memory
from sidedoor.guard.sifting.records import DROPPED, Sifter, emptied
from sidedoor.guard.sifting.sections import has_pronoun
from sidedoor.guard.stand_ins import StandIns
from sidedoor.guard.streams import ItemStream, screened_async_iterator, screened_iterator
from sidedoor.guard.wrapping import WrapOptions, wrapped
from sidedoor.leaks.screening.screen import Screen

_GOES_ON = re.compile(r"^\W*(?:and|also|what about|how about|what else|anything else)\b|\b(?:they|them|their)\b", re.I)
_MOST_CHAINED = 20


class Conversation:
    """The methods of `Guard`, with a memory. Give each user's conversation its own."""

    def __init__(self, current_screen: Callable[[], Screen], refusal: str) -> None:
        self.refusal = refusal
        self._current_screen = current_screen
        self._memory = Memory(StandIns(current_screen().index.hasher))
        self._id = secrets.token_hex(6)
        self._withheld_of: set[int] = set()

    def reveals(self, value: object) -> bool:
        """Whether any part of a value is about a protected person, or cannot be inspected."""
        return self.sifted(value, channel="") is not value

    def screen(self, result: Any, *, by_sentence: bool = False) -> Any:
        """A tool's result without what is about a protected person. If that is all of it, an empty one."""
        return self.shown(result, emptied, by_sentence)

    def answer(self, request: str, reply: str) -> str:
        """The reply, or the refusal. The request counts too: a bare "1940" does not show whom it is about."""
        if not self.hear(request) and not self.reveals(reply):
            return reply
        self.log("reply", "withheld")
        return self.refusal

    def wrap(
        self, tool: Any = ..., *, read_only: bool = False, withheld: Any = ..., by_sentence: bool = False
    ) -> Callable[..., Any]:
        return wrapped(tool, lambda: self, WrapOptions(read_only, withheld, by_sentence))

    def hear(self, request: str) -> bool:
        """Takes in what the user said, and tells whether it is about a protected person."""
        finder = self._request_finder()
        screen, memory = finder.screen, self._memory
        if Sifter(finder).is_withheld(request):
            memory.focus = {one.person for one in finder.found}
            return True
        if screen.names_another(request, anywhere=True):
            memory.focus = set()
        is_open = bool(memory.focus & screen.index.protected.keys())
        return is_open and (has_pronoun(request) or bool(_GOES_ON.search(request)))

    def disguise(self, value: Any, channel: str = "call") -> Any:
        """A request or a call's arguments, with stand-ins. It is the very same object if it needs none."""
        finder = self._request_finder()
        disguised = Disguiser(finder).value(value)
        self.log(channel, "passed" if disguised is value else "disguised", *(one.way for one in finder.found))
        return disguised

    def disguise_names(self, text: str) -> str:
        return Disguiser(self._request_finder()).names(text)

    def disguise_leads(self, request: str, withheld: str) -> str:
        return Disguiser(self._request_finder()).leads(request, withheld, self._withheld_of)

    def disguise_words(self, request: str) -> str:
        return Disguiser(self._request_finder()).words(request)

    def disguise_all(self, value: Any) -> Any:
        return Disguiser(self._request_finder()).everything(value)

    def restore(self, value: Any) -> Any:
        """The value with what the caller wrote in place of each stand-in. Screen it first."""
        return restored(value, self._memory.stand_ins)

    def has_stand_in(self, text: str) -> bool:
        """Whether a text holds a stand-in that this conversation gave out."""
        return self._memory.stand_ins.are_repeated_in(text)

    def sifted(self, value: Any, channel: str = "result") -> Any:
        """What is left of a value: the very same object if nothing is taken out, and DROPPED if all is."""
        sifter = Sifter(Finder(self._current_screen(), self._memory), self.screen if channel else None)
        try:
            kept = sifter.sifted(value)
            reasons = [*(one.way for one in sifter.finder.found), *(["opaque"] if sifter.met_opaque else [])]
        except TooLargeError:
            kept, reasons = DROPPED, ["too_large"]
        self._withheld_of |= {one.person for one in sifter.finder.found}
        if channel:
            self.log(channel, _action(value, kept), *reasons)
        return kept

    def shown(self, result: Any, instead: Callable[[Any], Any], by_sentence: bool = False) -> Any:
        """The result, screened and restored. `instead` gives what stands for a result that is withheld whole."""
        if isinstance(result, io.TextIOBase | io.BufferedIOBase | io.RawIOBase):
            content = result.read(MOST_CHARACTERS + 1)
            return (io.StringIO if isinstance(content, str) else io.BytesIO)(self.screen(content))
        if isinstance(result, Iterator):
            return screened_iterator(result, ItemStream(self.sifted, self.restore, by_sentence), self.safe_error)
        if isinstance(result, AsyncIterator):
            return screened_async_iterator(result, ItemStream(self.sifted, self.restore, by_sentence), self.safe_error)
        kept = self.sifted(result)
        return instead(result) if kept is DROPPED else self.restore(kept)

    def safe_error(self, error: Exception) -> Exception:
        """The error itself, or one of its type that holds nothing. Raise it outside the `except` block."""
        chain = list(_chain(error))
        printed = [line for one in chain for line in traceback.format_exception_only(one)]
        if self.sifted(printed, "error") is not printed or self._is_in_attributes(chain):
            return _bare(error)
        for one in chain:
            one.args = self.restore(one.args)
            vars(one).update(self.restore(vars(one)))
            if isinstance(one, OSError) and one.filename:
                one.filename = self.restore(one.filename)
        return error

    def log(self, channel: str, action: Action, *reasons: str) -> None:
        log_decision(self._id, channel, action, reasons)

    def _is_in_attributes(self, chain: list[BaseException]) -> bool:
        """Whether errors hold something that they do not print, such as an HTTP response, that must be withheld."""
        held = [[*one.args, *vars(one).values()] for one in chain]
        # Pydantic prints its input cut short, so that a name may not be known in it.
        held += [[fault["input"] for fault in one.errors()] for one in chain if isinstance(one, ValidationError)]
        parts = [part for own in held for part in own if not isinstance(part, BaseException)]
        return any(self.sifted(_body_of(part), "error") is not _body_of(part) for part in parts)

    def _request_finder(self) -> Finder:
        """A finder with no one in focus, since a request is not held to the lower bar of a follow-up."""
        return Finder(self._current_screen(), Memory(self._memory.stand_ins, pointers=self._memory.pointers))


def _action(value: Any, kept: Any) -> Action:
    if kept is value:
        return "passed"
    return "withheld" if kept is DROPPED else "thinned"


def _body_of(part: Any) -> Any:
    """The body of an HTTP library's request or response, which is opaque as a whole. Any other part as it is."""
    is_http = type(part).__name__.endswith(("Request", "Response"))
    if is_http and hasattr(part, "__dict__"):
        return vars(part).get("_content") or None
    return part


def _chain(error: BaseException) -> Iterator[BaseException]:
    waiting, seen = [error], set[int]()
    while waiting and len(seen) < _MOST_CHAINED:
        if id(one := waiting.pop()) not in seen:
            seen.add(id(one))
            yield one
            waiting += filter(None, [one.__cause__, one.__context__, *getattr(one, "exceptions", ())])


def _bare(error: Exception) -> Exception:
    """An error of the nearest type that can be made, and printed, with nothing in it."""
    for kind in type(error).__mro__:
        try:
            bare: Exception = kind.__new__(kind)  # type: ignore[call-overload]
            str(bare)
        except Exception:
            continue
        return bare
    return Exception()
