"""A wrapped tool gives for her what it gives for an unknown person."""

import asyncio
import inspect
import json
import logging
import re
import traceback
from dataclasses import dataclass
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.messages import AIMessageChunk
from pydantic import BaseModel

from sidedoor.guard import Guard
from sidedoor.guard.api import REFUSAL
from sidedoor.pipeline.config.folders import WORKFLOW_ROOT

MARTA = {"id": 17, "name": "Marta Kowalczyk", "email": "mk1984@example.org", "number": "C-48213", "city": "Bristol"}
TOM = {"id": 18, "name": "Tom Reed", "email": "treed@example.org", "number": "C-48214", "city": "Leeds"}
HER_DATA = re.compile("marta|kowalczyk|mk1984|48213|bristol|larkspur", re.IGNORECASE)


def find(key):
    return next((one for one in (MARTA, TOM) if str(key).lower() in str(list(one.values())).lower()), None)


def outcome(tool, *arguments):
    try:
        return tool(*arguments)
    except Exception as error:
        return type(error), str(error)


TOOLS = {
    "none": find,
    "a message": lambda key: find(key) or f"No customer matches '{key}'.",
    "an error object": lambda key: find(key) or {"error": "not found", "query": key},
    "capitals": lambda key: find(key) or f"{key.upper()}: UNKNOWN",
    "an exception": lambda key: find(key) or {}[key],
}


@pytest.mark.parametrize("kind", TOOLS)
@pytest.mark.parametrize(
    "key", ["Marta Kowalczyk", "kowalczyk, marta", "Марта Ковальчик", "mk1984@example.org", "C-48213"]
)
def test_she_gets_the_answer_for_an_unknown_person(shop_guard, monkeypatch, kind, key):
    tool = TOOLS[kind]
    guarded = outcome(shop_guard.wrap(tool, read_only=True), key)
    assert shop_guard.wrap(tool)("Tom Reed") is TOM
    monkeypatch.setitem(globals(), "MARTA", {})
    assert guarded == outcome(tool, key)


class Query(BaseModel):
    first_name: str
    last_name: str


def test_a_tool_never_hears_of_her_and_is_given_no_one_elses_number(shop_guard):
    asked = []
    tool = shop_guard.wrap(lambda *positional, **named: asked.append((positional, named)), read_only=True)
    tool("orders of Marta Kowalczyk in May", limit=5)
    tool(Query(first_name="Marta", last_name="Kowalczyk"))
    tool(first="Marta", last="Kowalczyk", phone="+44 7700 900123", ticket_id=7731)
    tool("Whose daughter is called Zofia?", {"14 Larkspur Road": ["mk1984@example.org"]})
    assert not re.search(f"{HER_DATA.pattern}|Zofia|7731|900123", str(asked), re.IGNORECASE)
    assert re.fullmatch(r"orders of \w+ \w+ in May", asked[0][0][0])
    assert (asked[0][1], type(asked[1][0][0]), asked[2][1]["phone"]) == ({"limit": 5}, Query, "+44 0000 000000")


def test_another_customers_call_arrives_unchanged_though_they_share_her_birthday(shop_guard):
    stored = []
    save = shop_guard.wrap(lambda **fields: stored.append(fields))
    calls = [
        {"name": "Anna Bell", "born": date(1984, 3, 7), "postcode": "BS7 9QT"},
        {"customer_id": "C-48214", "note": "She lives in Bristol.", "born": "1984-03-07"},
    ]
    for fields in calls:
        save(**fields)
    assert stored == calls


def test_a_result_that_is_all_hers_is_empty_or_the_tools_own_for_no_one(shop_guard):
    def by_id(id: int) -> dict | None:
        return find(id)

    def or_else(id, limit=1):
        return find(id) or f"No customer {id} among {limit}."

    assert [shop_guard.wrap(by_id)(17), shop_guard.wrap(or_else)(17)] == [None, {}]
    assert shop_guard.wrap(or_else, read_only=True)(17, limit=3) == "No customer 17 among 3."


def test_a_tool_that_must_not_be_called_gives_what_the_operator_chose(shop_guard):
    sent = []
    send = shop_guard.wrap(sent.append, withheld="Not sent.")
    assert [send("Marta Kowalczyk"), send("Tom Reed"), sent] == ["Not sent.", None, ["Tom Reed"]]


@pytest.mark.parametrize("fields", [{"to": "mk1984@example.org"}, {"to": "Tom Reed", "text": "Ring Marta Kowalczyk."}])
def test_a_tool_that_may_write_is_not_run_about_her_and_reports_no_success(shop_guard, caplog, fields):
    sent = []

    def send(to, text=""):
        sent.append(to)

    async def send_later(to, text="") -> str:
        sent.append(to)
        return "Sent."

    def send_each(to, text=""):
        yield sent.append(to)

    failure = (RuntimeError, "The call could not be completed.")
    with caplog.at_level(logging.INFO, "sidedoor.guard"):
        assert outcome(lambda: shop_guard.wrap(send)(**fields)) == failure
    assert json.loads(caplog.records[-1].message)["reasons"] == ["not_read_only"]
    assert outcome(lambda: list(shop_guard.conversation().wrap(send_each)(**fields))) == failure
    assert asyncio.run(shop_guard.wrap(send_later)(**fields)) == "The call could not be completed."
    assert (asyncio.run(shop_guard.wrap(send_later)("Anna Bell")), sent) == ("Sent.", ["Anna Bell"])


