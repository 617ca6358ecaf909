"""The parts that messages are made of, each without what is about a protected person and still in a valid shape."""

import base64
import re
from typing import Any

from mcp.shared.subscriptions import SUBSCRIPTION_ID_META_KEY
from mcp.types import SERVER_INFO_META_KEY

from sidedoor.guard.conversation import Conversation
from sidedoor.guard.mcp.messages import Json, without
from sidedoor.guard.schemas import kept_schema
from sidedoor.guard.sifting.fields import parsed
from sidedoor.guard.sifting.objects import OpaqueError, text_of
from sidedoor.guard.sifting.records import DROPPED

_IDS = ("progressToken", "requestId")
# A guard could mistake the protocol's own words, dates and counters for someone's values.
_PROTOCOLS_OWN = frozenset(
    "type role resultType isError cacheScope ttlMs protocolVersion supportedVersions code level mode progress total "
    "maxTokens size required".split()
)
_WORD_OR_VERSION = re.compile(r"[a-z]+(?:_link|_use|_result|_required)?|202\d-\d\d-\d\d")
_PROSE = ("title", "description", "instructions", "message", "reason", "systemPrompt")
_REQUIRED_TEXTS = ("name", "version")
_NAMES = ("name", "uri", "uriTemplate")
_SCHEMAS = ("inputSchema", "outputSchema")
_READABLE_BLOCKS = ("text", "resource", "resource_link", "tool_use", "tool_result")
_MOST_HIDDEN = 100_000


