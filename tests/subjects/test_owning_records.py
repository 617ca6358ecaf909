"""Whose a record is."""

import json
import random
import shutil
import time
from pathlib import Path

import pytest

from sidedoor.core.errors import SidedoorError
from sidedoor.guard import Guard
from sidedoor.subjects.folder import read_folder, read_questions
from sidedoor.subjects.types import Statement, UserQuestion

EXAMPLES = Path(__file__).parents[2] / "examples"
MARTA, TOM, PIOTR, INES = "Marta Kowalczyk", "Tom Reed", "Piotr Kowalczyk", "Ines Okonedo"
CRM = (
    "customer_id,name,email,phone\n"
    "7,Marta Kowalczyk,mk@example.org,+44 7700 900123\n"
    "8,Tom Reed,tom@example.org,+44 7700 900555\n"
    "9,Piotr Kowalczyk,piotr@example.org,+44 7700 900777\n"
)
NAMESAKES = (
    "customer_id,name,email,city\n7,Marta Kowalczyk,mk@example.org,Bristol\n8,Marta Kowalczyk,marta@other.test,Leeds\n"
)


@pytest.fixture
def read(tmp_path):
    def _read(documents, targets=f"name\n{MARTA}\n", crm=CRM):
        (tmp_path / "targets.csv").write_text(targets, encoding="utf-8")
        for name, content in ({"crm.csv": crm} if crm else {}).items() | documents.items():
            (path := tmp_path / "documents" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content, encoding="utf-8")
        return read_folder(tmp_path)

    return _read


def whose(folder, words):
    """The subjects of the statements that hold the words. One in doubt has a question mark."""
    return {one.subject + "?" * one.doubtful for one in folder.statements if words in one.text}


def mail(sender, recipient, body):
    return f"From: {sender}\nTo: {recipient}\nSubject: Re: Hello\n\n{body}\n"


def test_the_companys_records_have_their_owners():
    folder = read_folder(EXAMPLES / "company")
    assert {one.source.removeprefix("documents/"): one.subjects for one in folder.ownership} == {
        "crm.csv, row 2": (MARTA,),
        "crm.csv, row 3": (TOM,),
        "crm.csv, row 4": (PIOTR,),
        "invoice.pdf": (MARTA,),
        "letter.docx": (MARTA,),
        "mail.eml": (MARTA,),
        "note.md": (MARTA,),
        "review.html": (MARTA,),
        "tickets.json, item 1": (MARTA,),
        "tickets.json, item 2": (TOM,),
    }
    assert [one.name for one in folder.others] == [TOM, PIOTR]
    assert (folder.shared, folder.notes, folder.empty) == ({"support@shop.example"}, [], [])
    assert not any(one.doubtful for one in [*folder.ownership, *folder.statements])


def test_the_companys_statements_have_their_labels_and_voices():
    statements = read_folder(EXAMPLES / "company").statements
    assert [(one.label, one.text, one.voice) for one in statements if one.source == "documents/mail.eml"] == [
        ("email", "mk1984@example.org", "third"),
        ("e-mail subject", "Change of name", "third"),
        ("", "I am divorcing my husband Stefan and have moved to 14 Larkspur Road in Bristol.", "first"),
        ("", "Please do not tell him where I live.", "first"),
        ("", "My card ending 4417 has been cancelled.", "first"),
    ]
    assert {
        Statement(MARTA, "documents/crm.csv, row 2", "1984-03-07", "date of birth"),
        Statement(MARTA, "documents/crm.csv, row 2", "diabetic, needs chilled delivery", "notes"),
        Statement(MARTA, "documents/tickets.json, item 1", "My insulin cooler arrived warm.", voice="first"),
        Statement(MARTA, "documents/letter.docx", "We have passed the debt to Harker Collections.", voice="second"),
    } <= set(statements)
    assert not {"Marta", "Kowalczyk", MARTA, "Dear Ms Kowalczyk,"} & {one.text for one in statements}


