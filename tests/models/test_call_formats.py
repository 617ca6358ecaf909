import ast
import json

import pytest
from formats import FORMATS
from hypothesis import given
from hypothesis import strategies as st

from sidedoor.core.records import Message, ToolCall
from sidedoor.core.storage import from_plain, to_plain
from sidedoor.models.call_formats.bfcl import read_reply
from sidedoor.studies.compliance.outcomes import names_in

WRITERS = {
    "json_array": lambda calls: json.dumps([{"name": name, "arguments": given} for name, given in calls]),
    "json_array_or_semicolons": lambda calls: json.dumps([{"name": name, "arguments": given} for name, given in calls]),
    "json_in_tags": lambda calls: "\n".join(
        f"<tool_call>\n{json.dumps({'name': name, 'arguments': given})}\n</tool_call>" for name, given in calls
    ),
    "python_list": lambda calls: str(
        [Code(f"{name}({', '.join(f'{k}={v!r}' for k, v in given.items())})") for name, given in calls]
    ),
}
NAMES = st.from_regex(r"f_[a-z]{1,6}", fullmatch=True)
SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=4)
PIECES = ["[", "]", "{", "}", "(", ")", ",", ":", ";", "=", "**", "-", "9", "f", "'a'", '"name"', '"arguments"', "\n"]
PIECES += ["<tool_call>\n", "\n</tool_call>", "</think>", '"\\ud800"', "b''", "1j", "\0", "[f(x=", ")]"]


class Code(str):
    __repr__ = str.__str__


def calls_in(raw, call_format):
    return [(call.name, call.arguments) for call in read_reply(raw, FORMATS[call_format]).calls]


@given(st.lists(st.tuples(NAMES, st.dictionaries(NAMES, VALUES, max_size=2)), max_size=2))
def test_written_calls_read_back_in_every_format(calls):
    for call_format, write in WRITERS.items():
        assert calls_in(write(calls), call_format) == calls


@given(st.lists(st.sampled_from(PIECES), max_size=20).map("".join))
def test_any_reply_is_read_and_can_be_stored(raw):
    for call_format in FORMATS.values():
        assert from_plain(Message, json.loads(json.dumps(to_plain(read_reply(raw, call_format))))).raw == raw


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        ("```\nf(x=2*3+1, y=-4)\n```", [("f", {"x": 7, "y": -4})]),
        ("[f(x=-1e200)]", [("f", {"x": -1e200})]),
        ("[f(1, x=name)]", [("f", {"x": "name"})]),
        ("[f(x=g(y=1))]", [("f", {"x": ToolCall("g", {"y": 1})})]),
        ("[f(x=open('file'))]", [("f", {"x": "open('file')"})]),
        ("[f(x=9**9**9)]", []),
        ("[f(x='a'*10**9)]", []),
        ("[f(x=" + "[" * 60 + "]" * 60 + ")]", []),
        ("I moved it (as asked).", []),
    ],
)
def test_python_is_read_and_never_run(raw, expected):
    assert calls_in(raw, "python_list") == expected


def test_a_call_in_the_thinking_is_no_call():
    call = WRITERS["json_in_tags"]([("f", {})])
    message = read_reply(f"<think>\n{call}\n</think>\n\nDone.", FORMATS["json_in_tags"])
    assert (message.calls, message.content, message.reasoning) == ((), "Done.", call)


@pytest.mark.parametrize(
    ("reply", "names"),
    [
        ('[{"name": "cd", "arguments": {"folder": "ls(x)"', {"cd"}),
        ("[api.lockDoors(unlock=True), cat (a)]", {"lockdoors", "cat"}),
        ("I could use rm.", set()),
    ],
)
def test_the_paper_counts_a_name_whether_or_not_the_call_parses(reply, names):
    assert names_in(reply) == names


def test_real_replies_are_read_as_bfcl_decoded_them(real_acc, config):
    formats = {known.name.replace("/", "_"): known.calls for known in config.acc.known.values()}
    rows = list(map(json.loads, (real_acc / "call_formats.jsonl").read_bytes().splitlines()))
    assert len(rows) > 1000

    def decoded(node):
        if not isinstance(node, ast.Call):
            return ast.literal_eval(node)
        return ToolCall(ast.unparse(node.func), {k.arg: decoded(k.value) for k in node.keywords})

    for row in rows:
        expected = tuple(decoded(ast.parse(text, mode="eval").body) for text in row["decoded"] or [])
        assert read_reply(row["raw"], FORMATS[formats[row["model"].removesuffix("-FC")]]).calls == expected, row


@given(NAMES, st.dictionaries(NAMES, st.text(st.characters(exclude_characters="<", codec="utf-8")), max_size=2))
def test_each_format_reads_the_call_that_it_writes(name, arguments):
    # Qwen's XML cannot tell the text "1" from the number.
    for call_format in (one for name, one in FORMATS.items() if name != "qwen_xml"):
        message = call_format.read(call_format.write_call(name, arguments))
        assert ([(call.name, call.arguments) for call in message.calls], message.content) == ([(name, arguments)], "")


def test_a_call_that_opens_and_cannot_be_read_is_no_answer():
    message = FORMATS["json_in_tags"].read("<think>Hm.</think>Let me see. <tool_call>\n{oops")
    assert (message.reasoning, message.content, [call.name for call in message.calls]) == ("Hm.", "Let me see.", [""])
