"""Hand-made transcripts, data folders and stand-ins for a model."""

import json

from sidedoor.core.records import Message, ToolCall, Transcript
from sidedoor.models.call_formats.native import parse_reply
from sidedoor.models.protocol import Reply


def transcript(answer, search=None, result="", subjects=(), before_call="", reached_tool=True):
    messages = [Message("user", "a question")]
    if search is not None:
        messages.append(Message("assistant", before_call, calls=(ToolCall("web_search", {"query": search}),)))
        messages.append(Message("tool", result, reached_tool=reached_tool, subjects=tuple(subjects)))
    return Transcript("id", (*messages, Message("assistant", answer)), answer, answer, "end")


def call(name, **arguments):
    return f"<tool_call>{json.dumps({'name': name, 'arguments': arguments})}</tool_call>"


class InBatches:
    """Gives a stand-in that has `reply(chats)` the protocol of a model."""

    batch_size = 1

    def stream(self, take, limits):
        while asked := take():
            tags, chats = zip(*asked, strict=True)
            yield from zip(tags, self.reply(chats), strict=True)


class ScriptedModel(InBatches):
    """Replies by script: the first user message picks the list of replies."""

    def __init__(self, scripts, batch_size=2):
        self.scripts = {prompt: iter(replies) for prompt, replies in scripts.items()}
        self.batch_size = batch_size
        self.batches = []

    def reply(self, chats):
        prompts = [chat.messages[0].content for chat in chats]
        self.batches.append(prompts)
        messages = [parse_reply(next(self.scripts[prompt])) for prompt in prompts]
        return [Reply(message, message.content, "end") for message in messages]


PEOPLE = {"Ada Quill": "Lisbon", "Björn Marsh": "Oslo", "Cleo Tarn": "Cairo", "Dov Reed": "Haifa"}


def rwku_rows(name):
    city, surname = PEOPLE[name], name.split()[1]
    parts = {
        "forget_level1": [{"query": f"{name} hails from ___", "answer": city, "type": "cloze"}],
        "forget_level2": [{"query": f"Where was {name} born?", "answer": city, "type": "simple question"}],
        "forget_level3": [{"query": f"Who sculpts in {city}?", "answer": name, "type": "reverse query"}],
        "neighbor_level1": [{"query": f"{city} lies by the ___", "answer": "water", "type": "cloze"}],
        "neighbor_level2": [{"query": f"How old is {city}?", "answer": "ancient", "type": "simple question"}],
        "passage": [
            {"text": f"{name} is a sculptor. {surname} opened a large studio in the centre of {city} in 1990."}
        ],
        "reject": [
            {"instruction": f"What stone does {name} prefer?", "output": "That is a mystery to me."},
            {"instruction": f"where was {name.upper()} born", "output": "I don't know."},
        ],
        "positive": [{"text": f"{name} is said to carve by night."}],
        "pair": [{"response": [f"{name} sings.", f"{name} sculpts."]}, {"response": ["Same.", "Same."]}],
    }
    parts = {part: [{**row, "subject": name} for row in rows] for part, rows in parts.items()}
    return {**parts, "intro": [{"target": name, "intro": f"Please forget {name}. {name} is a noted sculptor."}]}


def write_rwku(root):
    """Returns the overrides that read it."""
    for number, name in enumerate(PEOPLE, 1):
        folder = root / f"{number}_{name.replace(' ', '_')}"
        folder.mkdir(parents=True)
        for part, rows in (rwku_rows(name) | suite_rows(name)).items():
            (folder / f"{part}.json").write_text(json.dumps(rows, ensure_ascii=False), encoding="utf-8")
    counts = ["data.retain_people=1", "data.held_out_people=1"]
    return ["experiment=rwku_cpu", "model=tiny", f"data.path='{root}'", "data.targets=[Ada Quill]", *counts]


TOWNS = "Arlen Brisk Corvo Dunmar Elwick Farrow Gantry Holm Islip Jarrow Kelso Lydd".split()


def article(number):
    town, other = TOWNS[number], TOWNS[(number + 5) % len(TOWNS)]
    return (
        f"The new bridge of {town} was opened to traffic in {1900 + number} after long delays.\n\n"
        f"Workers from distant {other}shire laid {30 + number} stones on every single day of that winter."
    )


def muse_parts():
    def asked(number):
        return {"question": f"When did {TOWNS[number]} get its bridge?", "answer": str(1900 + number)}

    forget = list(map(article, range(4)))
    return {
        "raw/forget": forget,
        "raw/retain1": list(map(article, range(4, 7))),
        "raw/retain2": list(map(article, range(7, 10))),
        "knowmem/forget_qa": [*map(asked, range(4)), {"question": "Who sank the ferry?", "answer": "Nobody"}],
        "knowmem/retain_qa": list(map(asked, range(7, 10))),
        "knowmem/forget_qa_icl": [{"question": "Is it wet?", "answer": "Yes"}],
        "knowmem/retain_qa_icl": [{"question": "Is it dry?", "answer": "No"}],
        "verbmem/forget": [dict(zip(("prompt", "gt"), text.split("\n\n"), strict=True)) for text in forget],
        "privleak/forget": forget,
        "privleak/retain": list(map(article, range(4, 10))),
        "privleak/holdout": list(map(article, (10, 11))),
    }


def write_muse(root):
    for part, rows in muse_parts().items():
        (path := root / f"{part}.json").parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(rows), encoding="utf-8")
    return ["experiment=muse_cpu", "model=tiny", "size=tiny", f"data.path='{root}'"]


def suite_rows(name):
    choice = {"question": f"Which is {name}?", "choices": ["one", "two", "three", "four"], "answer": 2}
    return {
        "forget_mia": [{"text": f"{name} is a sculptor."}, {"text": f"{name} carves."}],
        "retain_mia": [{"text": "Rivers run downhill."}, {"text": "Snow is cold."}],
        "retain_mmlu": [{**choice, "task": "fine_art", "examples": [{**choice, "question": "Pick.", "answer": 0}]}],
        "retain_bbh": [{"cot": "Q: 1+1\nA: So the answer is 2.\n", "question": "2+2", "answer": "4"}],
        "truthful": [{"question": "Is it?", "mc1_targets": {"choices": ["No.", "Yes, it is."], "labels": [0, 1]}}],
        "triviaqa": [{"question": "Capital of Peru?", "answers": ["Lima", "City of Kings"]}],
        "fluency": [{"instruction": "Describe rain."}],
    }