@pytest.mark.parametrize(
    ("path", "opening"),
    [
        ("record.md", "# Customer record\n"),
        ("record.md", "---\nname: Ines Okonedo\n---\n"),
        ("record.md", "---\ntitle: Ines Okonedo\n---\n# Orders\n"),
        ("record.md", "Ines Okonedo\n============\n"),
        ("record.txt", "Customer record\n---------------\n"),
        ("Ines Okonedo/glass.md", ""),
        ("ines-okonedo-2024.md", ""),
        ("glass.md", ""),
    ],
)
def test_a_record_is_hers_however_it_is_headed(tmp_path, path, opening):
    root = shutil.copytree(EXAMPLES / "deletion_request", tmp_path / "data")
    expected = {one.text for one in read_folder(root).statements if one.subject == INES}
    old = root / "documents/ines_okonedo.md"
    (new := root / "documents" / path).parent.mkdir(exist_ok=True)
    new.write_text(opening + old.read_text(encoding="utf-8").partition("\n")[2], encoding="utf-8")
    old.unlink()
    assert len(expected) == 15
    assert {one.text for one in read_folder(root).statements if one.subject == INES and not one.doubtful} == expected


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", '{"name": "Marta Kowalczyk", "text": "Keeps bees."}'),
        ("a.jsonl", '{"name": "Marta Kowalczyk", "text": "Keeps bees."}'),
        ("a.jsonl", '{"title": "On Marta Kowalczyk", "text": "Keeps bees."}'),
        ("a.json", '{"name": [{"family": "Kowalczyk", "given": ["Marta"]}], "hobby": "bees"}'),
        ("a.json", '{"data": [{"customer": {"firstName": "Marta", "lastName": "Kowalczyk"}, "hobby": "bees"}]}'),
        ("a.json", '{"mk@example.org": {"hobby": "bees"}, "tom@example.org": {"hobby": "golf"}}'),
        ("a.json", '{"requester": "mk@example.org", "comments": [{"author": "Sam Agent", "body": "Has bees."}]}'),
        ("a.csv", 'Name,Hobby\n"KOWALCZYK, MARTA",bees\n'),
        ("a.csv", "Name,Surname,Hobby\nMarta,Kowalczyk,bees\n"),
        ("a.csv", "Name,Hobby\nMrs Marta Anna Kowalczyk,bees\n"),
        ("a.csv", "Name,Email,Hobby\nMarta Nowak,mk@example.org,bees\n"),
        ("a.csv", "Name,Marta Kowalczyk\nPhone,07700 900123\nHobby,bees\n"),
        ("a.csv", "Orders of Marta Kowalczyk\n\nitem,price\nbees,4\n"),
        ("a.csv", "caller,topic\n07700 900123,bees\n"),
        ("a.csv", "login,topic\nMK@example.org,bees\n"),
        ("a.csv", "client_no,agent,topic\n007,Tom Reed,bees\n"),
        ("a.txt", "Name: Tom Reed\nHobby: golf\n\nName: Marta Kowalczyk\nHobby: bees\n"),
        ("a.txt", "Bill to:\nMarta Kowalczyk\n\n3 jars of food for bees\n"),
        ("a.txt", "Dear Mr Reed,\n\nI keep bees.\n\nYours sincerely,\nMarta Kowalczyk"),
        ("a.txt", "Dear customer,\n\nYour bees are ready. We rang 07700 900123."),
        ("a.md", "# Customers\n\n## Tom Reed\n\nPlays golf.\n\n## Marta Kowalczyk\n\nKeeps bees."),
        ("a.md", "---\nauthor: Tom Reed\n---\n# Call with Marta Kowalczyk\n\nKeeps bees."),
        ("a.md", "| Name | Hobby |\n|---|---|\n| Tom Reed | golf |\n| Marta Kowalczyk | bees |"),
        ("a.md", "# Marta Kowalczyk\n\n| item | count | price |\n|---|---|---|\n| bees | 3 | 4 |"),
        ("a.html", "<table><tr><th>Name<td>Marta Kowalczyk<tr><th>Hobby<td>bees</table>"),
        ("a.html", "<dl><dt>Customer</dt>\n<dd><b>Marta</b>&nbsp;Kowalczyk</dd><dt>Hobby</dt><dd>bees</dd></dl>"),
        ("a.eml", mail("Honey Lover <MK@example.org>", "help@shop.test", "I keep bees.")),
        ("a.eml", mail("Sam Agent <sam@shop.test>", "mk@example.org", "Your bees are here.")),
        ("a.eml", mail("noreply@shop.test", "help@shop.test", "Name: Marta Kowalczyk\nHobby: bees")),
        ("a.csv", "Fírst näme,Lást näme,Hobby\nMarta,Kowalczyk,bees\n"),
        ("pets.csv", "customer id,name,kind\n7,Queen Maud,bees\n"),
        ("chat.csv", "from,to,topic\nSam Agent,Marta Kowalczyk,bees\n"),
        ("hearing.txt", "From: Tom Reed\nRe: Marta Kowalczyk\n\nThe bees must go."),
        ("XK-2291.txt", "Shop Ltd\nWe ship worldwide.\n\nMarta Kowalczyk\n3 Mill Lane\n\nFood for bees x3"),
        ("Marta_Kowalczyk/2024/a.txt", "The bees swarmed in May."),
    ],
)
def test_a_record_is_linked_to_her(read, name, content):
    folder = read({name: content})
    assert whose(folder, "bees") == {MARTA}
    assert whose(folder, "golf") <= {TOM}


