"""What a server sends, as the client may see it. Stand-ins are still in it."""

from typing import Any

from mcp.types import INTERNAL_ERROR, INVALID_PARAMS, INVALID_REQUEST, METHOD_NOT_FOUND

from sidedoor.guard.mcp.messages import Json, RequestError, params_of, without
from sidedoor.guard.mcp.parts import PartScreener
from sidedoor.guard.mcp.seals import sealed
from sidedoor.guard.mcp.tool_results import Screened, empty_tool_result, tool_result
from sidedoor.guard.schemas import kept_schema
from sidedoor.guard.sifting.records import DROPPED

_OFFERS = {"tools/list": "tools", "prompts/list": "prompts", "resources/templates/list": "resourceTemplates"}
# Tasks and extensions bring methods of their own, which are refused.
_CAPABILITIES = ("experimental", "logging", "prompts", "resources", "tools", "completions")
_TOKENS = ("nextCursor", "requestState")
_NOTIFICATIONS = frozenset(
    f"notifications/{name}"
    for name in "message progress cancelled resources/updated resources/list_changed prompts/list_changed "
    "tools/list_changed elicitation/complete subscriptions/acknowledged".split()
)
_STANDARD_ERRORS = {
    INVALID_PARAMS: "Invalid params",
    INVALID_REQUEST: "Invalid request",
    METHOD_NOT_FOUND: "Method not found",
    INTERNAL_ERROR: "Internal error",
}


def screened_result(method: str, result: Json, tool: Json, parts: PartScreener) -> Screened:
    kept, is_gone = _result(method, without(result, *_TOKENS), tool, parts)
    tokens = {key: sealed(result[key]) for key in _TOKENS if result.get(key) is not None and not is_gone}
    return Screened(kept | tokens, is_gone)


def _result(method: str, result: Json, tool: Json, parts: PartScreener) -> Screened:
    if result.get("resultType") == "input_required":
        return _input_required(method, result, tool, parts)
    if result.get("resultType", "complete") != "complete":
        raise RequestError("The MCP server gave a kind of result that is not supported.")
    if key := _OFFERS.get(method):
        return Screened(parts.fields(result, **{key: parts.offers(result[key])}))
    match method:
        case "tools/call":
            return tool_result(result, tool, parts)
        case "resources/list":
            return Screened(parts.fields(result, resources=_kept(map(parts.link, result["resources"]))))
        case "resources/read":
            readable = [one for one in result["contents"] if parts.is_readable({"type": "resource", "resource": one})]
            contents = _kept(map(parts.resource, readable))
            return Screened(parts.fields(result, contents=contents), bool(readable) and not contents)
        case "prompts/get":
            messages = parts.messages(result["messages"])
            return Screened(parts.fields(result, messages=messages), bool(result["messages"]) and not messages)
        case "completion/complete":
            return Screened(parts.fields(result, completion=_completion(result["completion"], parts)))
        case "initialize" | "server/discover":
            known = {key: value for key, value in result["capabilities"].items() if key in _CAPABILITIES}
            return Screened(parts.fields(result, capabilities=parts.fields(known)))
    return Screened(parts.fields(result))


def _kept(items: Any) -> list[Json]:
    return [one for one in items if one is not DROPPED]


def _completion(completion: Json, parts: PartScreener) -> Json:
    values = [value for value in completion["values"] if not parts.is_withheld(value)]
    total = completion.get("total")
    lost = len(completion["values"]) - len(values)
    return parts.fields(completion, values=values, total=total and max(total - lost, 0))


def _input_required(method: str, result: Json, tool: Json, parts: PartScreener) -> Screened:
    """A result that holds the server's requests to the client, as from 2026-07-28 on, screened."""
    asked = {key: screened_request(one, parts) for key, one in (result.get("inputRequests") or {}).items()}
    if DROPPED not in asked.values() and not any(map(parts.is_withheld, asked)):
        return Screened(parts.fields(result, inputRequests=asked or DROPPED))
    if method == "tools/call":
        return Screened(empty_tool_result(result, tool, parts), is_gone=True)
    empty = {"messages": []} if method == "prompts/get" else {"contents": [], "ttlMs": 0, "cacheScope": "private"}
    return Screened({"resultType": "complete", **empty}, is_gone=True)


def screened_error(error: Json, parts: PartScreener) -> Screened:
    kept = parts.fields(error)
    if "message" in kept:
        return Screened(kept)
    message = _STANDARD_ERRORS.get(error["code"], _STANDARD_ERRORS[INTERNAL_ERROR])
    return Screened({"code": error["code"], "message": message}, is_gone=True)


def screened_notification(notification: Json, parts: PartScreener) -> Any:
    method, params = notification["method"], params_of(notification)
    if method not in _NOTIFICATIONS or ("uri" in params and parts.is_hidden(params["uri"])):
        return DROPPED
    screened = {}
    if method == "notifications/message":
        screened["data"] = parts.conversation.sifted(params["data"], "notification")
        if screened["data"] is DROPPED or parts.is_withheld(params.get("logger")):
            return DROPPED
    return _with_params(notification, parts.fields(params, **screened))


def screened_request(request: Json, parts: PartScreener) -> Any:
    params, screened = params_of(request), dict[str, Any]()
    match request["method"]:
        case "sampling/createMessage":
            screened["messages"] = parts.messages(params["messages"]) or DROPPED
            if params.get("tools"):
                screened["tools"] = parts.offers(params["tools"])
        case "elicitation/create":
            screened["message"] = parts.conversation.sifted(params["message"], "elicitation")
            if "requestedSchema" in params:
                screened["requestedSchema"] = kept_schema(params["requestedSchema"], parts.conversation)
            if parts.is_withheld(params.get("url")):
                return DROPPED
        case "ping" | "roots/list":
            pass
        case _:
            return DROPPED
    return DROPPED if DROPPED in screened.values() else _with_params(request, parts.fields(params, **screened))


def _with_params(message: Json, params: Json) -> Json:
    envelope: Json = {key: message[key] for key in ("jsonrpc", "id", "method") if key in message}
    return envelope | {"params": params} if message.get("params") is not None else envelope


def declined(request: Json) -> Json:
    """What a server is told of a request that the client may not see."""
    if request["method"] == "elicitation/create":
        return {"jsonrpc": "2.0", "id": request["id"], "result": {"action": "cancel"}}
    code = INVALID_REQUEST if request["method"] == "sampling/createMessage" else METHOD_NOT_FOUND
    return RequestError(_STANDARD_ERRORS[code], code).response(request["id"])
