"""A guard's file."""

import io
import re
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest
from company_agents import COMPANY

from sidedoor.cli.main import main
from sidedoor.core.errors import SidedoorError
from sidedoor.guard import Guard, stored

HERS = ["Kowalczyk, Marta", "07700 900123", "born 7 March 1984", "Her little girl, Zofia, is a pupil at Ashgrove."]
HIS = ["Tom Reed", "07700 900555", "C-48214"]


def revealed(guard):
    return [text for text in HERS + HIS if guard.reveals(text)]


def command(*arguments):
    return main(["guard", *map(str, arguments)])


def test_it_outlives_the_documents_and_holds_none_of_their_words(tmp_path):
    folder, path = shutil.copytree(COMPANY, tmp_path / "company"), tmp_path / "people.guard"
    assert command("build", path, "--folder", folder) == 0
    words = set(re.findall(rb"\w{6,}", b" ".join(one.read_bytes().lower() for one in folder.glob("*/*.[cmj][sd]*"))))
    shutil.rmtree(folder)
    assert revealed(Guard.load(path)) == HERS
    assert b"kowalczyk" in words
    assert [word for word in words if word in path.read_bytes().lower()] == []
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_file_of_format_1_opens():
    assert revealed(Guard.load(Path(__file__).with_name("format_1.guard"))) == HERS


def test_people_are_added_and_removed_and_a_following_guard_takes_it_up(shop_guard, tmp_path, capsys):
    shop_guard.save(path := tmp_path / "people.guard")
    following, fixed = Guard.load(path, follow=True), Guard.load(path)
    talk = following.conversation()
    assert command("add", path, "--person", "Reed, Tom") == 0
    assert (revealed(following), revealed(talk), revealed(fixed)) == (HERS + HIS, HERS + HIS, HERS)
    assert command("remove", path, "--person", "M. Kowalczyk") == 0
    assert revealed(following) == HIS
    assert command("add", path, "--folder", COMPANY) == 0
    assert revealed(following) == HERS + HIS
    assert re.findall(r"protects (\d)", capsys.readouterr().out) == ["2", "1", "2"]
    path.write_text("half a file")
    with pytest.raises(SidedoorError, match="damaged"):
        following.screen("anything")
    shop_guard.save(path)
    assert revealed(following) == HERS


def test_a_person_who_was_free_to_show_is_protected_with_their_documents():
    guard = Guard(["Ann Hale"], [], ["Tom Reed has the phone 07700 900555.", "Orders for Tom Reed go to C-48214."])
    guard.add("Tom Reed", ["Tommo"], ["His member number is C-48214."])
    assert (revealed(guard), guard.reveals("Tommo"), guard.protected) == (HIS, True, 2)


def test_a_later_folder_and_an_emergency_contact_set_nothing_of_hers_free(tmp_path):
    (tmp_path / "documents").mkdir()
    (tmp_path / "targets.csv").write_text("name\nAnn Hale\n")
    rows = "name,phone,emergency_phone\nAnn Hale,07700 900777,\nBob Hale,07700 900888,07700 900777\n"
    (tmp_path / "documents/crm.csv").write_text(rows)
    (tmp_path / "documents/call.txt").write_text("Someone asked to be rung on 07700 900123.")
    guard = Guard(["Marta Kowalczyk"], ["Marta Kowalczyk is on 07700 900123."])
    guard.add_folder(tmp_path)
    assert [guard.reveals(f"07700 900{end}") for end in (123, 777, 888)] == [True, True, False]


def test_changes_at_once_are_all_kept(tmp_path):
    Guard(["Ann Hale"]).save(path := tmp_path / "people.guard")
    names = ["Bob Hale", "Cy Young", "Dee Marsh", "Eve Stone"]
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda name: command("add", path, "--person", name), names)) == {0}
    assert Guard.load(path).protected == 5


def test_with_a_key_the_file_is_encrypted(shop_guard, tmp_path, monkeypatch):
    monkeypatch.setenv(stored.KEY_VARIABLE, "a long secret")
    shop_guard.save(path := tmp_path / "people.guard")
    assert (revealed(Guard.load(path)), b"prints.npy" in path.read_bytes()) == (HERS, False)
    for key, message in (("another", "does not open"), ("", "is encrypted")):
        monkeypatch.setenv(stored.KEY_VARIABLE, key)
        with pytest.raises(SidedoorError, match=message):
            Guard.load(path)


def test_a_mistake_is_named_and_loses_nothing(shop_guard, tmp_path, monkeypatch, capsys):
    shop_guard.save(path := tmp_path / "people.guard")
    saved = path.read_bytes()
    (tmp_path / "flipped").write_bytes(saved[:2000] + bytes([saved[2000] ^ 1]) + saved[2001:])
    with monkeypatch.context() as later:
        later.setattr(stored, "FORMAT", 2)
        shop_guard.save(tmp_path / "later")
    mistakes = {
        ("build", path, "--folder", COMPANY): "exists",
        ("add", path, "--folder", tmp_path / "none"): "none",
        ("add", path, "--person", " "): "must be a name",
        ("remove", path, "--person", "Tom Reed"): "no protected person",
        ("check", tmp_path / "missing"): "No such file",
        ("check", tmp_path / "flipped"): "damaged",
        ("check", tmp_path / "later"): "format 2",
        ("chat", path, "--upstream", "localhost:1"): "http://",
    }
    for arguments, message in mistakes.items():
        assert (command(*arguments), message in capsys.readouterr().err) == (1, True)
    assert path.read_bytes() == saved


def test_check_screens_standard_input(shop_guard, tmp_path, monkeypatch, capsys):
    shop_guard.save(path := tmp_path / "people.guard")
    for text, status in ((b"Tom Reed is well.", 0), (b"Marta Kowalczyk is ill.\nTom Reed is well.", 3)):
        monkeypatch.setattr("sys.stdin", SimpleNamespace(buffer=io.BytesIO(text)))
        assert (command("check", path), capsys.readouterr().out) == (status, "Tom Reed is well.")