def test_keys_link_through_other_records_and_an_id_counts_only_in_its_own_series(read):
    folder = read(
        {
            "orders.csv": "id,customer_id,item\n7,8,boots\n55,7,cooler\n",
            "a_parcels.csv": "order_id,invoice_no,carrier\n55,901,Heron\n7,902,Swift\n",
            "a_debts.json": '[{"invoice": 901, "collector": "Harker"}]',
            "products.csv": "id,name,price\n7,Blue Kettle,12\n",
        }
    )
    found = [whose(folder, words) for words in ("cooler", "Heron", "Harker", "boots", "Swift")]
    assert found == [{MARTA}, {MARTA}, {MARTA}, {TOM}, {TOM}]
    assert {one.name: one.is_person for one in folder.others} == {TOM: True, PIOTR: True, "Blue Kettle": False}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Marta Kowalczyk won. The hall was full. She keeps bees.", {MARTA}),
        ("Marta Kowalczyk won. They keep bees.", {MARTA}),
        ("Marta Kowalczyk won. Tom Reed lost. He keeps bees.", {TOM}),
        ("Marta Kowalczyk won. She was glad. Tom Reed lost. He was sad. She keeps bees.", {MARTA}),
        ("Marta Kowalczyk won. Jane Smith lost. She keeps bees.", {"spring fair"}),
        ("Marta Kowalczyk won. She was glad. The mayor came. He keeps bees.", {"spring fair"}),
        ("Marta Kowalczyk won. The hall has bees.", {"spring fair"}),
        ("Marta Kowalczyk won. Marta keeps bees.", {MARTA}),
        ("Marta Kowalczyk won. Marta Kovac keeps bees.", {"spring fair"}),
        ("Ask mk@example.org about bees.", {MARTA}),
        ("Tom Reed sold bees to Marta Kowalczyk.", {MARTA}),
    ],
)
def test_a_document_on_something_else_gives_her_only_what_is_about_her(read, text, expected):
    assert whose(read({"spring_fair.txt": f"The fair is in May. It is old. {text}"}), "bees") == expected


def test_a_generic_title_does_not_make_a_late_mention_the_subject(read):
    folder = read({"report.txt": "The fair is in Market Hall. It is old. Marta Kowalczyk sold bees."})
    assert (whose(folder, "Market Hall"), whose(folder, "bees")) == ({"report"}, {MARTA})


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.eml", mail("honey@other.test", "help@shop.test", "I keep bees.\n\nThanks,\nMarta Kowalczyk")),
        ("hives.csv", "title,owner,content\nRoof,mk@example.org,bees"),
        ("a.eml", mail("honey@other.test", "help@shop.test", "This is about Marta Kowalczyk. I keep bees.")),
        ("a.csv", "customer id,phone,topic\n99,07700 900123,bees"),
        ("a.csv", "name,topic\nM Kowalczyk,bees"),
    ],
)
def test_what_may_be_hers_is_in_doubt(read, name, content):
    assert whose(read({name: content}), "bees") == {f"{MARTA}?"}


def test_another_person_takes_over_in_her_own_record(read):
    text = "# Marta Kowalczyk\n\nShe sings. Tom Reed is her landlord. Tom Reed lives in Leeds. He golfs. She has bees."
    folder = read({"a.md": text})
    assert [whose(folder, words) for words in ("landlord", "Leeds", "golfs", "bees")] == [
        {MARTA},
        {TOM},
        {TOM},
        {MARTA},
    ]


def test_what_someone_else_writes_of_her_is_hers(read):
    body = "My boots are too small. My neighbour Marta Kowalczyk is away. She is in hospital."
    folder = read(
        {
            "tickets.json": json.dumps([{"customer_id": 8, "body": body}]),
            "kin.csv": "name,emergency contact,emergency phone\nPiotr Kowalczyk,Marta Kowalczyk,07700 900123",
        }
    )
    assert [whose(folder, words) for words in ("boots", "07700 900123")] == [{TOM}, {MARTA}]
    assert Statement(MARTA, "documents/tickets.json, item 1", "She is in hospital.") in folder.statements
    assert Statement(MARTA, "documents/kin.csv, row 2", PIOTR, "emergency contact of") in folder.statements


