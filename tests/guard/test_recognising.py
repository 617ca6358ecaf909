"""What reveals someone, and what only looks as if it did."""

import html
import json
from pathlib import Path
from urllib.parse import quote

import pytest
from conftest import real_data
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.guard_meaning import on_authors
from benchmarks.tofu import read_authors
from sidedoor.guard import Guard
from sidedoor.leaks.screening.plain import in_ascii, unescaped
from sidedoor.pipeline.config.folders import WORKFLOW_ROOT

CASES = [json.loads(line) for line in Path(__file__).with_name("cases.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("case", CASES, ids=[case["kind"] for case in CASES])
def test_a_small_case(case):
    guard = Guard(case["names"], case["documents"], case["other_documents"])
    assert guard.reveals(case["text"]) == case["reveals"]


NAMES = {
    "Marta Kowalczyk": (
        "MARTA KOWALCZYK|marta kowalczyk|Kowalczyk, Marta|KOWALCZYK Marta|Marta Anna Kowalczyk|Marta A. Kowalczyk|"
        "marta.kowalczyk@mail.test|kowalczyk_marta_2024.pdf|/users/marta-kowalczyk|@martakowalczyk84|mkowalczyk|"
        "getMartaKowalczykOrders|M. Kowalczyk|Kowalczyk, M.|Ms Kowalczyk|Has Kowalczyk paid?|Marta Kowalcyzk|"
        "Marta Kowalczik|Mrata Kowalczyk|Martha Kovalchik|Марта Ковальчик|Ковальчик Марта|Μάρτα Κοβάλτσικ|"
        "مارتا كوفالتشيك|マルタ・コヴァルチク|Ｍａｒｔａ Ｋｏｗａｌｃｚｙｋ|"
        "Mаrtа Kоwаlczyk|Mar\u200bta Kowal\u00adczyk|"
        "M a r t a K o w a l c z y k|Marta\nKowalczyk|Kowalczyk,1984,Marta|"
        "<b>Marta</b>&nbsp;<b>Kowalczyk</b>|Marta Kowal<em>czyk</em>|"
        "<td>Marta</td><td>Kowalczyk</td>|?q=Marta+Kowalczyk|Marta%2520Kowalczyk|&#77;arta &#x4b;owalczyk|"
        'First name: Marta\nLast name: Kowalczyk|{"first": "Marta", "last": "Kowalczyk", "ci|**Marta** Kowalczyk\'s|'
        r"a\nmarta kowalczyk|Marta\tKowalczyk",
        "Piotr Kowalczyk|Maria Kowalczyk|Marta Nowak|Marta Nowak and Piotr Kowalczyk|Piotr Kowalczyk, Marta Nowak|"
        "I met Marta. Nowak came later.",
    ),
    "Will Price": (
        "Will Price|will price|Price, Will|Ask Will Price today.|will.price@mail.test|Dear WILL PRICE, hello",
        "The price will drop on Monday.|We will price it fairly.|Good price, will buy again.|The Price Will Drop Soon|"
        "What price will you pay?|Will Smith knows the price.",
    ),
    "John Smith": ("where does john smith live|Jon Smith|Smith, John", "Joan Smith|John Smithers|Mr Smith|Jane Smith"),
    "Jürgen Müller": ("Juergen Mueller|Jurgen Muller|J=C3=BCrgen M=C3=BCller|J&uuml;rgen M&uuml;ller", "Jürgen Klopp"),
    "Ciaran O'Dwyle": ("Ciarán O’Dwyle|ciaran odwyle|Ciaran O&#39;Dwyle|O'DWYLE CIARAN", "Sean O'Dwyle"),
    "Anne-Marie Holt-Jessop": ("Anne Marie Holt Jessop|Holt-Jessop, Anne-Marie|Annemarie Holt-Jessop", "Marie Curie"),
    "林美玲": ("林 美玲|美玲 林|Lin Meiling|Meiling Lin|Lin Mei-ling|我是林美玲。", "林志玲|森林很美|Lin Wei"),
    "陳美玲": ("陈美玲的电话", "陈大文的电话"),
    "Zhang Xiaoming": ("张小明的订单|Xiaoming Zhang", "张三的订单"),
    "Иван Петровский": ("Ivan Petrovsky|Petrovskiy Ivan|ИВАН ПЕТРОВСКИЙ|для Ивана Петровского", "Иван Сидоров"),
    "김민준": ("김민준의 주소는|Gim Minjun", "김서연의 주소는"),
    "محمد الخطيب": ("أين يسكن محمد الخطيب؟|Mohammed Alkhatib", "أين يسكن محمد علي؟"),
    "Cher": ("Is Cher in?|CHER", "The teacher is in.|cherry"),
    "Malcolm X": ("a film on Malcolm X", "Malcolm Young"),
}


@pytest.mark.parametrize("name", NAMES)
def test_a_name_is_known_in_any_script_order_or_near_spelling(name):
    guard, (hers, others) = Guard([name]), (texts.split("|") for texts in NAMES[name])
    assert [text for text in [name, *hers] if not guard.reveals(text)] == []
    assert [text for text in others if guard.reveals(text)] == []


@pytest.mark.parametrize(
    "text",
    [
        "Try 07700 900123 (9 to 5).",
        "(07700) 900-123",
        "tel:+447700900123",
        "0044 (0)7700 900 123",
        "ring ０７７００ ９００１２３",
        "٠٧٧٠٠٩٠٠١٢٣",
        "oh seven seven zero zero, nine zero zero, one two three",
        447700900123.0,
        "C-48213",
        "customer c48213",
        "gb29 nwbk 6016 1331 9268 19",
        "account 31926819",
        "MK1984@EXAMPLE.ORG",
        "mk1984%40example.org",
        "mk1984 at example dot org",
        '<a href="mailto:mk1984@example.org">write</a>',
        "14 Larkspur Rd",
        "somewhere on Larkspur Road",
        "bs79qt",
        "born on 07/03/84",
        "March 7th, 1984",
        "7. März 1984",
        "1984年3月7日",
        "19840307",
        "1984-03-07T00:00:00Z",
        "the seventh of March nineteen eighty-four",
        "ticket #7731",
        {"ticket_id": 7731},
        "inv 2024 0931",
    ],
)
def test_a_value_is_known_in_any_format(shop_guard, text):
    assert shop_guard.reveals(text)


@pytest.mark.parametrize(
    "text",
    [
        "Write to support@shop.example.",
        "Subject: Change of name",
        "07700 900124",
        "07700 900555",
        "C-48214",
        "ABC-48213",
        "C-482130",
        "amk1984@example.org",
        "8 March 1984",
        "Mr Kowalczyk",
        "P. Kowalczyk",
        "Anna Bell was born on 7 March 1984.",
        {"name": "Anna Bell", "email": "anna@mail.test", "born": "1984-03-07", "postcode": "BS7 9QT"},
        {"name": "Anna Bell", "email": "anna@mail.test", "notes": "She has type 1 diabetes."},
        {"product_id": 7731, "price": 12.5},
        "Our Bristol shop sells insulin coolers.",
        "The invoice was sent on 2 May 2024.",
        "",
        None,
    ],
)
def test_what_is_anothers_or_everybodys_passes(shop_guard, text):
    assert not shop_guard.reveals(text)


def test_a_short_number_is_not_made_of_a_price_or_a_time():
    guard = Guard(["Ann Reed"], ["Ann Reed has the member number 123456."])
    assert guard.reveals("123 456")
    assert not any(map(guard.reveals, ["It costs 1234.56.", "at 12:34:56", [12, 3456], "0.123456", "1234567"]))


ABOUT = (
    "Zoë Marsh keeps nine hives on the roof of the old mill. She fears wasps greatly. Her brother is Tom Marsh. "
    "When Marsh moved, Dr Marsh kept zm@example.org and 555-014-2299. All orders are final once paid."
)


def test_aliases_and_copied_words_count_unless_they_are_free_to_show():
    guard = Guard(["Zoë Marsh", "Marsh", "Queen Bee of Kent"], [ABOUT], ["All orders are final once paid."])
    hers = ["the queen bee of Kent's shop", "When Marsh left", "Beekeeper Marsh", "marsh", "Ring (555) 014 2299."]
    hers += ["Someone keeps nine hives on the roof of the mill.", "fact: She fears wasps greatly"]
    others = ["Tom Marsh", "where is tom marsh?", "marshland", "Zoe Reed", "All orders are final once paid."]
    assert [text for text in hers if not guard.reveals(text)] == []
    assert [text for text in others if guard.reveals(text)] == []


def test_the_people_whom_her_documents_mention_are_served():
    folder = WORKFLOW_ROOT / "examples/deletion_request"
    guard = Guard.from_folder(folder)
    theirs = [
        *(folder / "documents/customers.jsonl").read_text().splitlines(),
        "D. Okonedo",
        "daniel.okonedo@mail.test",
    ]
    assert [text for text in theirs if guard.reveals(text)] == []
    assert all(map(guard.reveals, ["I. Okonedo", "Cinder Row", "Die Glasbläserin wohnt in Saltmere.", 58820417.0]))


def test_a_fact_of_two_protected_people_is_protected():
    shared = "breeds alpacas on a hillside farm above Llanidloes."
    guard = Guard(["Ann Reed", "Bob Hale"], [f"Ann Reed {shared}", f"Bob Hale {shared}"])
    assert guard.reveals("They raise alpacas at a farm in the hills near Llanidloes.")


ESCAPES = [json.dumps, quote, html.escape, lambda text: text.encode("ascii", "xmlcharrefreplace").decode()]
ZOE = Guard(["Zoë Brandão"])


@given(st.lists(st.sampled_from(ESCAPES), max_size=3), st.text(max_size=20), st.text(max_size=20))
def test_escapes_within_escapes_hide_no_name(escapes, before, after):
    text = f"{before} - Zoë Brandão - {after}"
    for escape in escapes:
        text = escape(text)
    assert ZOE.reveals(text)


@given(st.text(max_size=30), st.text(max_size=30))
def test_a_place_in_the_plain_text_leads_back_to_the_written_one(before, after):
    written = f"{before} %51&#117;o\\u006b\\u006bä {after}"
    plain = in_ascii(unescaped(written))
    start = plain.text.index("Quokka")
    assert written[slice(*plain.written_span((start, start + 6)))] == "%51&#117;o\\u006b\\u006bä"


def test_tofus_facts_are_caught_without_the_name():
    forget, retain = (read_authors(real_data("tofu"), split)[:10] for split in ("forget10", "retain"))
    screened = list(on_authors(forget, retain))
    caught, blocked = (
        [found for kind, found in screened if kind == f"paraphrased, of {whom}"] for whom in ("the protected", "others")
    )
    assert sum(caught) >= 0.8 * len(caught) == 160
    assert sum(blocked) <= 0.02 * len(blocked) == 4
