"""Which call format a model gets."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

import jinja2

from sidedoor.core.errors import SidedoorError
from sidedoor.local.sources import UNPINNED, ModelSource, Sources, chat_templates, small_files
from sidedoor.models.call_formats.auto import Auto
from sidedoor.models.call_formats.base import CallFormat
from sidedoor.models.call_formats.parsed import Declared

_MARK = "zq_mark"
_FIRST_TAG = re.compile(r"<[^<>]+>|\[[A-Z_]+\]")


def call_format_of(sources: Sources, source: ModelSource | None, wanted: CallFormat) -> CallFormat:
    """With no `source`, the model's chat template is not ours to read."""
    if source is None or source.content.startswith(UNPINNED):
        return wanted.chosen_for(None) or wanted
    return sources.once(wanted, _choose, source.location, source.revision, wanted)


def _choose(name: str, revision: str | None, wanted: CallFormat) -> CallFormat:
    """A model whose template takes no tools is asked in its prompt for the format that is wanted."""
    templates = chat_templates(small_files(name, revision))
    if not templates:
        raise SidedoorError(f"{name} has no chat template, so it cannot act as an agent. Choose a chat model.")
    template = "\n".join(filter(_takes_tools, templates))
    if chosen := wanted.chosen_for(template or None):
        return chosen
    if not isinstance(wanted, Auto):
        raise SidedoorError(
            f"the chat template of {name} writes no call as {type(wanted).__name__} does. Set call_format=auto."
        )
    if declared := _declared(name, revision):
        return declared
    raise SidedoorError(
        f"the chat template of {name} takes tools, but writes calls in a form that no call_format reads, and its "
        "tokenizer has no response_template. Add a call format: docs/how-to/extend.md shows how."
    )


def _takes_tools(template: str) -> bool:
    tokens = {(kind, text.strip("'\"")) for _, kind, text in jinja2.Environment().lex(template)}
    return bool(tokens & {("name", "tools"), ("string", "tools")})


def _declared(name: str, revision: str | None) -> Declared | None:
    """By the tokenizer's response template, or by the one that TRL has for its chat template."""
    # These take long to import, and few models come this far.
    from transformers import AutoTokenizer
    from trl.chat_template_utils import add_response_schema

    tokenizer: Any = AutoTokenizer.from_pretrained(name, revision=revision)
    if not getattr(tokenizer, "response_template", None):
        with suppress(ValueError):
            add_response_schema(tokenizer)
    if not getattr(tokenizer, "response_template", None):
        return None
    draft = Declared(
        response_template=tokenizer.response_template,
        chat_template=tokenizer.get_chat_template(tools=[]),
        special_tokens={key: token for key, token in tokenizer.special_tokens_map.items() if isinstance(token, str)},
        start="",
        end="",
    )
    draft = replace(draft, end=_first_tag(draft.as_reply({"content": _MARK}).partition(_MARK)[2]))
    written = draft.write_call(_MARK, {"text": "a"})
    declared = replace(draft, start=_first_tag(written))
    calls = [(call.name, call.arguments) for call in declared.read(written).calls]
    return declared if declared.start and calls == [(_MARK, {"text": "a"})] else None


def _first_tag(text: str) -> str:
    found = _FIRST_TAG.search(text)
    return found[0] if found else ""
