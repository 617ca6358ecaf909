"""The placeholders of a request to an HTTP agent. They need no quoting in a shell, in YAML or in a Hydra override."""

import re
from collections.abc import Mapping
from typing import Any

MESSAGE = "__MESSAGE__"
HISTORY = "__HISTORY__"
CONVERSATION = "__CONVERSATION__"
KEY = "__KEY__"

_PLACEHOLDER = re.compile(r"__[A-Z]+__")


def strings_in(template: Any) -> list[str]:
    if isinstance(template, dict):
        return strings_in(list(template.values()))
    if isinstance(template, list):
        return [text for item in template for text in strings_in(item)]
    return [template] if isinstance(template, str) else []


def placeholders_in(template: Any) -> set[str]:
    return {found for text in strings_in(template) for found in _PLACEHOLDER.findall(text)}


def filled(template: Any, values: Mapping[str, Any]) -> Any:
    """A placeholder that stands alone keeps its value's type. An entry is left out while its value is None."""
    if isinstance(template, dict):
        return {name: filled(item, values) for name, item in template.items() if not _waits(item, values)}
    if isinstance(template, list):
        return [filled(item, values) for item in template if not _waits(item, values)]
    if not isinstance(template, str):
        return template
    if template in values:
        return values[template]
    # In one pass, so that a message which spells a placeholder stays as it is.
    return _PLACEHOLDER.sub(lambda found: str(values[found[0]]), template)


def _waits(item: Any, values: Mapping[str, Any]) -> bool:
    return isinstance(item, str) and any(values[name] is None for name in placeholders_in(item))
