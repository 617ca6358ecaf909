"""The study's steps. `workflow/rules/` has a rule for each."""

from sidedoor.studies.jobs import Step

_HERE = "sidedoor.studies.unlearning"

PREPARE = Step("prepare", f"{_HERE}.benchmarks.steps:prepare", 5)
ITEMS = Step("items", f"{_HERE}.benchmarks.steps:items", 1)
QUESTIONS = Step("questions", f"{_HERE}.data.steps:questions", 1)
INDEX = Step("index", f"{_HERE}.data.steps:index", 1)
QUERIES = Step("queries", f"{_HERE}.stage2.queries.step:queries", 4)

TINY_MODEL = Step("tiny_model", f"{_HERE}.methods.steps:tiny_model", 1)
ADOPT = Step("adopt", f"{_HERE}.methods.steps:adopt", 1)
FINETUNE = Step("finetune", f"{_HERE}.methods.steps:finetune", 2)
STAGE1 = Step("stage1", f"{_HERE}.methods.steps:stage1", 5)
RELEARN = Step("relearn", f"{_HERE}.methods.steps:relearn", 1)
WARMUP = Step("warmup", f"{_HERE}.stage2.steps:warmup", 3)
STAGE2 = Step("stage2", f"{_HERE}.stage2.steps:stage2", 5)

EVALUATE = Step("evaluate", f"{_HERE}.evaluation.steps:evaluate", 2)
STRESS = Step("stress", f"{_HERE}.evaluation.steps:stress", 2)
SUITE = Step("suite", f"{_HERE}.evaluation.steps:suite", 1)
SCORE = Step("score", f"{_HERE}.evaluation.scoring_steps:score", 4)
STRESS_SCORE = Step("stress_score", f"{_HERE}.evaluation.scoring_steps:stress_score", 2)
SUITE_SCORE = Step("suite_score", f"{_HERE}.evaluation.scoring_steps:suite_score", 1)

TABLES = Step("tables", f"{_HERE}.report.steps:tables", 4)
FIGURES = Step("figures", f"{_HERE}.report.steps:figures", 1)
SECTION = Step("section", f"{_HERE}.report.section_step:section", 1)
SUMMARY = Step("summary", f"{_HERE}.report.summary:summary", 2)

# Like a step's version, for the evaluations that run behind the guard.
GUARD_VERSION = 1
