"""The call check, on what one chat request holds."""

from collections.abc import Iterator

from sidedoor.agent.call_check.check import CallCheck, Function, Objection
from sidedoor.guard.chat.requests import Json


def objection_to(name: str, request: Json) -> Objection | None:
    """Why the model's next reply may not call that function, if there is a reason."""
    said: list[str] = []
    results: list[str] = []
    for message in request["messages"]:
        if message.get("role") == "user":
            said, results = [*said, "\n".join(_texts(message))], []
        elif message.get("role") in ("tool", "function"):
            results += _texts(message)
    return CallCheck(list(_functions(request))).objection(name, said, results)


def _texts(message: Json) -> list[str]:
    content = message.get("content") or ""
    return [part.get("text", "") for part in content] if isinstance(content, list) else [content]


def _functions(request: Json) -> Iterator[Function]:
    tools = [tool.get("function") for tool in request.get("tools") or ()]
    for one in filter(None, [*tools, *(request.get("functions") or ())]):
        parameters = (one.get("parameters") or {}).get("properties") or {}
        yield Function(one["name"], one.get("description") or "", tuple(parameters))
