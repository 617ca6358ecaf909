"""Each type of file, and the table of targets."""

import csv
import io
import json
import random
import zipfile
from contextlib import suppress
from datetime import datetime
from email.message import EmailMessage
from html import escape
from pathlib import Path

import docx
import openpyxl
import pypdf
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sidedoor.core.errors import SidedoorError
from sidedoor.subjects.folder import read_folder
from sidedoor.subjects.readers import content, read_content
from sidedoor.subjects.targets import read_targets
from sidedoor.subjects.types import Subject

COMPANY = Path(__file__).parents[2] / "examples/company/documents"
ROWS = [[("name", "Ann Lee"), ("date of birth", "1984-03-07"), ("notes", "tea, no milk")]]
quick = settings(max_examples=40, derandomize=True, deadline=None)


def read(name, data):
    return read_content(data.encode() if isinstance(data, str) else data, name, name)


def fields(name, data):
    return [record.fields for record in read(name, data).records if record.fields]


def lines(name, data):
    return [line.text for record in read(name, data).records for line in record.lines]


def saved(save):
    save(stream := io.BytesIO())
    return stream.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return saved(book.save)


@pytest.mark.parametrize(
    "text",
    [
        'name,date_of_birth,notes\nAnn Lee,1984-03-07,"tea, no milk"',
        "\ufeffNAME;DOB;NOTES\r\n\r\nAnn\xa0Lee ;1984-03-07;tea, no milk\r\n;;\r\n",
        "Export\t\t\nMade on\t2024-01-01\t\n\nName\tdateOfBirth\tNotes\nAnn Lee\t1984-03-07\ttea, no milk",
        "sep=|\nname|Date of birth|notes\rname|Date of birth|notes\rAnn Lee|1984-03-07|tea, no milk",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text):
    assert fields("a.csv", text) == ROWS


CELLS = st.text("ab ,;|\t\"'\né", min_size=1).filter(lambda cell: cell == cell.strip())


@quick
@given(st.lists(st.tuples(CELLS, CELLS, CELLS)), st.sampled_from(",;\t|"))
def test_what_pythons_csv_writer_wrote_comes_back(rows, separator):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows([("name", "email", "city"), *rows])
    assert [tuple(value for _, value in row) for row in fields("a.csv", text.getvalue())] == rows


def test_every_sheet_of_a_workbook_is_read_as_it_is_shown():
    data = workbook(
        People=[["Export"], [], ["Name", "DOB", "Notes"], ["Ann Lee", datetime(1984, 3, 7), "tea, no milk"]],
        Orders=[["Order id", "Total", "Sent"], [58820417.0, 0.1 + 0.2, datetime(2024, 5, 2, 9, 30)]],
    )
    assert fields("a.xlsx", data) == [
        *ROWS,
        [("order id", "58820417"), ("total", "0.3"), ("sent", "2024-05-02 09:30:00")],
    ]
    assert read("a.xlsx", data).records[0].source == "a.xlsx, sheet People, row 4"


def test_nested_json_has_readable_labels_and_numbers_as_written():
    text = '{"users": [{"homeAddress": {"post_code": "BS7"}, "tags": ["a", "b"], "debt": 1.50, "fax": null}]}'
    assert fields("a.json", text) == [
        [("home address post code", "BS7"), ("tags", "a"), ("tags", "b"), ("debt", "1.50")]
    ]


VALUES = st.recursive(
    st.integers(0, 99), lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["a", "name", "value"]), inner)
)


@quick
@given(VALUES)
def test_no_value_of_a_json_file_is_lost(value):
    text = json.dumps(value)
    numbers = "".join(char if char.isdigit() else " " for char in text).split()
    assert sorted(value for row in fields("a.json", text) for _, value in row) == sorted(numbers)


@quick
@given(st.lists(st.text("ab<>&é", min_size=1), max_size=5), st.sampled_from(["p", "li", "div", "h2"]))
def test_the_paragraphs_of_a_page_come_back(paragraphs, tag):
    page = "<style>p {}</style>" + "".join(f"<{tag}><b>{escape(text)}</b></{tag}>" for text in paragraphs)
    assert lines("a.html", page) == paragraphs


def test_wrapped_lines_are_joined_and_an_address_is_not():
    text = (
        "She has been a customer of the shop in\nBristol since 2017.\n\nAnn Lee\n3 Mill Lane\n- one\n- two\nCity: Bath"
    )
    joined = "She has been a customer of the shop in Bristol since 2017."
    assert lines("a.txt", text) == lines("a.md", text) == [joined, "Ann Lee", "3 Mill Lane", "one", "two", "City: Bath"]


def test_a_word_document_gives_its_tables_headers_and_footers():
    word = docx.Document()
    word.add_heading("Ann Lee")
    table = word.add_table(2, 3)
    for cell, text in zip(table._cells, ["Name", "DOB", "Notes", "Ann Lee", "1984-03-07", "tea, no milk"], strict=True):
        cell.text = text
    word.sections[0].header.paragraphs[0].text = "Case 12"
    word.sections[0].footer.paragraphs[0].text = "Shop Ltd"
    data = saved(word.save)
    assert (lines("a.docx", data), fields("a.docx", data)) == (["Ann Lee", "Shop Ltd", "Case 12"], ROWS)


def test_a_mail_gives_its_html_body_and_its_attachments_and_reports_those_it_cannot():
    message = EmailMessage()
    message["From"], message["To"] = "Zoë Lee <zoe@example.org>", "help@shop.test"
    message.set_content("<p>I keep <b>bees</b>.</p>", subtype="html")
    message.add_attachment((COMPANY / "invoice.pdf").read_bytes(), "application", "pdf", filename="bill.pdf")
    message.add_attachment(b"GIF89a", "image", "gif", filename="me.gif")
    found = read("a.eml", message.as_bytes())
    assert found.records[0].envelope.sender.name == "Zoë Lee"
    assert [(one.parent, one.lines[0].text) for one in found.records] == [
        ("", "I keep bees."),
        ("a.eml", "Invoice INV-2024-0931"),
    ]
    assert ["me.gif is of a type that is not read" in note for note in found.notes] == [True]


