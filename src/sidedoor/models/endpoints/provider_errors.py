"""What a server's error says. Providers share no codes, so their wording is matched too."""

import re

# vLLM, llama.cpp and hosted APIs.
_TOO_LONG = re.compile(
    r"context[ _](length|size|window|limit)|maximum model length|(prompt|input) is too long|input token count",
    re.IGNORECASE,
)
# Azure and LiteLLM, OpenAI, Alibaba, DeepSeek and xAI.
_FILTERED = re.compile(
    r"content[ _]?(filter|policy|management policy)|ResponsibleAIPolicyViolation"
    r"|moderation_blocked|violating our usage polic|for safety reasons"
    r"|data_?inspection_?failed|content exists risk|content violates usage guidelines",
    re.IGNORECASE,
)
# A shorter value, such as `none`, is no key, and stands in a text by chance.
_SHORTEST_KEY = 8


def is_too_long(status: int, body: str) -> bool:
    return status in (400, 413, 422) and bool(_TOO_LONG.search(body))


def is_filtered(status: int, body: str) -> bool:
    return status in (400, 403) and bool(_FILTERED.search(body))


def is_cut_in_thought(status: int, body: str) -> bool:
    """OpenAI's reasoning models can give this error in place of an empty reply."""
    return status == 400 and "output limit was reached" in body


def without_key(text: str, key: str) -> str:
    return text.replace(key, "[key]") if len(key) >= _SHORTEST_KEY else text
