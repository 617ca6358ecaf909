"""The call check, on what one chat request holds."""

from typing import Any

from sidedoor.agent.call_check.check import CallCheck, Function, Objection
from sidedoor.guard.chat.requests import BadRequestError, Json

_MOST_FUNCTIONS = 1000


class AskedCalls:
    """It reads the request at once, so that a bad one is refused before the upstream is asked."""

    def __init__(self, request: Json) -> None:
        self._functions = _functions(request)
        self._said: list[str] = []
        self._results: list[str] = []
        for message in request["messages"]:
            if message.get("role") == "user":
                self._said.append("\n".join(_texts(message)))
                self._results = []
            elif message.get("role") in ("tool", "function"):
                self._results += _texts(message)

    def objection(self, name: str) -> Objection | None:
        """Why the model's next reply may not call that function, if there is a reason."""
        return CallCheck(self._functions).objection(name, self._said, self._results)


def _texts(message: Json) -> list[str]:
    content = message.get("content") or ""
    return [part.get("text", "") for part in content] if isinstance(content, list) else [content]


def _functions(request: Json) -> list[Function]:
    tools, older = request.get("tools") or [], request.get("functions") or []
    if not (isinstance(tools, list) and isinstance(older, list) and all(isinstance(tool, dict) for tool in tools)):
        raise BadRequestError("`tools` and `functions` must be lists of objects.")
    described = [tool["function"] for tool in tools if "function" in tool] + older
    if len(described) > _MOST_FUNCTIONS:
        raise BadRequestError(f"This endpoint checks the calls of at most {_MOST_FUNCTIONS} functions.")
    return list(map(_function, described))


def _function(described: Any) -> Function:
    match described:
        case {"name": str(name), "parameters": {"properties": dict(parameters)}}:
            return Function(name, str(described.get("description") or ""), tuple(parameters))
        case {"name": str(name)}:
            return Function(name, str(described.get("description") or ""))
    raise BadRequestError("Each function must be an object with a `name`.")