class PartScreener:
    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation
        self._hidden_uris: set[str] = set()

    def fields(self, given: Json, **screened: Any) -> Json:
        """An object whose fields are judged one by one, but for those that are `screened` already."""
        kept = {key: screened[key] if key in screened else self._field(key, value) for key, value in given.items()}
        return {key: value for key, value in kept.items() if value is not DROPPED}

    def _field(self, key: str, value: Any) -> Any:
        if value is None:
            return DROPPED if self.is_withheld(key) else None
        if key in _IDS or (key in _PROTOCOLS_OWN and _is_plain(value)):
            return value
        if key in _PROSE:
            return self.conversation.sifted(value)
        if key in _REQUIRED_TEXTS:
            return "" if self.is_withheld(value) else value
        if key == "_meta":
            return self._meta(value)
        if key == "serverInfo":
            return self.fields(value)
        if key == "icons":
            return [
                icon for icon in value if not icon["src"].lower().startswith("data:") and not self.is_withheld(icon)
            ]
        kept = self.conversation.sifted({key: value})
        return DROPPED if kept is DROPPED else kept.get(key, DROPPED)

    def _meta(self, meta: Json) -> Any:
        rest = without(meta, SERVER_INFO_META_KEY, SUBSCRIPTION_ID_META_KEY)
        kept = self.conversation.sifted(rest) if rest else rest
        kept = {} if kept is DROPPED else dict(kept)
        if meta.get(SERVER_INFO_META_KEY):
            kept[SERVER_INFO_META_KEY] = self.fields(meta[SERVER_INFO_META_KEY])
        if SUBSCRIPTION_ID_META_KEY in meta:
            kept[SUBSCRIPTION_ID_META_KEY] = meta[SUBSCRIPTION_ID_META_KEY]
        return kept if kept or not meta else DROPPED

    def is_withheld(self, value: Any) -> bool:
        """Whether a value that cannot be shown in part, such as a name or an address, must go."""
        return self.conversation.sifted(value) is not value

    def is_hidden(self, uri: str) -> bool:
        """A resource that a listing showed to be hers stays hidden, whatever it holds."""
        return uri in self._hidden_uris or self.is_withheld(uri)

    def offers(self, offers: list[Json]) -> list[Json]:
        """Tools, prompts, their arguments or templates. A description may go, and the thing itself stay."""
        return [kept for one in offers if (kept := self._offer(one)) is not DROPPED]

    def _offer(self, offer: Json) -> Any:
        if any(self.is_withheld(offer[key]) for key in _NAMES if key in offer):
            return DROPPED
        screened = {key: kept_schema(offer[key], self.conversation) for key in _SCHEMAS if key in offer}
        if DROPPED in screened.values():
            return DROPPED
        if offer.get("arguments"):
            screened["arguments"] = self.offers(offer["arguments"])
        if "inputSchema" in offer and offer.get("annotations"):
            screened["annotations"] = self.fields(offer["annotations"])
        return self.fields(offer, **screened)

    def link(self, link: Json) -> Any:
        """A resource in a listing or a result. It is hers if it is named after her, or described by her alone."""
        kept = self.fields(link)
        is_renamed = any(kept.get(key) != link.get(key) for key in ("name", "title", "uri"))
        if not is_renamed and ("description" in kept) == ("description" in link) and not self.is_hidden(link["uri"]):
            return kept
        if len(self._hidden_uris) < _MOST_HIDDEN:
            self._hidden_uris.add(link["uri"])
        return DROPPED

    def is_readable(self, block: Json) -> bool:
        """Images, sound, binary files and kinds that are yet to be invented are not."""
        kind = block.get("type")
        if kind in _READABLE_BLOCKS and (kind != "resource" or _text_in(block["resource"]) is not None):
            return True
        self.conversation.log("result", "withheld", "opaque")
        return False

    def blocks(self, blocks: list[Json]) -> list[Any]:
        """One for each readable block that is given: what is kept of it, or DROPPED."""
        texts = iter(self._texts([block["text"] for block in blocks if block["type"] == "text"]))
        return [self._text_block(one, next(texts)) if one["type"] == "text" else self._block(one) for one in blocks]

    def kept_blocks(self, blocks: list[Json]) -> list[Json]:
        return [one for one in self.blocks(list(filter(self.is_readable, blocks))) if one is not DROPPED]

    def _texts(self, texts: list[str]) -> list[Any]:
        """Blocks are read as one page too, since "She lives in Bristol" may follow the block that names her."""
        prose = [text for text in texts if parsed(text) is None]
        page = "\n\n".join(prose)
        kept_page = self.conversation.sifted(page, "") if len(prose) > 1 else page
        if len(texts) > 1:
            # A record may point to a later one, whose ids are learnt here.
            self.conversation.sifted([text for text in texts if parsed(text) is not None], "")

        def kept(text: str) -> Any:
            alone = self.conversation.sifted(text)
            if alone is DROPPED or kept_page is page or parsed(text) is not None:
                return alone
            return alone if kept_page is not DROPPED and alone.strip() in kept_page else DROPPED

        return [kept(text) for text in texts]

    def _text_block(self, block: Json, text: Any) -> Any:
        return DROPPED if text is DROPPED else self.fields(block, text=text)

    def _block(self, block: Json) -> Any:
        match block["type"]:
            case "resource_link":
                return self.link(block)
            case "resource":
                resource = self.resource(block["resource"])
                return DROPPED if resource is DROPPED else self.fields(block, resource=resource)
            case "tool_result":
                return self.fields(block, content=self.kept_blocks(block.get("content", [])))
        return DROPPED if self.is_withheld(block) else block

    def resource(self, contents: Json) -> Any:
        text = _text_in(contents)
        if text is None or self.is_hidden(contents["uri"]) or (kept := self.conversation.sifted(text)) is DROPPED:
            return DROPPED
        if "text" in contents:
            return self.fields(contents, text=kept, blob=DROPPED)
        # Stand-ins cannot be found once they are encoded.
        return self.fields(contents, blob=base64.b64encode(self.conversation.restore(kept).encode()).decode())

    def messages(self, messages: list[Json]) -> list[Json]:
        """The messages of a prompt or of a request for sampling, screened. Each holds one block or a list."""
        readable = [list(filter(self.is_readable, _as_list(message["content"]))) for message in messages]
        blocks, kept = iter(self.blocks([block for own in readable for block in own])), []
        for message, own in zip(messages, readable, strict=True):
            if left := [block for _ in own if (block := next(blocks)) is not DROPPED]:
                kept.append(self.fields(message, content=left if isinstance(message["content"], list) else left[0]))
        return kept


def _is_plain(value: Any) -> bool:
    return all(isinstance(one, int | float) or _WORD_OR_VERSION.fullmatch(str(one)) for one in _as_list(value))


def _as_list(content: Any) -> list[Any]:
    return content if isinstance(content, list) else [content]


def _text_in(contents: Json) -> str | None:
    """A resource's text, or None if it is binary."""
    if "text" in contents:
        return str(contents["text"])
    try:
        return text_of(base64.b64decode(contents["blob"]))
    except (OpaqueError, ValueError):
        return None