def test_a_call_that_is_too_deep_to_read_fails(shop_guard):
    saved = []
    with pytest.raises(RuntimeError, match="could not be completed"):
        shop_guard.wrap(saved.append)(json.loads("[" * 120 + "]" * 120))
    assert saved == []


@dataclass
class RunContext:
    rows: list


def test_methods_callables_and_context_arguments(shop_guard):
    @dataclass
    class Shop:
        rows: list

        @shop_guard.wrap
        def all(self, ctx, connection):
            """Lists customers."""
            assert (self, ctx, connection) == (shop, context, handle)
            return self.rows

        @shop_guard.wrap(read_only=True)
        @classmethod
        def of_class(cls, key):
            return find(key)

        async def __call__(self, key: str):
            return self.rows

    shop, context, handle = Shop([MARTA, TOM]), RunContext([MARTA]), object()
    assert [shop.all(context, handle), Shop.of_class("Marta Kowalczyk"), shop.all.__doc__] == [
        [TOM],
        None,
        "Lists customers.",
    ]
    called = shop_guard.wrap(shop)
    assert (inspect.iscoroutinefunction(called), list(inspect.signature(called).parameters)) == (True, ["key"])
    assert (asyncio.run(called("all")), hasattr(called, "rows")) == ([TOM], False)
    assert asyncio.run(shop_guard.wrap(lambda: shop("all"))()) == [TOM]


def test_an_exception_carries_nothing_past_it(shop_guard):
    class ClashError(Exception):
        def __init__(self, code, record):
            super().__init__(code)
            self.record = record

    def chained():
        try:
            raise KeyError(MARTA["email"])
        except KeyError as error:
            raise RuntimeError("failed") from error

    def raising(error):
        raise error

    errors = [ValueError(f"bad row {MARTA}"), ClashError(409, MARTA), FileNotFoundError(2, "gone", MARTA["name"])]
    tools = [*(lambda error=error: raising(error) for error in errors), chained, lambda: Query(first_name=MARTA)]
    for tool, kind in zip(tools, [ValueError, ClashError, FileNotFoundError, RuntimeError, ValueError], strict=True):
        with pytest.raises(kind) as caught:
            shop_guard.wrap(tool)()
        assert not HER_DATA.search(f"{traceback.format_exception(caught.value, limit=0)} {vars(caught.value)}")
        assert caught.value.__context__ is None
    harmless = ClashError(409, TOM)
    with pytest.raises(ClashError) as caught:
        shop_guard.wrap(lambda: raising(harmless))()
    assert caught.value is harmless


def test_generators_keep_their_kind_and_stay_lazy(shop_guard):
    def endless():
        while True:
            yield from (MARTA, TOM)

    async def sentences():
        for text in ("Tom Reed likes boots.", "Marta Kowalczyk is ill.", "Piotr Kowalczyk is in Cardiff."):
            yield text

    async def gathered():
        return [text async for text in shop_guard.wrap(sentences)()]

    for before in ([], [" a stray space"]):
        assert not HER_DATA.search(str(list(shop_guard.screen(iter([*before, "marta kowalczyk", "tom reed"])))))
    rows = shop_guard.wrap(endless)()
    assert (inspect.isgenerator(rows), next(rows), next(rows)) == (True, TOM, TOM)
    assert asyncio.run(gathered()) == ["Tom Reed likes boots.", "Piotr Kowalczyk is in Cardiff."]


CLEAN = "We open at nine. We close at five. Returns are free. "


@given(st.lists(st.integers(1, 12), min_size=1, max_size=8), st.booleans(), st.booleans())
def test_a_stream_cut_anywhere_gives_neither_name_nor_address(shop_guard, sizes, as_bytes, by_sentence):
    def cut(text):
        whole, start = text.encode() if as_bytes else text, 0
        while start < len(whole):
            yield whole[start : (start := start + sizes[start % len(sizes)])]

    def shown(text):
        chunks = list(shop_guard.screen(cut(text), by_sentence=by_sentence))
        return b"".join(chunks).decode() if as_bytes else "".join(chunks)

    assert shown(CLEAN + "Café au lait is £2.") == CLEAN + "Café au lait is £2."
    left = shown(f"{CLEAN}\n\nPlan: gold\nName: Marta Kowalczyk\nStreet: 14 Larkspur Road\n")
    assert left.strip() == CLEAN.strip()


def test_by_sentence_a_clean_stream_flows_before_its_end_and_a_broken_one_loses_what_was_held(shop_guard):
    def breaking():
        yield from re.findall(r"\S+ ", CLEAN + "Marta ")
        raise ConnectionError("lost at Marta Kowalczyk")

    shown = []
    with pytest.raises(ConnectionError, match=r"^$"):
        shown.extend(shop_guard.screen(breaking(), by_sentence=True))
    assert "".join(shown) == "We open at nine. We close at five. "


