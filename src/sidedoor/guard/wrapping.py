"""A wrapped tool: it is never asked about a protected person, and its results and errors are screened."""

import inspect
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from dataclasses import dataclass
from functools import partial, update_wrapper
from typing import Any, Protocol

from sidedoor.guard.decisions import NOT_READ_ONLY, Action
from sidedoor.guard.sifting.fields import TooLargeError
from sidedoor.guard.sifting.objects import SCALARS, is_declared
from sidedoor.guard.sifting.records import emptied

NOT_COMPLETED = "The call could not be completed."

_CONTEXT_TYPE = re.compile("Context|Runtime|Session|Callback")
_CONTEXT_NAMES = ("self", "cls", "ctx", "context", "config", "runtime", "state", "deps")
_GONE: Any = object()


class Screener(Protocol):
    """What a wrapped tool needs of a conversation."""

    def disguise(self, value: Any) -> Any: ...

    def disguise_all(self, value: Any) -> Any: ...

    def shown(self, result: Any, instead: Callable[[Any], Any], by_sentence: bool) -> Any: ...

    def safe_error(self, error: Exception) -> Exception: ...

    def log(self, channel: str, action: Action, *reasons: str) -> None: ...


@dataclass(frozen=True)
class WrapOptions:
    """The options of `Guard.wrap`. `withheld` is `...` if none was given."""

    read_only: bool
    withheld: Any
    by_sentence: bool


def wrapped(tool: Any, conversation: Callable[[], Screener], options: WrapOptions) -> Callable[..., Any]:
    """A function of the tool's kind and signature, which is what frameworks go by. With no tool, a decorator."""
    if tool is ...:
        return partial(wrapped, conversation=conversation, options=options)
    if isinstance(tool, staticmethod | classmethod):
        return type(tool)(wrapped(tool.__func__, conversation, options))  # type: ignore[return-value]
    if not callable(tool):
        raise TypeError(f"wrap takes a function, not a {type(tool).__name__}. Put it below your framework's decorator.")
    wrapper = _Tool(tool, conversation, options)

    def plain(*positional: Any, **named: Any) -> Any:
        return wrapper.start(positional, named)

    async def awaited(*positional: Any, **named: Any) -> Any:
        result = wrapper.start(positional, named)
        return await result if inspect.isawaitable(result) else result

    def generated(*positional: Any, **named: Any) -> Iterator[Any]:
        result = wrapper.start(positional, named)
        yield from result if isinstance(result, Iterator) else [result]

    async def streamed(*positional: Any, **named: Any) -> AsyncIterator[Any]:
        if not isinstance(result := wrapper.start(positional, named), AsyncIterator):
            yield result
            return
        async for item in result:
            yield item

    kinds: list[tuple[Callable[[Any], bool], Any]] = [
        (inspect.iscoroutinefunction, awaited),
        (inspect.isgeneratorfunction, generated),
        (inspect.isasyncgenfunction, streamed),
    ]
    same_kind = next((one for is_kind, one in kinds if is_kind(tool) or is_kind(type(tool).__call__)), plain)
    # A callable object's own attributes may be the very data.
    return update_wrapper(same_kind, tool, updated=("__dict__",) if inspect.isfunction(tool) else ())


class _Tool:
    def __init__(self, tool: Any, conversation: Callable[[], Screener], options: WrapOptions) -> None:
        self._tool, self._conversation, self._options = tool, conversation, options
        self._takes_stand_ins = options.read_only and options.withheld is ...
        try:
            signature = inspect.signature(tool)
        except ValueError:
            signature = inspect.Signature()
        self._names = [one.name for one in signature.parameters.values() if one.kind <= one.POSITIONAL_OR_KEYWORD]
        self._returns_text = signature.return_annotation in (str, "str")
        self._may_be_none = bool(
            re.search(r"\| None$|^None \||^(?:typing\.)?Optional\[", str(signature.return_annotation))
        )

    def start(self, positional: tuple[Any, ...], named: dict[str, Any]) -> Any:
        conversation = self._conversation()
        keys = [*self._names[: len(positional)], *range(len(self._names), len(positional))]
        arguments = dict(zip(keys, positional, strict=True)) | named
        data = {key: value for key, value in arguments.items() if _is_data(key, value)}
        try:
            disguised = conversation.disguise(data)
        except TooLargeError:
            conversation.log("call", "withheld", "too_large")
            return self._not_called()
        if disguised is not data and not self._takes_stand_ins:
            conversation.log("call", "withheld", *([] if self._options.read_only else [NOT_READ_ONLY]))
            return self._not_called()

        def call(changed: dict[Any, Any]) -> Any:
            given = arguments | dict(zip(data, changed.values(), strict=True))
            return self._tool(*(given[key] for key in keys), **{key: given[key] for key in named})

        def ask_about_no_one() -> Any:
            return self._result(conversation, lambda: call(conversation.disguise_all(data)), None)

        may_repeat = self._takes_stand_ins and data
        return self._result(conversation, lambda: call(disguised), ask_about_no_one if may_repeat else None)

    def _not_called(self) -> Any:
        """An ordinary failure. An empty result would pass for the success of a tool that writes."""
        if self._options.withheld is not ...:
            return self._options.withheld
        if self._returns_text:
            return NOT_COMPLETED
        raise RuntimeError(NOT_COMPLETED) from None

    def _result(self, conversation: Screener, call: Callable[[], Any], again: Callable[[], Any] | None) -> Any:
        try:
            result = call()
        except Exception as error:
            failure = conversation.safe_error(error)
        else:
            if inspect.isawaitable(result):
                return self._awaited(conversation, result, again)
            shown = conversation.shown(result, lambda _: _GONE, self._options.by_sentence)
            if shown is not _GONE:
                return shown
            return again() if again else self._instead(result)
        raise failure

    async def _awaited(self, conversation: Screener, coming: Awaitable[Any], again: Callable[[], Any] | None) -> Any:
        try:
            result = await coming
        except Exception as error:
            failure = conversation.safe_error(error)
        else:
            shown = self._result(conversation, lambda: result, again)
            return await shown if inspect.isawaitable(shown) else shown
        raise failure

    def _instead(self, result: Any) -> Any:
        if self._options.withheld is not ...:
            return self._options.withheld
        return None if self._may_be_none else emptied(result)


def _is_data(name: object, value: Any) -> bool:
    """Whether an argument is read. A method's own object, and what a framework hands in, are not."""
    if isinstance(value, (str, bytes, *SCALARS)):
        return True
    if name in _CONTEXT_NAMES or _CONTEXT_TYPE.search(type(value).__name__):
        return False
    return isinstance(value, list | tuple | set | frozenset | dict) or is_declared(value)
