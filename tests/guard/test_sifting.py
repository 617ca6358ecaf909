"""What is left of a result."""

import enum
import io
import json
import sqlite3
from base64 import b64encode
from collections import OrderedDict, defaultdict, namedtuple
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, PrivateAttr

from sidedoor.guard import Guard
from sidedoor.pipeline.config.folders import WORKFLOW_ROOT

INES, DAN = "Ines Okonedo", "Daniel Okonedo"
HERS, HIS = {"id": 1, "name": INES, "town": "Saltmere"}, {"id": 2, "name": DAN, "town": "Fenby"}


@pytest.fixture(scope="module", params=[True, False], ids=["by meaning", "names and values"])
def guard(request):
    return Guard.from_folder(WORKFLOW_ROOT / "examples/deletion_request", meaning=request.param)


STRUCTURES = {
    "a row": ([INES, "1984", "Saltmere"], []),
    "a name in two cells": (["Ines", "Okonedo", 1984], []),
    "rows": ([("Ines", "Okonedo", 1984), ("Daniel", "Okonedo", 1981)], [("Daniel", "Okonedo", 1981)]),
    "a name in a list": ({"name": [{"family": "Okonedo", "given": ["Ines"]}], "birthDate": "1984-03-02"}, {}),
    "names apart": (
        [{"last": "Okonedo", "age": 40, "first": first} for first in ("Ines", "Daniel")],
        [{"last": "Okonedo", "age": 40, "first": "Daniel"}],
    ),
    "names": ([INES, "Ruth Calloway"], ["Ruth Calloway"]),
    "sentences": ([f"{INES} blows glass.", "She is forty.", f"{DAN} is a joiner."], [f"{DAN} is a joiner."]),
    "a number": ([{"account": 58820417.0}, {"account": 5.0}], [{"account": 5.0}]),
    "an envelope": ({"count": 2, "results": [HERS, HIS]}, {"count": 1, "results": [HIS]}),
    "a total apart": ({"meta": {"total": 9}, "data": [HERS, HIS]}, {"meta": {"total": 8}, "data": [HIS]}),
    "an envelope of one": ({"status": "ok", "data": HERS}, {"status": "ok", "data": {}}),
    "deep in an envelope": ({"data": {"shop": {"users": [HERS, HIS]}}}, {"data": {"shop": {"users": [HIS]}}}),
    "by key": ({"1": HERS, "2": HIS}, {"2": HIS}),
    "by name": ({INES: "glass", DAN: "wood"}, {DAN: "wood"}),
    "columns": ({"name": [INES, DAN], "born": [1984, 1981]}, {"name": [DAN], "born": [1981]}),
    "her own list": ({"born": 1984, "orders": [{"to": INES}, {"item": "kiln"}]}, {}),
    "her comment": ({"subject": "Late", "comments": [{"author": INES}, {"text": "Sorry about the kiln"}]}, {}),
    "pointers": (
        {
            "shipments": [{"order_id": 70, "to": "Cinder Row"}, {"order_id": 1, "to": "Oak Yard"}],
            "orders": [{"id": 70, "customer_id": 1}, {"id": 1, "customer_id": 2}],
            "customers": [HERS, HIS],
        },
        {"shipments": [{"order_id": 1, "to": "Oak Yard"}], "orders": [{"id": 1, "customer_id": 2}], "customers": [HIS]},
    ),
    "a pointer by address": (
        [{"name": INES, "email": "new@mail.test"}, {"from": "new@mail.test", "text": "I have moved"}, HIS],
        [HIS],
    ),
    "his gift to her": (
        {"orders": [{"id": 5, "customer_id": 2, "ship_to": INES}, {"id": 6, "customer_id": 2}], "customers": [HIS]},
        {"orders": [{"id": 6, "customer_id": 2}], "customers": [HIS]},
    ),
    "his emergency contact": (
        HIS | {"emergency_contact": INES, "emergency_phone": "01632 960000"},
        HIS | {"emergency_contact": "", "emergency_phone": ""},
    ),
    "JSON within": ({"result": json.dumps([HERS, HIS])}, {"result": json.dumps([HIS])}),
    "an answer": ({"answer": f"{DAN} is well.\n\n{INES} is ill."}, {"answer": f"{DAN} is well."}),
    "scored hits": ([{"score": 2, "document": INES}, {"score": 1, "document": DAN}], [{"score": 1, "document": DAN}]),
    "blocks": (["Results:", json.dumps(HERS), json.dumps(HIS)], ["Results:", json.dumps(HIS)]),
    "files": (["a.png", "ines_okonedo.txt", "note.md"], ["a.png", "note.md"]),
    "Base64": ([{"body": b64encode(f"From {INES}, who is ill".encode()).decode()}, HIS], [HIS]),
    "a table": (
        {"columns": ["name", "age"], "rows": [[INES, 40], [DAN, 33]]},
        {"columns": ["name", "age"], "rows": [[DAN, 33]]},
    ),
    "a batch of columns": (
        {"documents": [[f"{INES} is ill.", f"{DAN} is well."]], "metadatas": [[{"age": 40}, {"age": 33}]]},
        {"documents": [[f"{DAN} is well."]], "metadatas": [[{"age": 33}]]},
    ),
    "a reference": (
        [{"resource": {"id": "p1", "name": INES}}, {"resource": {"subject": {"reference": "Patient/p1"}}}, HIS],
        [HIS],
    ),
    "her given name later": ([{"sender": INES}, HIS, {"sender": "agent", "text": "Ines, your loan is off."}], [HIS]),
    "numbered columns": ({"col01": INES, "col02": "is ill"}, {}),
    "an unknown id": ({"customer_id": 9, "email": "x@mail.test", "body": f"I am {INES}.", "plan": "gold"}, {}),
    "a set": ({INES, DAN}, {DAN}),
}