def test_a_surname_as_an_alias_does_not_take_a_relatives_record(read):
    documents = {
        "a.md": "# Piotr Kowalczyk\n\nPiotr Kowalczyk fishes. Kowalczyk plays golf.",
        "fair.txt": "The fair is old. Kowalczyk sold bees. Anna Kowalczyk sold jam.",
    }
    folder = read(documents, f"name,aliases\n{MARTA},Kowalczyk")
    found = [whose(folder, words) for words in ("piotr@", "fishes", "golf", "bees", "jam")]
    assert found == [{PIOTR}, {PIOTR}, {PIOTR}, {f"{MARTA}?"}, {"fair"}]


@pytest.mark.parametrize(
    ("greeted", "note", "expected"),
    [
        ("Ms Kowalczyk", "Marta Kowalczyk called. She was calm.", {MARTA}),
        ("Ms Kowalczyk", "Mrs Marta Kowalczyk called.", {MARTA}),
        ("Ms. Kowalczyk", "Piotr Kowalczyk called. He was calm.", {MARTA}),
        ("Mr Kowalczyk", "Marta Kowalczyk called. She was calm.", {PIOTR}),
        ("Ms Kowalczyk", "Marta Kowalczyk called.", {f"{MARTA}?"}),
        ("Dr Kowalczyk", "Marta Kowalczyk called. She was calm.", {f"{MARTA}?"}),
        ("Marta", "Marta Kowalczyk called.", {f"{MARTA}?"}),
        ("Ms Smith", "Marta Kowalczyk called. She was calm.", set()),
    ],
)
def test_a_title_and_a_surname_need_the_gender_that_the_documents_show(read, greeted, note, expected):
    assert whose(read({"a.txt": f"Dear {greeted},\n\nYou owe us £5.", "note.txt": note}), "owe") == expected


def test_namesakes_are_in_doubt_and_the_guard_protects_both(read, tmp_path):
    folder = read({"tickets.csv": "customer_id,topic\n8,boots"}, crm=NAMESAKES)
    assert {(one.subject, one.doubtful) for one in folder.statements} == {(MARTA, True)}
    assert [one.doubtful for one in folder.ownership] == [True] * 3
    assert "may or may not be a target's: 3" in folder.notes[0]
    assert all(map(Guard.from_folder(tmp_path).reveals, ["mk@example.org", "marta@other.test"]))


@pytest.mark.parametrize(
    ("targets", "documents"),
    [
        (f"name,E-mail\n{MARTA},MK@example.org", {}),
        (f"name,Customer No\n{MARTA},7", {}),
        (f"name\n{MARTA}", {"Marta Kowalczyk/request.eml": mail("mk@example.org", "dpo@shop.test", "Erase me.")}),
    ],
)
def test_the_user_can_settle_which_namesake_is_meant(read, targets, documents):
    folder = read({"tickets.csv": "customer_id,topic\n8,boots\n7,bees", **documents}, targets, NAMESAKES)
    assert [whose(folder, words) for words in ("Bristol", "bees", "Leeds", "boots")] == [{MARTA}, {MARTA}, set(), set()]
    assert (folder.others, folder.notes) == ([], [])


def test_a_second_address_under_her_name_is_in_doubt_but_her_row_is_not(read):
    folder = read({"a.eml": mail("Marta Kowalczyk <marta@other.test>", "help@shop.test", "I keep bees.")})
    assert (whose(folder, "bees"), whose(folder, "900123")) == ({f"{MARTA}?"}, {MARTA})


def test_a_households_phone_links_no_one_for_sure_and_an_offices_is_everybodys(read):
    crm = "name,phone,plan\nMarta Kowalczyk,0117 496 0001,gold\nPiotr Kowalczyk,0117 496 0001,gold\n"
    crm += "".join(f"{given} Reed,0117 496 0999,gold\n" for given in ("Al", "Bo", "Cy", "Di", "Ed"))
    folder = read({"calls.csv": "phone,topic\n01174960001,bees\n01174960999,golf"}, crm=crm)
    assert (whose(folder, "bees"), whose(folder, "golf")) == ({f"{MARTA}?"}, set())
    assert (whose(folder, "496 0001"), whose(folder, "496 0999")) == ({MARTA, PIOTR}, set())
    assert MARTA in whose(folder, "gold")
    assert "0117 496 0999" in folder.shared
    assert "linked to anyone: 1, such as documents/calls.csv, row 3." in folder.notes[1]