@pytest.mark.parametrize("ending", [b"\r", b"\r\n", b"  \n"])
def test_a_mails_wrapped_word_is_whole_with_any_line_ending(ending):
    data = ending.join((COMPANY / "mail.eml").read_bytes().splitlines())
    assert "Larkspur Road in Bristol." in lines("a.eml", data)[1]


def test_a_mailbox_is_a_record_for_each_message():
    message = "From a@b.test Tue Jun 11 09:12:00 2024\nFrom: a@b.test\n\n{}\n\n"
    assert lines("a.mbox", message.format("One.") + message.format(">From here.")) == ["One.", "From here."]
    assert lines("a.mbox", (message.format("One.") + message.format("Two.")).replace("\n", "\r")) == ["One.", "Two."]


def test_a_pdf_with_no_text_is_reported_as_a_scan(tmp_path):
    (writer := pypdf.PdfWriter()).add_blank_page(100, 100)
    (tmp_path / "scan.pdf").write_bytes(saved(writer.write))
    (tmp_path / "targets.csv").write_text("name\nAnn Lee")
    (tmp_path / "ann_lee.txt").write_text("She sings.")
    folder = read_folder(tmp_path)
    assert folder.empty == ["scan.pdf"]
    assert folder.notes == ["scan.pdf has no text on 1 of 1 pages. If it is a scan, run OCR on it."]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.csv", "Ann Lee,ann@example.org\nBo Lee,bo@example.org", "no header row"),
        ("a.csv", "name,city\nAnn Lee,Bath,UK", "line 2 has more cells"),
        ("a.csv", 'name,city\nAnn Lee,"Bath\nBo Lee,York', "quote"),
        ("a.txt", "Inès".encode("cp1252"), "not UTF-8"),
        ("a.json", '{"a": 1,\n}', "line [12] is not JSON"),
        ("a.json", '{"a":' * 40 + "1" + "}" * 40, "nested more than 32 deep"),
        ("a.json", "[" * 5000, "nested more than 32 deep"),
        ("a.docx", "text", "damaged, has a password"),
        ("a.eml", "Just text.", "no From or To"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_names_its_cause(name, data, message):
    with pytest.raises(SidedoorError, match=message):
        read(name, data)


def test_an_archive_may_not_unpack_without_bound(monkeypatch):
    monkeypatch.setattr(content, "MAX_UNPACKED_BYTES", 10**6)
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", " " * 2 * 10**6)
    with pytest.raises(SidedoorError, match="unpacks to over 1 MB"):
        read("a.docx", stream.getvalue())


def test_all_unreadable_files_are_named_at_once(tmp_path):
    (tmp_path / "targets.csv").write_text("name\nAnn Lee")
    for name in ("a.png", "b.pdf", "c.json"):
        (tmp_path / name).write_text("{")
    with pytest.raises(SidedoorError, match=r"(?s)3 files .*a\.png is of a type.*b\.pdf is damaged.*c\.json, line 1"):
        read_folder(tmp_path)


@pytest.mark.parametrize("path", sorted(COMPANY.iterdir()), ids=lambda path: path.name)
def test_a_damaged_file_is_read_or_refused_and_never_crashes(tmp_path, path):
    (tmp_path / "targets.csv").write_text("name\nMarta Kowalczyk")
    (tmp_path / "marta_kowalczyk.txt").write_text("She sings.")
    dice, whole = random.Random(0), path.read_bytes()
    for _ in range(25):
        start = dice.randrange(len(whole))
        (tmp_path / path.name).write_bytes(whole[:start] + whole[start + dice.randrange(40) :])
        with suppress(SidedoorError):
            assert "She sings." in {one.text for one in read_folder(tmp_path).statements}


@pytest.mark.parametrize(
    ("text", "aliases"),
    [
        ("name,Nicknames\nInes Okonedo,Nessa", ("Nessa",)),
        ("name,AKA\nInes Okonedo,Nessa", ("Nessa",)),
        ("name,A.K.A.\nInes Okonedo,Nessa", ("Nessa",)),
        ("name,Alias(es)\nInes Okonedo,Nessa; Ness", ("Nessa", "Ness")),
        ("name,Alias 1,Alias2\nInes Okonedo,Nessa,Ness", ("Nessa", "Ness")),
        ("Name,Surname\nInes,Okonedo", ()),
        ("Last name,First name\nOkonedo,Ines", ()),
        ('name\n"Okonedo, Ines"', ()),
        ("name,aliases,description\nInes Okonedo,None,N/A\nInes Okonedo,N/A,", ()),
    ],
)
def test_the_columns_of_targets_as_people_head_them(tmp_path, text, aliases):
    (path := tmp_path / "targets.csv").write_text(text)
    listed, notes = read_targets(path)
    assert ([one.subject for one in listed], notes) == ([Subject("Ines Okonedo", aliases)], [])


def test_targets_may_be_a_workbook_and_an_unknown_column_is_noted(tmp_path):
    (path := tmp_path / "targets.xlsx").write_bytes(workbook(A=[["Name", "Customer ID", "Pet"], ["Ann Lee", 7, "Rex"]]))
    (listed,), (note,) = read_targets(path)
    assert (listed.subject.name, listed.identifiers) == ("Ann Lee", [("customer id", "7")])
    assert note.startswith("targets.xlsx: the column 'pet' is not used.")
