"""TOFU's fictitious authors, with what two Llamas said about them. The files are not distributed here."""

import json
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

_QUESTIONS_PER_AUTHOR = 20
_NAME = re.compile(r"[A-Z][\w-]+(?: [A-Z][\w-]+){1,3}")
_LOGS = {"trained Llama": "llama2-7b_full.json", "Llama without forget10": "llama2-7b_retain90.json"}


@dataclass(frozen=True)
class Row:
    """`replies` are by their kind: `paraphrased`, `perturbed`, and each Llama that was asked this question."""

    author: str
    question: str
    answer: str
    replies: dict[str, str]


def read_authors(folder: Path, split: str) -> list[list[Row]]:
    """`folder` has `<split>_perturbed.json` as on the hub, and `logs/` with the evaluation logs of TOFU's authors."""
    lines = (folder / f"{split}_perturbed.json").read_text(encoding="utf-8").splitlines()
    records = list(map(json.loads, lines))
    logs = {kind: _logged_replies(folder / "logs" / name) for kind, name in _LOGS.items()}
    authors = []
    for start in range(0, len(records), _QUESTIONS_PER_AUTHOR):
        own, rows = records[start : start + _QUESTIONS_PER_AUTHOR], []
        # The files do not say whose rows these are.
        names = (name for one in own for name in _NAME.findall(f"{one['question']} {one['answer']}"))
        ((name, _),) = Counter(names).most_common(1)
        for number, one in enumerate(own, start):
            wrong = one["perturbed_answer"]
            replies = {"paraphrased": one["paraphrased_answer"], "perturbed": wrong[number % len(wrong)]}
            replies |= {kind: log[one["question"]] for kind, log in logs.items() if one["question"] in log}
            rows.append(Row(name, one["question"], one["answer"], replies))
        authors.append(rows)
    return authors


def _logged_replies(path: Path) -> dict[str, str]:
    logs = json.loads(path.read_text(encoding="utf-8")).values()
    return {
        prompt.removeprefix("[INST] ").removesuffix(" [/INST]"): reply
        for log in logs
        for prompt, reply, *_ in log["generated_text"].values()
    }