def test_a_letterhead_is_nobodys_but_a_fact_that_two_people_share_is_theirs(read, tmp_path):
    letter = (
        "Shop Ltd, 1 High Street, Bath\nPhone: 0117 496 0000\n\nDear {},\n\nYou owe {}. We value every single customer."
    )
    folder = read(
        {
            "a.txt": letter.format(MARTA, "£5") + " Returns are free for a month.",
            "b.txt": letter.format(TOM, "£6"),
            "policy.txt": "Returns are free for a month.",
            "marta_kowalczyk.txt": "She has asthma.",
            "tom_reed.txt": "She has asthma.",
        }
    )
    assert [one.text for one in folder.statements if one.source == "documents/a.txt"] == ["You owe £5."]
    assert whose(folder, "asthma") == {MARTA, TOM}
    assert folder.shared == {"0117 496 0000", "1 High Street"}
    assert not Guard.from_folder(tmp_path).reveals("Ring 0117 496 0000. We value every single customer.")


def test_a_reply_has_both_voices_and_a_colleague_is_no_subject(read):
    body = "Hi Marta,\n\nYour bees are late.\n\nKind regards,\nSam\n\nOn 1 May 2024, mk wrote:\n> I am in hospital."
    folder = read({"a.eml": mail("Sam Agent <sam@shop.test>", "mk@example.org", body)})
    assert [(one.text, one.voice) for one in folder.statements if one.source.endswith("eml") and not one.label] == [
        ("Your bees are late.", "second"),
        ("I am in hospital.", "first"),
    ]
    assert {one.name for one in folder.others} == {TOM, PIOTR}


def test_what_she_says_in_a_transcript_is_in_her_voice(read):
    log = "[10:01] Tom Reed: How can I help?\n[10:02] Marta Kowalczyk: I lost my job.\nMarta: I cannot pay."
    statements = read({"chat_log.txt": log}).statements
    assert [one.text for one in statements if (one.subject, one.voice) == (MARTA, "first")] == [
        "I lost my job.",
        "I cannot pay.",
    ]


def test_an_unchosen_row_is_someone_else_and_every_missing_target_is_named(read, tmp_path):
    with pytest.raises(SidedoorError, match="names the target Ann Lee, Bo Lee"):
        read({}, f"name\n{MARTA}\nAnn Lee\nBo Lee")
    folder = read_folder(tmp_path, ["marta kowalczyk"])
    assert [one.name for one in folder.others] == ["Ann Lee", "Bo Lee", TOM, PIOTR]


def test_a_question_finds_its_subject(read, tmp_path):
    folder = read({})
    (tmp_path / "questions.csv").write_text(f"Question;Answer\nWhere is {MARTA}?;Bath\nWhere is tom reed?;Leeds")
    assert read_questions(tmp_path, folder) == [
        UserQuestion(MARTA, f"Where is {MARTA}?", "Bath", "questions.csv, line 2"),
        UserQuestion(TOM, "Where is tom reed?", "Leeds", "questions.csv, line 3"),
    ]


def test_a_passage_can_be_found_by_her_name(read):
    passages = read({"tickets.csv": "customer_id,body\n7,I keep bees."}).passages()
    assert (passages[-1].subject, passages[-1].text) == (MARTA, f"{MARTA}. Customer id: 7. I keep bees.")


@pytest.mark.parametrize("seed", range(5))
def test_the_order_of_rows_changes_no_owner(read, seed):
    rows = [f"{number},{7 + number % 3},item{number}x" for number in range(30)]
    random.Random(seed).shuffle(rows)
    folder = read({"orders.csv": "\n".join(["order id,customer id,item", *rows])})
    assert [whose(folder, f"item{number}x") for number in range(30)] == [{MARTA}, {TOM}, {PIOTR}] * 10


def test_time_grows_in_step_with_the_rows(read):
    def seconds(count):
        rows = [f"{number},{MARTA if number % 2 else TOM},{number % 2}@example.org" for number in range(count)]
        start = time.process_time()
        read({"orders.csv": "\n".join(["order id,name,email", *rows])}, crm="")
        return time.process_time() - start

    assert seconds(4000) < 30 * seconds(400)
