"""Text that is meant as a call, in a form that the model's call format did not read."""

import re
from collections.abc import Iterable

_LIKE_A_CALL = re.compile(
    r'"(?:name|tool|tool_name|function|action)"\s*:\s*"[^"]*"\s*,\s*"(?:arguments|parameters|args|action_input)"'
    r"|<function[=>_]|<invoke\b|\[TOOL_CALLS\]|<\|?(?:tool|function)[_▁]?calls?[\w▁]*\|?>|<\|python_tag\|>|<｜tool"
    r"|<start_function_call>|\bto=functions\.|\bfunctools\[|```tool_(?:code|call)|(?m:^Action Input:)"
)


def looks_like_a_call(text: str, tools: Iterable[str] = ()) -> bool:
    """Or like a call of one of the `tools`, whatever stands around it. Prose about a tool is none."""
    if _LIKE_A_CALL.search(text):
        return True
    if not (names := "|".join(map(re.escape, tools))):
        return False
    called = rf"""(?<!\w)(?:{names})(?:[(\[{{>]|\s\{{)|[:{{]\s*["'](?:{names})["']|\bAction:\s*(?:{names})\b"""
    return bool(re.search(called, text))