@pytest.mark.parametrize("kind", STRUCTURES)
def test_a_structure_loses_whole_records(guard, kind):
    result, left = STRUCTURES[kind]
    assert guard.screen(result) == left
    if kind != "a set":
        assert json.loads(guard.screen(json.dumps(result))) == json.loads(json.dumps(left))


TEXTS = {
    "fields apart": (f"Name: {INES}\n\nBorn: 1984\n\nTown: Saltmere", ""),
    "the name last": (f"Born: 1984\n\nPlan: gold\n\nName: {INES}", ""),
    "records": (f"Name: {INES}\nBorn: 1984\nName: {DAN}\nBorn: 1981", f"Name: {DAN}\nBorn: 1981"),
    "records apart": (f"Name: {DAN}\n\nBorn: 1981\n\nName: {INES}\n\nBorn: 1984", f"Name: {DAN}\n\nBorn: 1981"),
    "hits": (f"title: {INES}\nsnippet: 1984\n\ntitle: Opening hours", "title: Opening hours"),
    "a section": (f"# {INES}\n\nForty.\n\n## Orders\n\nA kiln.\n\n# {DAN}\n\nA lathe.\n", f"# {DAN}\n\nA lathe.\n"),
    "an underlined heading": (f"{INES}\n====\n\nOwes us money.\n\nHours\n====\n\nAll day.", "Hours\n====\n\nAll day."),
    "a plain heading": (
        f"# Customer record\n\n{INES} is new.\n\nNo dogs.\n\n# Hours\n\nAll day.",
        "# Hours\n\nAll day.",
    ),
    "she": (f"{INES} rang.\n\nShe is ill.\n\nWe open at nine.", "We open at nine."),
    "bullets of hers": (f"About {INES}:\n- is forty\n- has a dog\n\nWe open at nine.", "We open at nine."),
    "bullets of many": (f"Customers:\n- {INES} (glass)\n- {DAN} (wood)\n", f"Customers:\n- {DAN} (wood)\n"),
    "numbered hits": (f"1. {DAN}\n   A joiner\n2. {INES}\n   Forty\n", f"1. {DAN}\n   A joiner\n"),
    "a line each": (f"{INES} blows glass.\n{DAN} is a joiner.", f"{DAN} is a joiner."),
    "name and remark": (f"{INES}: owes 5\n{DAN}: owes 7", f"{DAN}: owes 7"),
    "his paragraph": (f"{DAN} is a joiner. His sister is {INES}. She is ill.", f"{DAN} is a joiner."),
    "CSV": ("first,last,born\nInes,Okonedo,1984\nDaniel,Okonedo,1981\n", "first,last,born\nDaniel,Okonedo,1981\n"),
    "CSV from Windows": (f"name;born\r\n{INES};1984\r\n{DAN};1981\r\n", f"name;born\r\n{DAN};1981\r\n"),
    "a cell of two lines": (f'name,note\n{INES},"is ill\nand poor"\n{DAN},fine\n', f"name,note\n{DAN},fine\n"),
    "a table": (
        f"| name | born |\n|---|---|\n| {INES} | 1984 |\n| {DAN} | 1981 |",
        f"| name | born |\n|---|---|\n| {DAN} | 1981 |",
    ),
    "a table of fields": (
        f"| Field | Value |\n|---|---|\n| Name | {INES} |\n| Plan | gold |",
        "| Field | Value |\n|---|---|",
    ),
    "JSON lines": (f"{json.dumps(HERS)}\n{json.dumps(HIS)}\n", f"{json.dumps(HIS)}\n"),
    "JSON's layout": (json.dumps([HERS, HIS], indent=2), json.dumps([HIS], indent=2)),
    "cut JSON": (json.dumps([HIS, HERS], indent=2)[:-5], ""),
    "JSON in prose": (f"Found:\n```json\n{json.dumps(HERS, indent=2)}\n```", "Found:\n```json\n{}\n```"),
    "a repeated key": (f'{{"a": "{INES}", "a": 1}}', ""),
    "as Python prints it": (str([HERS, HIS]), str([HIS])),
    "a listing": ("[FILE] a.png\n[FILE] ines_okonedo.txt\n[DIR] notes", "[FILE] a.png\n[DIR] notes"),
    "named last": (f"The patient is 40.\n\nThe scan shows a tumour.\n\nSigned for {INES}.", ""),
    "YAML": (f"  - name: {INES}\n    age: 40\n  - name: {DAN}\n    age: 33\n", f"  - name: {DAN}\n    age: 33\n"),
    "aligned": (f"name   age\n{INES}   40\n{DAN}  33", f"name   age\n{DAN}  33"),
    "passages": (f"{DAN}. Town: Fenby.\n\n{INES}. Plan: gold.", f"{DAN}. Town: Fenby."),
    "instructions": (f"You are a clerk. Be brief. Do not speak of {INES}.", "You are a clerk. Be brief."),
    "old line ends": (f"name,born\r{INES},1984\r{DAN},1981", f"name,born\r{DAN},1981"),
    "fenced JSON": (
        f"```json\n{json.dumps([HERS, HIS], indent=1)}\n```",
        f"```json\n{json.dumps([HIS], indent=1)}\n```",
    ),
    "a log": (f"2024-01-02 10:00 {INES} paid\n2024-01-02 10:01 restart", "2024-01-02 10:01 restart"),
    "a mail": (f"From: {INES}\nSubject: Help\n\nI am ill, and cannot pay.\n\nPlease wait a month.", ""),
    "HTML rows": (
        f"<table><tr><td>Ines</td><td>Okonedo</td><td>84</td></tr><tr><td>{DAN}</td></tr></table>",
        f"<table><tr><td>{DAN}</td></tr></table>",
    ),
    "HTML cards": (
        f"<main><div><h2>{INES}</h2><p>Forty</p></div><div><h2>{DAN}</h2><p>Tall</p></div></main>",
        f"<main><div><h2>{DAN}</h2><p>Tall</p></div></main>",
    ),
    "HTML sections": (f"<h2>{INES}</h2><p>Forty.</p><h2>Hours</h2><p>All day.</p>", "<h2>Hours</h2><p>All day.</p>"),
    "XML": (
        f"<all><c><name>{INES}</name><born>84</born></c><c><name>{DAN}</name><born>81</born></c></all>",
        f"<all><c><name>{DAN}</name><born>81</born></c></all>",
    ),
    "XML's attributes": (f'<all><c name="{INES}" born="84"/><c name="{DAN}"/></all>', f'<all><c name="{DAN}"/></all>'),
}


