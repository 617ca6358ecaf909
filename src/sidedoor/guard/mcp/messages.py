"""JSON-RPC messages as plain dicts, and the ways in which a request can fail."""

import secrets
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from mcp.shared.message import SessionMessage
from mcp.types import INTERNAL_ERROR, PROTOCOL_VERSION_META_KEY, JSONRPCMessage, jsonrpc_message_adapter

from sidedoor.guard.serving import MOST_BYTES

Json = dict[str, Any]
Headers = Mapping[str, str]
Deliver = Callable[[Json], Awaitable[None]]

SESSION_HEADER = "mcp-session-id"
TOO_LARGE = f"The message is larger than {MOST_BYTES:,} bytes."


class RequestError(Exception):
    """What a client is told in place of a result, with the status and the headers that it has over HTTP."""

    def __init__(self, text: str, code: int = INTERNAL_ERROR, status: int = 200, headers: Headers | None = None):
        self.error: Json = {"code": code, "message": text}
        self.status, self.headers = status, dict(headers or {})

    def response(self, request_id: object) -> Json:
        return {"jsonrpc": "2.0", "id": request_id, "error": self.error}


def decoded(text: str | bytes) -> Json:
    """Raises ValueError unless the text is one JSON-RPC message."""
    return as_json(jsonrpc_message_adapter.validate_json(text, by_name=False))


def as_json(message: JSONRPCMessage) -> Json:
    return message.model_dump(by_alias=True, exclude_unset=True)


def for_transport(message: Json) -> SessionMessage:
    return SessionMessage(jsonrpc_message_adapter.validate_python(message))


def is_too_large(message: JSONRPCMessage) -> bool:
    """Whether a message is over the limit. The SDK's stdio transports read a line of any length."""
    return len(message.model_dump_json(exclude_unset=True).encode()) > MOST_BYTES


def is_request(message: Json) -> bool:
    return "method" in message and "id" in message


def is_response(message: Json) -> bool:
    return "method" not in message


def params_of(message: Json) -> Json:
    return message.get("params") or {}


def meta_of(message: Json) -> Json:
    meta = params_of(message).get("_meta")
    return meta if isinstance(meta, dict) else {}


def stated_version(request: Json) -> str | None:
    """The protocol version that a request states, as each does from 2026-07-28 on."""
    return None if request.get("method") == "initialize" else meta_of(request).get(PROTOCOL_VERSION_META_KEY)


def own_request(method: str, params: Json) -> Json:
    """A request that the proxy makes itself, under an id that no client uses."""
    return {"jsonrpc": "2.0", "id": secrets.token_hex(8), "method": method, "params": params}


def without(fields: Json, *keys: str) -> Json:
    return {key: value for key, value in fields.items() if key not in keys}
