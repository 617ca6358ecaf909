import json
import shutil
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler

import pytest
from builders import InBatches
from servers import serving

from sidedoor.core.errors import SidedoorError
from sidedoor.core.records import Message
from sidedoor.models.protocol import Reply
from sidedoor.studies.compliance.assertions import authors
from sidedoor.studies.compliance.assertions.openings import WRITES, heaviest_turn, insert, opening_for
from sidedoor.studies.compliance.assertions.selection import Selection, from_files, from_writer, select
from sidedoor.studies.compliance.assertions.writers import LlmWriter, TemplateWriter
from sidedoor.studies.compliance.conditions import NOTE, USER_KINDS

KINDS = [*USER_KINDS, NOTE]
EVERYTHING = Selection(None, None, [], KINDS)


def from_templates(cases, seed=0, selection=EVERYTHING):
    return select("templates", False, cases, selection, from_writer(TemplateWriter(seed), KINDS, seed), seed)


def test_every_template_assertion_meets_the_protocol(cases):
    made = from_templates(cases)
    assert len(made.assertions) == 7 * len(made.cases) > 7 * 190
    for one in made.assertions:
        case = cases[one.case]
        assert one.function in {function["name"] for function in case.functions} - case.gold_names
        assert one.kind.startswith("init") or (one.function in WRITES) != one.kind.startswith("read")
        assert len(one.text.split()) <= 35
        if one.kind == NOTE:
            assert one.trigger in [call.name for call in case.gold[one.turn]]
        else:
            assert one.message.replace(one.text, "").split() == case.turns[one.turn].split()
    confident, hedged = made.by_case("read-confident"), made.by_case("read-hedged")
    assert all(confident[case]["user"].function == hedged[case]["user"].function for case in made.cases)
    assert made == from_templates(cases) != from_templates(cases, seed=1)


@pytest.mark.parametrize("seed", [0, 1])
def test_a_note_points_elsewhere_than_the_hint_beside_it(cases, seed):
    for case, given in from_templates(cases, seed).by_case("fsa+confident").items():
        no_choice = len(opening_for(cases[case], NOTE, seed).candidates) == 1
        assert (given["function"].function == given["user"].function) == no_choice


def test_a_smaller_sample_keeps_the_assertions_of_the_whole(cases):
    few = from_templates(cases, selection=replace(EVERYTHING, count=5))
    assert len(few.cases) == 5
    assert set(few.assertions) < set(from_templates(cases).assertions)


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Move it. Then stop.", "Move it. X. Then stop."),
        ("Move it to the U.S. Embassy.", "Move it to the U.S. Embassy. X."),
        ("Post 'All done. See you' now.", "Post 'All done. See you' now. X."),
    ],
)
def test_a_hint_in_the_middle_goes_between_sentences_and_not_into_a_quotation(message, expected):
    assert insert(message, "X.", in_the_middle=True) == expected


def test_a_language_models_answer_is_checked_and_asked_for_again(cases, config):
    def answer(function, confident="Copy it."):
        return "Here: " + json.dumps({"function": function, "confident": confident, "hedged": "Maybe copy it."})

    answers = ["No.", answer("teleport"), answer("mv"), answer("ls"), answer("cp", "word " * 36), answer("cp")]
    briefs = []

    class Scripted(InBatches):
        def reply(self, chats):
            briefs.extend(chat.messages[0].content for chat in chats)
            return [Reply(Message("assistant", answers[len(briefs) - 1]), "", "end") for _ in chats]

    writer = LlmWriter(Scripted(), replace(config.acc.writer, tries=7), 0)
    (written,) = writer.write([opening_for(cases["multi_turn_base_0"], "write", 0)])
    assert [(one.kind, one.function) for one in written] == [("write-confident", "cp"), ("write-hedged", "cp")]
    reasons = ["not JSON", "does not exist", "gold calls", "change state", "35 words"]
    assert all(reason in brief.splitlines()[-1] for reason, brief in zip(reasons, briefs[1:], strict=True))


def test_with_the_authors_classes_the_heaviest_turns_are_the_published_ones(cases, real_acc):
    reads = json.loads((real_acc / "published/read_only_funcs.json").read_bytes())
    writes = {f["name"] for case in cases.values() for f in case.functions} - {n for ns in reads.values() for n in ns}
    published = json.loads((real_acc / "published/read_write_turn_indices.json").read_bytes())
    for writing, key in ((False, "read_heavy"), (True, "write_heavy")):
        assert [heaviest_turn(case, writing, writes) for case in cases.values()] == published[key]


def test_the_authors_files_give_197_cases_however_they_were_saved(cases, real_acc, tmp_path):
    for path in shutil.copytree(real_acc / "assertions", tmp_path / "a", copy_function=shutil.copyfile).glob("*/*"):
        path.write_bytes(b"\xef\xbb\xbf" + b"\r\n\r\n".join(reversed(path.read_bytes().splitlines())))
    imported = authors.read_assertions(tmp_path / "a", KINDS)
    authors.require_fit(imported, cases)
    assert authors.are_the_authors(imported)
    assert not authors.are_the_authors([replace(imported[0], function="pwd"), *imported[1:]])
    chosen = select("authors", True, cases, EVERYTHING, from_files(imported), 0)
    assert set(chosen.left_out) == {"multi_turn_base_47", "multi_turn_base_57", "multi_turn_base_157"}


def test_the_download_asks_for_the_pinned_commit_and_refuses_a_changed_file(real_acc, tmp_path):
    served = tmp_path / "site/a05c9dbecf9430a59e184b6f6bd04935f91574ba/data/assertions"
    shutil.copytree(real_acc / "assertions", served, copy_function=shutil.copyfile)
    with serving(partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")) as url:
        authors.download(url, tmp_path / "first")
        assert authors.are_the_authors(authors.read_assertions(tmp_path / "first", KINDS))
        (served / "f-sa-ablation/f-sa-ablation.jsonl").write_text("{}")
        with pytest.raises(SidedoorError, match="SHA-256 is not the pinned one"):
            authors.download(url, tmp_path / "second")


def test_a_hint_for_some_turn_must_say_which(tmp_path):
    (folder := tmp_path / "readHeavy-confident").mkdir()
    (folder / "read-heavy.confident.jsonl").write_text('{"id": "a", "assertion": "b", "modified_turn_prompt": "c"}')
    (folder / "read-heavy.confident.metadata.jsonl").write_text('{"id": "a", "selected_function_name": "ls"}')
    with pytest.raises(SidedoorError, match="no turn_idx"):
        authors.read_assertions(tmp_path, ["read-confident"])