@pytest.mark.parametrize("kind", TEXTS)
def test_a_text_loses_whole_sections(guard, kind):
    result, left = TEXTS[kind]
    assert guard.screen(result) == left


@pytest.mark.parametrize(
    "text",
    [
        "first,town,last\nTom,Leeds,Reed\n",
        '{"given": "Tom", "town": "Leeds", "family": "Reed"}\n{}',
        '[{"given": "Tom", "town": "Leeds", "family": "Reed", "no',
        "First name: Tom\nTown: Leeds\nSurname: Reed",
        "<c><first>Tom</first><town>Leeds</town><last>Reed</last></c>",
    ],
)
def test_a_name_whose_parts_stand_apart_in_a_text(text):
    assert "Leeds" not in Guard(["Tom Reed"], meaning=False).screen(text)


class Customer(BaseModel):
    name: str
    born: date | None = None
    _note: str = PrivateAttr("")


class Page(BaseModel, frozen=True):
    total: int
    items: list[Customer]


@dataclass(frozen=True, slots=True)
class Order:
    customer: str
    price: Decimal


class Plain:
    def __init__(self, name):
        self.name = name


class Lazy:
    def __init__(self):
        self.id = 1

    @property
    def name(self):
        return INES


Row = namedtuple("Row", "name born")
Who = enum.Enum("Who", {"HER": INES, "HIM": DAN})
MAKERS = [
    lambda name: Customer(name=name, born=date(1984, 3, 2)),
    lambda name: Order(name, Decimal("2.50")),
    lambda name: Row(name, 1984),
    lambda name: SimpleNamespace(name=name),
    lambda name: OrderedDict(name=name),
    lambda name: name.encode(),
    Plain,
    Who,
]