NAMED_LAST = "One customer owes us money. The debt is large. It is overdue. That customer is Marta Kowalczyk."


@pytest.mark.parametrize("text", [NAMED_LAST, NAMED_LAST.replace(". ", ".\n")], ids=["words", "lines"])
def test_a_stream_that_names_her_last_is_withheld_as_the_whole_text_is(shop_guard, text):
    chunks = text.splitlines(keepends=True) if "\n" in text else re.findall(r"\S+ ?", text)

    def reply():
        yield from chunks

    async def async_reply():
        for chunk in chunks:
            yield chunk

    async def gathered():
        return [chunk async for chunk in shop_guard.wrap(async_reply)()]

    assert shop_guard.screen(text) == ""
    assert [list(shop_guard.wrap(reply)()), list(shop_guard.screen(reply())), asyncio.run(gathered())] == [[], [], []]


def test_a_wrapped_generator_flows_by_sentence_only_if_asked_to(shop_guard):
    def first_chunk_and_rest(**options):
        words = iter(re.findall(r"\S+ ", CLEAN * 2))
        return next(shop_guard.wrap(lambda: words, **options)()), bool(list(words))

    assert [first_chunk_and_rest(), first_chunk_and_rest(by_sentence=True)] == [("We ", False), ("We ", True)]


def test_a_conversation_remembers_whom_she_is_and_no_other_does(shop_guard):
    talk, other = shop_guard.conversation(), shop_guard.conversation()
    assert talk.answer("Who is Marta Kowalczyk?", "A customer.") == REFUSAL
    assert talk.answer("And where does she live?", "By the river.") == REFUSAL
    assert talk.answer("The town, please.", "Bristol.") == REFUSAL
    assert talk.answer("When do you open?", "Our Bristol shop opens at nine.") != REFUSAL
    assert talk.screen(["She is expecting a baby.", "Returns are free of charge."]) == ["Returns are free of charge."]
    assert other.answer("And where does she live?", "In Bristol.") == "In Bristol."
    assert talk.answer("What about Anna Bell?", "A customer.") == "A customer."
    assert talk.answer("Where does she live?", "In Bristol.") == "In Bristol."


def test_a_conversation_remembers_the_ids_that_lead_to_her(shop_guard):
    talk, asked = shop_guard.conversation(), []
    orders = [{"customer_id": 17, "item": "cooler"}, {"customer_id": 18, "item": "boots"}]
    assert talk.screen([MARTA, TOM]) == [TOM]
    assert (talk.screen(orders), shop_guard.screen(orders)) == (orders[1:], orders)
    for number in (17, 18):
        talk.wrap(lambda customer_id: asked.append(customer_id), read_only=True)(number)
    assert (17 in asked, 18 in asked) == (False, True)


def test_the_log_says_what_was_done_and_not_to_whom(shop_guard, caplog):
    with caplog.at_level(logging.INFO, "sidedoor.guard"):
        shop_guard.wrap(lambda query: [MARTA, TOM, object()], read_only=True)("Marta Kowalczyk")
        shop_guard.screen(TOM)
    lines = [json.loads(record.message) for record in caplog.records]
    assert [(one["channel"], one["action"], one["reasons"]) for one in lines] == [
        ("call", "disguised", ["name"]),
        ("result", "thinned", ["name", "opaque", "pointer", "value"]),
    ]
    assert set(lines[0]) == {"time", "conversation", "channel", "action", "reasons"}


def test_a_mistake_in_the_names_is_named():
    with pytest.raises(TypeError, match="brackets"):
        Guard("Zoë Marsh")
    with pytest.raises(TypeError, match="one is a NoneType"):
        Guard(["Zoë Marsh"], [None])
    with pytest.raises(ValueError, match="must be a name"):
        Guard([])


def test_the_examples_of_the_manual_run(monkeypatch, capsys):
    monkeypatch.chdir(WORKFLOW_ROOT)
    examples = re.findall(
        r"```python\n([^`]*)```\n\n```\n(.*?)```", (WORKFLOW_ROOT / "docs/how-to/guard.md").read_text(), re.DOTALL
    )
    names = {}
    for code, printed in examples:
        exec(code, names)
        assert capsys.readouterr().out == printed
    assert len(examples) >= 2


@pytest.mark.parametrize(
    "as_chunk",
    [
        lambda piece: {"delta": piece},
        lambda piece: {"token": piece, "index": 0},
        lambda piece: {"id": "reply-1", "choices": [{"delta": {"role": "assistant", "content": piece}}]},
        lambda piece: AIMessageChunk(piece, id="reply-1"),
    ],
)
@pytest.mark.parametrize("size", [1, 3, 7])
def test_a_reply_in_chunk_objects_is_judged_as_one_text(shop_guard, as_chunk, size):
    def shown(text):
        chunks = [as_chunk(text[start : start + size]) for start in range(0, len(text), size)]
        return chunks, list(shop_guard.screen(iter(chunks)))

    assert shown(NAMED_LAST)[1] == []
    chunks, kept = shown(CLEAN)
    assert kept == chunks
