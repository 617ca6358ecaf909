"""What a client sends, with stand-ins in place of a protected person."""

import re
from typing import Any
from urllib.parse import quote, unquote

from mcp.types import INVALID_PARAMS

from sidedoor.guard.arguments import changed
from sidedoor.guard.conversation import Conversation
from sidedoor.guard.mcp.messages import Json, RequestError, params_of, without
from sidedoor.guard.mcp.schemas import faults
from sidedoor.guard.mcp.seals import unsealed

METHODS = frozenset(
    "initialize server/discover ping logging/setLevel tools/list tools/call prompts/list prompts/get resources/list "
    "resources/templates/list resources/read resources/subscribe resources/unsubscribe subscriptions/listen "
    "completion/complete".split()
)
NOTIFICATIONS = frozenset(
    f"notifications/{name}" for name in "initialized cancelled progress roots/list_changed".split()
)

_ABOUT_THE_CLIENT = ("_meta", "protocolVersion", "capabilities", "clientInfo", "level")
_NOT_FOR_THE_TOOL = ("name", "task", "cursor", "requestState")
_DELIMITERS = ":/?#[]@!$&'()*+,;={}"
_URI_PART = re.compile(r"(?<=[/=:])[^/?&=#:]+?(?=(?:\.[A-Za-z]\w{0,4})?(?:[/?&#]|$))")
_MOST_URIS = 1000


def is_disguised(call: Json, sent: Json) -> bool:
    """Whether a tool would get a stand-in. One in the tool's own name only makes it an unknown tool."""
    return without(params_of(call), *_NOT_FOR_THE_TOOL) != without(params_of(sent), *_NOT_FOR_THE_TOOL)


class Disguises:
    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._written_uris: dict[str, str] = {}

    def request(self, request: Json) -> Json:
        if request.get("params") is None:
            return request
        # A task's result would come by a method that is refused, so the call is made as a plain one.
        params = without(request["params"], "task")
        return request | {"params": {key: self._param(key, value) for key, value in params.items()}}

    def _param(self, key: str, value: Any) -> Any:
        if key in _ABOUT_THE_CLIENT or value is None:
            return value
        if key in ("cursor", "requestState"):
            if (token := unsealed(value)) is None:
                raise RequestError(f"Invalid {key}", INVALID_PARAMS)
            return token
        if key == "name" and isinstance(value, str):
            return self._conversation.disguise_names(value)
        if key == "uri" and isinstance(value, str):
            return self._uri(value)
        if key == "ref" and isinstance(value, dict):
            return {name: self._param(name, part) for name, part in value.items()}
        if key == "notifications" and isinstance(value, dict) and value.get("resourceSubscriptions"):
            return value | {"resourceSubscriptions": [self._uri(uri) for uri in value["resourceSubscriptions"]]}
        return self._conversation.disguise(value)

    def _uri(self, uri: str) -> str:
        """The URI with stand-ins. It is searched as the server will read it, without its escapes."""
        plain = unquote(uri)
        disguised = self._conversation.disguise(plain)
        if disguised == plain:
            return uri
        return self._noted(quote(disguised, safe="".join(set(uri) & set(_DELIMITERS))), uri)

    def _noted(self, sent: str, written: str) -> str:
        self._written_uris[sent] = written
        if len(self._written_uris) > _MOST_URIS:
            del self._written_uris[next(iter(self._written_uris))]
        return sent

    def needs_stand_in(self, response: Json) -> bool:
        """Whether a client's answer is about her, as a form in which the user typed her name."""
        content = response.get("result", {}).get("content")
        return self._conversation.disguise(content) is not content

    def about_no_one(self, request: Json, tool: Json, is_read_only: bool) -> Json | None:
        """The params of the same request about no one, or None if it may not be repeated or would be no different."""
        params, method = params_of(request), request["method"]
        if method == "resources/read":
            other: Json = {"uri": self._no_ones_uri(params["uri"])}
        elif (method == "prompts/get" or is_read_only) and params.get("arguments"):
            other = {"arguments": self._no_ones_arguments(params["arguments"], tool.get("inputSchema"))}
        else:
            return None
        if params | other == params:
            return None
        # The client has seen the progress of the first call, and the state of that call fits no other.
        again = without(self.request(request)["params"], "requestState", "inputResponses") | other
        return again | {"_meta": without(params["_meta"], "progressToken")} if params.get("_meta") else again

    def _no_ones_arguments(self, arguments: Json, schema: Json | None) -> Json:
        """Stand-ins for all arguments but those whose schema would refuse one, such as a choice from an enum."""
        no_ones: Json = self._conversation.disguise_all(arguments)
        refused = {fault.absolute_path[0] for fault in faults(no_ones, schema) if fault.absolute_path}
        staying: Json = self._conversation.disguise({key: arguments[key] for key in arguments if key in refused})
        return no_ones | staying

    def _no_ones_uri(self, uri: str) -> str:
        """The URI with another last number or, if it has none, another last part. It should still fit its template."""
        parts = list(_URI_PART.finditer(uri))
        if not (candidates := [part for part in parts if re.search(r"\d", unquote(part[0]))] or parts):
            return uri
        part = candidates[-1]
        no_ones = quote(self._no_ones(unquote(part[0])), safe="@")
        return self._noted(uri[: part.start()] + no_ones + uri[part.end() :], uri)

    def _no_ones(self, text: str) -> str:
        no_ones: str = self._conversation.disguise_all({"id": text})["id"]
        return no_ones

    def restored(self, value: Any) -> Any:
        """The value with what the caller wrote in place of each stand-in. Screen it first."""

        def as_written(leaf: Any, _: object) -> Any:
            if isinstance(leaf, str):
                for sent, written in self._written_uris.items():
                    leaf = leaf.replace(sent, written)
            return leaf

        return self._conversation.restore(changed(value, as_written) if self._written_uris else value)