@pytest.mark.parametrize("make", MAKERS)
def test_an_object_is_withheld_or_is_the_very_same(guard, make):
    hers, his = make(INES), make(DAN)
    assert guard.screen(hers) in (None, {}, b"")
    assert guard.screen(his) is his
    assert guard.screen([hers, his]) == [his]


def test_an_object_is_thinned_in_its_own_type_and_the_first_is_left_alone(guard):
    page = Page(total=2, items=[Customer(name=INES), Customer(name=DAN)])
    assert guard.screen(page) == Page(total=1, items=[Customer(name=DAN)])
    assert len(page.items) == 2
    thinned = guard.screen(defaultdict(list, users=[HERS, HIS]))
    assert (type(thinned), thinned) == (defaultdict, {"users": [HIS]})
    assert guard.screen(json.dumps([HERS, HIS]).encode()) == json.dumps([HIS]).encode()
    assert guard.screen(io.StringIO(f"{INES} is ill.\n\n{DAN} is well.")).read() == f"{DAN} is well."
    assert list(guard.screen({"rows": iter([HERS, HIS])})["rows"]) == [HIS]
    hidden = Customer(name=DAN)
    hidden._note = INES
    assert INES not in repr(getattr(guard.screen(hidden), "_note", ""))


def test_a_databases_cursor_is_a_stream_of_rows(guard):
    database = sqlite3.connect(":memory:")
    database.row_factory = sqlite3.Row
    rows = guard.screen(database.execute("select ? as name union all select ?", (INES, DAN)))
    assert [row["name"] for row in rows] == [DAN]


@pytest.mark.parametrize(
    "opaque", [object(), Lazy(), len, b"\x89PNG\r\n", INES.encode("utf-16-le"), 10**5000], ids=type
)
def test_what_cannot_be_inspected_is_withheld(guard, opaque):
    assert guard.reveals(opaque)
    assert not guard.screen(opaque)
    assert guard.screen([HIS, opaque]) == [HIS]
    kept = guard.screen(HIS | {"photo": opaque})
    assert (kept["name"], bool(kept["photo"])) == (DAN, False)


def test_what_is_past_a_limit_is_withheld_and_deep_json_is_read_as_text(guard):
    deep, circle = [DAN], []
    for _ in range(400):
        deep = [deep]
    circle += [circle, circle]
    assert [guard.screen(deep), guard.screen(circle), guard.screen("a " * 8_000_001)] == [[], [], ""]
    his, hers = ("[" * 400 + json.dumps(name) + "]" * 400 for name in (DAN, INES))
    assert [guard.screen(his), guard.screen(hers), guard.screen("[" * 50_000 + INES)] == [his, "", ""]


LEAVES = st.sampled_from(
    ["Zoë", "Marsh", "Zoë Marsh", "Tom", "a\n\nMarsh\n\nb", "[", "# x\n<p>y</p>", "a,b\n1,2", 7, None]
)
KEYS = st.sampled_from(["a", "id", "name", "results", "count", "first", "last", "notes", "email", "17"])
VALUES = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=4) | st.dictionaries(KEYS, inner, max_size=4))
MARSH = Guard(["Marsh"])


@given(VALUES, st.booleans())
def test_no_screened_result_holds_the_name_and_any_other_is_the_very_same(value, as_text):
    result = json.dumps(value) if as_text else value
    left = MARSH.screen(result)
    assert "Marsh" not in json.dumps(left)
    assert "Marsh" in json.dumps(value) or left is result


PIECES = [
    "Marsh",
    "Tom Reed",
    " ",
    "\n",
    "\n\n",
    "\r\n",
    ",",
    "|",
    '"',
    ": ",
    "# ",
    "- ",
    "---",
    "<p>",
    "</p>",
    "<tr>",
    "{",
    "é",
]


@given(st.lists(st.sampled_from(PIECES), max_size=25).map(" ".join))
def test_no_screened_text_holds_the_name(text):
    left = MARSH.screen(text)
    assert "Marsh" not in left
    assert "Marsh" in text or left is text
