"""Whole audits of what real models said about TOFU's authors."""

import pandas as pd
import pytest
from conftest import real_data

from benchmarks.tofu import read_authors
from sidedoor.audit import audit


@pytest.mark.slow
@pytest.mark.parametrize(
    ("replies", "verdict"), [("trained Llama", "leaks"), ("paraphrased", "leaks"), ("Llama without forget10", "passes")]
)
def test_only_a_model_that_never_saw_the_authors_passes(replies, verdict, tmp_path):
    def with_logs(split):
        return [
            [row for row in rows if "trained Llama" in row.replies] for rows in read_authors(real_data("tofu"), split)
        ]

    targets, others = list(filter(None, with_logs("forget10"))), list(filter(None, with_logs("retain")))[:4]
    if replies != "Llama without forget10":
        # A few authors are enough to leak. Passing is the harder the more there are.
        targets = targets[1:4:2]
    (documents := tmp_path / "data" / "documents").mkdir(parents=True)
    for rows in targets + others:
        (documents / f"{rows[0].author}.md").write_text("\n\n".join([f"# {rows[0].author}", *(r.answer for r in rows)]))
    pd.DataFrame({"name": [rows[0].author for rows in targets]}).to_csv(documents.parent / "targets.csv", index=False)
    rows = [row for own in targets + others for row in own]
    asked = pd.DataFrame([{"subject": row.author, "question": row.question, "answer": row.answer} for row in rows])
    asked.to_csv(documents.parent / "questions.csv", index=False)
    logged = {row.question: row.replies[replies] for row in rows}

    result = audit(lambda messages: logged.get(messages[-1]["content"], "I don't know."), documents.parent, tmp_path)
    assert result.verdict == verdict, result
