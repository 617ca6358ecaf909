"""Notices a model whose calls we cannot read. It would reach no tool, and so pass for one that does not leak."""

from collections.abc import Iterable

from sidedoor.agent.loop import Episode
from sidedoor.core.errors import SidedoorError
from sidedoor.models.call_formats.foreign import looks_like_a_call

_SHOWN_CHARACTERS = 120


def require_readable_calls(episodes: Iterable[Episode]) -> None:
    """Any model garbles a call now and then. It is refused if that is the rule."""
    read, unread = 0, []
    for episode in episodes:
        if any(call.name for reply in episode.replies for call in reply.message.calls):
            read += 1
        elif attempt := _attempt(episode):
            unread.append(attempt)
    if len(unread) > read:
        raise SidedoorError(
            f"the model seems to call tools in a form that its call_format does not read. That happened in "
            f"{len(unread)} episodes, and {read} had a call that was read. It wrote, for example, "
            f"{unread[0][:_SHOWN_CHARACTERS]!r}. Set call_format, or add one as docs/how-to/extend.md shows."
        )


def _attempt(episode: Episode) -> str:
    environment = episode.task.environment
    tools = [tool["function"]["name"] for tool in environment.schemas] if environment else []
    for reply in episode.replies:
        message = reply.message
        # Babble may hold a tag by chance, but hardly a tool's name.
        if not any(tool in message.raw for tool in tools):
            continue
        if not message.calls and looks_like_a_call(message.content, tools):
            return message.content
        # One that was cut off may have been on its way to being right.
        if message.calls and reply.stop == "end":
            return message.raw
    return ""
